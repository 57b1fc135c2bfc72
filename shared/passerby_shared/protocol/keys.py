"""CURVE keys: the hub's own, the list of those it admits, and the file that a client holds."""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import zmq
from filelock import FileLock
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from passerby_shared.errors import PasserbyError
from passerby_shared.private import check_owner, make_folder, write_private
from passerby_shared.protocol.messages import CameraName

Z85 = Annotated[str, Field(pattern=r"^[0-9a-zA-Z.:+=^!/*?&<>()\[\]{}@%$#-]{40}$")]
T = TypeVar("T")


class KeyPair(BaseModel, frozen=True):
    public: Z85
    secret: Z85 = Field(repr=False)


class ClientKey(KeyPair, frozen=True):
    hub: Z85  # the hub's public key


class Grant(BaseModel, frozen=True, extra="forbid"):
    """What the holder of a key may do: speak for these cameras, or read events."""

    name: CameraName
    public: Z85
    role: Literal["worker", "subscriber"]
    cameras: tuple[CameraName, ...] = ()


_GRANTS = TypeAdapter(list[Grant])


class Keyring:
    """The hub's keys folder. It may be read-only, except to `enrol` and `revoke`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.allowed = folder / "allowed.json"

    def hub_key(self) -> KeyPair:
        """Made on first use."""
        path = self.folder / "hub.key"
        if not path.exists():
            with self._lock():
                if not path.exists():
                    write_private(path, _new_pair().model_dump_json(indent=2).encode())
        return _read_secret(path, TypeAdapter(KeyPair))

    def grants(self) -> list[Grant]:
        return _read(self.allowed, _GRANTS) if self.allowed.exists() else []

    def enrol(self, name: str, cameras: tuple[str, ...], out: Path) -> Grant:
        """Writes a new key to `out`: a worker's, or with no cameras a subscriber's."""
        key = ClientKey(hub=self.hub_key().public, **_new_pair().model_dump())
        role: Literal["worker", "subscriber"] = "worker" if cameras else "subscriber"
        try:
            grant = Grant(name=name, public=key.public, role=role, cameras=cameras)
        except ValidationError:
            raise PasserbyError("a name must be 1 to 200 printable characters") from None
        with self._lock():
            grants = self.grants()
            if any(other.name == name for other in grants):
                raise PasserbyError(f"{name!r} has a key: revoke it first, or choose another name")
            if out.exists():
                raise PasserbyError(f"{out} exists: remove it, or choose another with --out")
            write_private(out, key.model_dump_json(indent=2).encode())
            write_private(self.allowed, _GRANTS.dump_json([*grants, grant], indent=2))
        return grant

    def revoke(self, name: str) -> None:
        with self._lock():
            grants = self.grants()
            others = [grant for grant in grants if grant.name != name]
            if others == grants:
                raise PasserbyError(f"no key is named {name!r}: see `passerby keys list`")
            write_private(self.allowed, _GRANTS.dump_json(others, indent=2))

    def _lock(self) -> FileLock:
        if self.folder.exists():
            check_owner(self.folder)
        elif os.getuid() == 0:  # root's new folder would lock a service's user out
            check_owner(next(path for path in self.folder.parents if path.exists()))
        make_folder(self.folder.parent)
        return FileLock(make_folder(self.folder) / "lock", mode=0o600)


def read_client_key(path: Path) -> ClientKey:
    return _read_secret(path, TypeAdapter(ClientKey))


def _new_pair() -> KeyPair:
    public, secret = zmq.curve_keypair()
    return KeyPair(public=public.decode(), secret=secret.decode())


def _read_secret(path: Path, form: TypeAdapter[T]) -> T:
    key = _read(path, form)
    if sys.platform == "win32":  # a subscriber may run there; files have no modes
        return key
    status = path.stat()
    # Kubernetes and systemd hand a service its secrets owned by root and readable by its group.
    handed_over = status.st_uid == 0 and os.getuid() != 0
    if status.st_mode & (0o037 if handed_over else 0o077):
        raise PasserbyError(f"other users can read {path}: run `chmod 600` on it")
    return key


def _read(path: Path, form: TypeAdapter[T]) -> T:
    try:
        return form.validate_json(path.read_bytes())
    except OSError as error:
        raise PasserbyError(f"cannot read {path}: {error.strerror}") from None
    except ValidationError:
        raise PasserbyError(
            f"{path} is not as `passerby keys add` wrote it: make it anew"
        ) from None
