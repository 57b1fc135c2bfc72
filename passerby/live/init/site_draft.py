"""Adds cameras to site.toml, and keeps what is there as it was typed."""

import re
from contextlib import suppress
from itertools import count
from pathlib import Path
from urllib.parse import unquote, urlsplit

import tomlkit

from passerby.live.init.channels import Channel, Login
from passerby_shared.config.editing import camera_key, read_document, write_document
from passerby_shared.config.settings import Site
from passerby_shared.config.site_file import load_site
from passerby_shared.config.sources import resolve
from passerby_shared.errors import PasserbyError
from passerby_shared.private import write_private

HEADING = "# Rename the cameras as you like, then: passerby run {}\n"


class SiteDraft:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._site = load_site(path) if path.exists() else Site()
        heading = tomlkit.parse(HEADING.format(path.name))
        self._document = read_document(path) if path.exists() else heading
        self._names = {camera.name for camera in self._site.camera}
        self._streams = set()
        for camera in self._site.camera:
            url = camera.url
            with suppress(PasserbyError):  # a variable that is set only for the service
                url = resolve(url)
            self._streams.add(_identity(url.get_secret_value()))
        self.added: list[str] = []

    def has(self, channel: Channel) -> bool:
        return any(_identity(stream.url) in self._streams for stream in channel.streams)

    def add(self, channel: Channel, url: str, login: Login) -> None:
        names = (channel.name if n == 1 else f"{channel.name}-{n}" for n in count(1))
        name = next(name for name in names if name not in self._names)
        password = login.password.get_secret_value()
        camera = {"name": name, "url": url}
        if re.search(r"(?i)passw|pwd", url) or (password and password in unquote(url)):
            camera["url"] = self._in_secret_file(url)
        if login.username:
            camera["username"] = login.username
        if password:
            camera["password"] = self._in_secret_file(password)
        self._document.setdefault(camera_key(self._document), tomlkit.aot()).append(camera)
        self._names.add(name)
        self._streams.add(_identity(url))
        self.added.append(name)

    def save(self) -> Site:
        """Returns a site of the added cameras alone."""
        site = write_document(self._path, self._document)
        return site.model_copy(update={"camera": site.camera[-len(self.added) :]})

    def _in_secret_file(self, secret: str) -> str:
        """Puts it in an owner-only file beside site.toml, and returns the reference to that."""
        for number in count(1):
            path = self._path.with_name(f"camera-{number}.secret")
            if not path.exists():
                write_private(path, secret.encode())
            if path.read_bytes() == secret.encode():
                return f"${{file:{path.name}}}"
        raise AssertionError


def _identity(url: str) -> tuple[str, ...]:
    """What two spellings of one stream's address share."""
    parts = urlsplit("//" + re.sub(r"^\w+://(.*@)?", "", url.lower()))
    return parts.netloc.removesuffix(":554"), parts.path.rstrip("/"), parts.query
