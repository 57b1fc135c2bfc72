"""The settings file, the data folder and the keys."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import Timeout
from pydantic import SecretStr

from passerby.live.doctor.finding import Finding
from passerby_edge.transport.backlog import spool_folders
from passerby_edge.transport.orphans import find_orphans
from passerby_edge.transport.segment import LOCK_NAME, Segment
from passerby_hub.server.store_owner import RESERVE_BYTES
from passerby_hub.store.database import DATABASE_NAME, check_database
from passerby_shared.config.secret import REFERENCE, reveal
from passerby_shared.config.settings import Site
from passerby_shared.errors import PasserbyError
from passerby_shared.private import check_owner, instant_lock
from passerby_shared.protocol.keys import Keyring


def check_files(site: Site, path: Path | None) -> Iterator[Finding]:
    yield Finding("ok", "settings", f"{len(site.camera)} cameras")
    if path and path.stat().st_mode & 0o004 and _holds_a_password(site):
        fix = f"run `chmod 600 {shlex.quote(str(path))}`"
        yield Finding("warn", "settings", f"every user can read the passwords in it: {fix}")
    checks = {"data": _check_data, "spools": _check_spools, "keys": _check_keys}
    for subject, check in (checks | {"outputs": _check_outputs}).items():
        try:
            yield from check(site)
        except PasserbyError as error:
            yield Finding("FAIL", subject, str(error))


def _output_secrets(site: Site) -> list[SecretStr]:
    passwords = [site.mqtt.password] if site.mqtt and site.mqtt.password else []
    return passwords + [secret for hook in site.webhook for secret in (hook.url, hook.secret)]


def _holds_a_password(site: Site) -> bool:
    def typed(secret: SecretStr) -> str:
        return REFERENCE.sub("", secret.get_secret_value())

    passwords = [camera.password for camera in site.camera if camera.password]
    in_url = r"(?i)://[^/]*:.+@|(pass|pwd|token|key)\w*=[^&]"
    return any(map(typed, passwords + _output_secrets(site))) or any(
        re.search(in_url, typed(camera.url)) for camera in site.camera
    )


def _check_data(site: Site) -> Iterator[Finding]:
    existing = next(folder for folder in (site.data, *site.data.parents) if folder.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise PasserbyError(f"cannot write in {existing}: set data to a folder of this user's")
    check_owner(site.data)
    database, stored = site.data / DATABASE_NAME, 0
    if database.exists():
        check_owner(database)
        check_database(database)
        stored = database.stat().st_size
    free = shutil.disk_usage(existing).free
    if free < RESERVE_BYTES:
        raise PasserbyError(f"the disk of {site.data} is full: free some room")
    spools = len(site.camera) * site.keep.spool_megabytes * 1e6
    need = spools if site.hub.address else max(site.keep.store_gigabytes * 1e9 - stored, 0)
    text = f"{site.data}, with {free / 1e9:.1f} GB free"
    if free < need:
        key = "spool_megabytes" if site.hub.address else "store_gigabytes"
        yield Finding("warn", "data", f"{text} of {need / 1e9:.1f} it may need: lower keep.{key}")
    else:
        yield Finding("ok", "data", text)


def _check_spools(site: Site) -> Iterator[Finding]:
    for folder in spool_folders(site.data):
        try:
            with instant_lock(folder / LOCK_NAME):  # a running worker reports its own losses
                damaged = sum(segment.salvage()[1] for segment in Segment.find(folder))
        except Timeout:
            continue
        if damaged:
            advice = "the rest will be delivered: check its disk"
            yield Finding("warn", "spools", f"{damaged} messages in {folder} are damaged; {advice}")
    for folder in find_orphans(site):
        advice = "`run` or `edge` delivers them, or deletes them after keep.spool_hours"
        yield Finding("warn", "spools", f"{folder} has messages and no worker: {advice}")


def _check_keys(site: Site) -> Iterator[Finding]:
    if not site.hub.listen:
        return
    keyring = Keyring(site.keys_folder)
    if not (grants := keyring.grants()):
        yield Finding("warn", "keys", "nobody can use hub.listen yet: run `passerby keys add`")
        return
    keyring.hub_key()
    yield Finding("ok", "keys", f"{len(grants)} enrolled")


def _check_outputs(site: Site) -> Iterator[Finding]:
    if not site.hub.address and (secrets := [*map(reveal, _output_secrets(site))]):
        yield Finding("ok", "outputs", f"{len(secrets)} secrets can be read")
