"""Where a hub's two sockets are: in its data folder, and on the network if it is asked to be."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from passerby_shared.private import private_folder
from passerby_shared.process import require_unix

DEFAULT_PORT = 8751  # requests; events are published one port higher
MAX_SOCKET_PATH = 103  # bytes: macOS allows no more, and Linux only four more
_HOST_PORT = re.compile(r"(?:tcp://)?(\*|[\w.-]+|\[[0-9a-fA-F:.]+\])(?::(\d{1,5}))?/?", re.ASCII)


def _host_port(text: str) -> str:
    found = _HOST_PORT.fullmatch(text.strip())
    if not found or not 0 < (port := int(found[2] or DEFAULT_PORT)) < 65535:
        raise ValueError(f'write HOST or HOST:PORT, such as "hub.example.org:{DEFAULT_PORT}"')
    return f"{found[1]}:{port}"


HostPort = Annotated[str, AfterValidator(_host_port)]


@dataclass(frozen=True)
class Endpoints:
    requests: str
    events: str


def network_endpoints(address: str) -> Endpoints:
    host, port = address.rsplit(":", 1)
    return Endpoints(f"tcp://{host}:{port}", f"tcp://{host}:{int(port) + 1}")


def local_endpoints(data: Path) -> Endpoints:
    """Unix sockets, in a folder that only this user can enter."""
    require_unix()
    folder = data.resolve() / "sockets"
    if len(os.fsencode(folder / "requests")) > MAX_SOCKET_PATH:
        name = hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
        folder = private_folder(Path(f"/tmp/passerby-{os.getuid()}")) / name
    return Endpoints(f"ipc://{folder}/requests", f"ipc://{folder}/events")
