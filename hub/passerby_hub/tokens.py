"""Who may use the page and the API.

Each token is one file, named by the token's hash. So the folder holds no secret, and a running hub
sees a token made or revoked by another process at its next request.
"""

import hashlib
import secrets
import time
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from passerby_shared.errors import PasserbyError
from passerby_shared.private import check_owner, make_folder, write_private

Kind = Literal["link", "browser", "program"]
# Seconds. A link is printed, and so may end up in a log: it must not last.
LIFETIMES: dict[Kind, int | None] = {"link": 3600, "browser": 30 * 86400, "program": None}


class Token(BaseModel, frozen=True):
    name: str
    kind: Kind
    made: float
    expires: float | None

    @property
    def may_write(self) -> bool:
        return self.kind != "program"


class Tokens:
    def __init__(self, folder: Path) -> None:
        """`folder` is the hub's data folder."""
        self._folder = folder / "tokens"
        self._address = folder / "page.txt"

    def keep_address(self, address: str) -> None:
        """Notes where the page is, for the links that other processes make."""
        write_private(self._address, address.encode())

    def link(self) -> str:
        """An address that signs a browser in."""
        if not self._address.exists():
            raise PasserbyError(f"no page was served from {self._folder.parent}: start the hub")
        return f"{self._address.read_text('utf-8')}?token={self.issue('link')}"

    def issue(self, kind: Kind, name: str = "") -> str:
        """Makes a token and returns its secret, which is kept nowhere."""
        check_owner(self._folder.parent)  # or else the hub could not read what we write
        make_folder(self._folder)
        self._valid()  # sweeps out those that have expired
        secret, now, lifetime = secrets.token_hex(24), time.time(), LIFETIMES[kind]
        path = self._path(secret)
        name = name or f"{kind}-{path.name[:6]}"
        token = Token(name=name, kind=kind, made=now, expires=lifetime and now + lifetime)
        write_private(path, token.model_dump_json().encode())
        return secret

    def check(self, secret: str) -> Token | None:
        return _read(self._path(secret))

    def listed(self) -> list[Token]:
        return sorted(self._valid().values(), key=lambda token: token.made)

    def revoke(self, name: str) -> bool:
        """Whether there was such a token."""
        paths = [path for path, token in self._valid().items() if token.name == name]
        for path in paths:
            path.unlink(missing_ok=True)
        return bool(paths)

    def _valid(self) -> dict[Path, Token]:
        return {path: token for path in self._folder.glob("*") if (token := _read(path))}

    def _path(self, secret: str) -> Path:
        return self._folder / hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _read(path: Path) -> Token | None:
    try:
        token = Token.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):  # revoked, or a stray file
        return None
    if token.expires and token.expires < time.time():
        path.unlink(missing_ok=True)
        return None
    return token
