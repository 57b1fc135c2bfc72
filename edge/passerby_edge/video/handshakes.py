"""Asks a camera what FFmpeg does not tell: whether it wants a login, and its certificate."""

import socket
import ssl
from contextlib import suppress
from itertools import chain, takewhile
from typing import Any
from urllib.parse import SplitResult, urlsplit

import certifi

from passerby_shared.config.settings import CameraSettings

ANSWER_SECONDS = 10.0
PORTS = {"rtsp": 554, "rtsps": 322, "https": 443, "rtmps": 443}


def asks_for_login(camera: CameraSettings, url: str) -> bool:
    """Whether an RTSP camera does. No login is sent."""
    parts = urlsplit(url)
    if not parts.scheme.startswith("rtsp"):
        return False
    anonymous = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    with suppress(OSError), _connect(camera, parts) as link, link.makefile("rb") as reply:
        link.sendall(f"DESCRIBE {anonymous} RTSP/1.0\r\nCSeq: 1\r\n\r\n".encode())
        lines = takewhile(bytes.strip, (reply.readline(4096).lower() for _ in range(100)))
        return any(line.startswith(b"www-authenticate:") for line in lines)
    return False


def pinned_name(camera: CameraSettings, parts: SplitResult) -> str | None:
    """If the camera's certificate is itself the `authority`, a name that it is made out to.
    Holding that certificate proves the camera, so it need not name the camera's address."""
    if not (camera.authority and camera.verify):
        return None
    with suppress(OSError), _connect(camera, parts) as link:
        assert isinstance(link, ssl.SSLSocket)
        pem = ssl.DER_cert_to_PEM_cert(link.getpeercert(True) or b"").encode()
        if b"".join(pem.split()) in b"".join(camera.authority.read_bytes().split()):
            fields: Any = link.getpeercert()
            names = [*fields.get("subjectAltName", ()), *chain.from_iterable(fields["subject"])]
            kinds = ("DNS", "IP Address", "commonName")
            return next((name for kind, name in names if kind in kinds), parts.hostname)
    return None


def certificate_fault(camera: CameraSettings, parts: SplitResult) -> str | None:
    """None if no certificate could be had: FFmpeg's error is the same for both."""
    try:
        _connect(camera, parts).close()
    except ssl.SSLCertVerificationError as error:
        advice = "renew it" if camera.authority else "if it is the camera's own, save it"
        return (
            f"its certificate is not trusted ({error.verify_message}): "
            f"{advice} and give it as authority, or verify = false"
        )
    except OSError:
        return None
    return "its certificate does not name this host: use the name in it, or give it as authority"


def _connect(camera: CameraSettings, parts: SplitResult) -> socket.socket:
    """A connection of our own, to ask what FFmpeg does not tell. It checks no host name."""
    if camera.proxy:
        raise OSError("only the proxy may be called")
    address = parts.hostname, parts.port or PORTS[parts.scheme]
    link = socket.create_connection(address, ANSWER_SECONDS)
    if not parts.scheme.endswith("s"):
        return link
    with link:
        return tls_context(camera).wrap_socket(link, server_hostname=parts.hostname)


def tls_context(camera: CameraSettings) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_REQUIRED if camera.verify else ssl.CERT_NONE
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # a camera's own certificate will do
    context.load_verify_locations(authority_file(camera))
    return context


def authority_file(camera: CameraSettings) -> str:
    return str(camera.authority or ssl.get_default_verify_paths().cafile or certifi.where())
