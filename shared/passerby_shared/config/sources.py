"""A camera's address as people type it, with any punctuation in its password."""

import re
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, unquote

from pydantic import AfterValidator, SecretStr, ValidationInfo

from passerby_shared.config.secret import REFERENCE, reveal
from passerby_shared.config.tables import Secret, beside_settings
from passerby_shared.errors import PasserbyError

SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps")
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")
_HOST = r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::\d{1,5})?"
_PLAIN = re.compile(rf"(?P<login>)(?P<host>{_HOST})(?P<rest>[/?][^@]*|/[^@]*\?\w+=.*|)", re.DOTALL)
# A login ends at the last @ before a host. Where a query follows, its own @ signs do not count.
_WITH_QUERY = re.compile(rf"(?P<login>.*?)@(?P<host>{_HOST})(?P<rest>/[^@]*\?\w+=.*)", re.DOTALL)
_WITH_LOGIN = re.compile(rf"(?P<login>.*)@(?P<host>{_HOST})(?P<rest>[/?].*|)", re.DOTALL)
_ENCODED = re.compile(r"(?:[\w.~!$&'()*+,;=:-]|%[0-9a-fA-F]{2})*", re.ASCII)


def scheme_of(url: str) -> str:
    """Empty for a file or a device."""
    found = _SCHEME.match(url)
    return found[1].lower() if found else ""


def _fault(url: str) -> str:
    """A mistyped URL must not pass for a file, whose name would be printed."""
    if scheme := scheme_of(url):
        known = ", ".join(f"{each}://" for each in SCHEMES)
        return "" if scheme in SCHEMES else f"start it with one of {known}"
    if re.match(r"([\w.-]{2,}|\[[0-9a-fA-F:]+\]):\d{1,5}(/|$)|(\d{1,3}\.){3}\d{1,3}$", url):
        return 'start an address with its protocol, as in "rtsp://HOST:554/PATH"'
    if not url or re.match(rf"(?i)({'|'.join(SCHEMES)})[:;]|[^/\\]*:.*@|.*://|.*\?.*=", url):
        return 'write a URL such as "rtsp://HOST/PATH", a file, or "/dev/video0"'
    return ""


def _checked(secret: SecretStr, info: ValidationInfo) -> SecretStr:
    url = secret.get_secret_value().strip()
    if REFERENCE.fullmatch(url):
        return SecretStr(url)
    if fault := _fault(url):
        raise ValueError(fault)
    return SecretStr(url if scheme_of(url) else str(beside_settings(Path(url), info)))


SourceUrl = Annotated[Secret, AfterValidator(_checked)]


def _escape(text: str) -> str:
    return quote(text, safe="")


def _as_typed(text: str) -> str:
    """Escapes a name or password, unless it is already a well-formed part of a URL."""
    pieces = re.split(r"(\$\{[^}]+\})", text)
    if _ENCODED.fullmatch("".join(pieces[::2])):
        pieces[::2] = map(unquote, pieces[::2])
    return _escape(reveal("".join(pieces)))


def resolve(
    url: SecretStr, username: SecretStr | None = None, password: SecretStr | None = None
) -> SecretStr:
    """The URL or path to give to FFmpeg: references filled in, and the login escaped."""
    text = url.get_secret_value()
    if REFERENCE.fullmatch(text):
        reference, text = text, reveal(text).strip()
        if fault := _fault(text):
            raise PasserbyError(f"{reference} holds no camera's url: {fault}")
    if not (scheme := scheme_of(text)):
        return SecretStr(reveal(text))
    tail = text.partition("://")[2]
    # References may hold any character, so the URL is taken apart with them blanked out.
    blanked = REFERENCE.sub(lambda reference: "0" * len(reference[0]), tail)
    forms = (_PLAIN, _WITH_QUERY, _WITH_LOGIN)
    found = next(filter(None, (form.fullmatch(blanked) for form in forms)), None)
    if not found:
        raise PasserbyError(f"a camera's url is not of the form {scheme}://USER:PASSWORD@HOST/PATH")
    login, host, rest = (tail[slice(*found.span(part))] for part in ("login", "host", "rest"))
    split = found["login"].find(":") if ":" in found["login"] else len(login)
    name = _escape(reveal(username)) if username else _as_typed(login[:split])
    word = _escape(reveal(password)) if password else _as_typed(login[split + 1 :])
    login = f"{name}:{word}@" if name or word else ""
    rest = reveal(rest, _escape).replace("#", "%23").replace(" ", "%20")
    return SecretStr(f"{scheme}://{login}{reveal(host)}{rest}")
