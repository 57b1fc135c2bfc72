"""Finds out what would keep a site from running well, and says what to do about it."""

from collections.abc import Iterator
from pathlib import Path

from passerby.live.doctor.cameras import check_cameras
from passerby.live.doctor.finding import Finding
from passerby.live.doctor.hub import check_hub
from passerby.live.doctor.machine import check_files
from passerby_shared.config.settings import Site


def examine(site: Site, path: Path | None, seconds: float) -> Iterator[Finding]:
    """Watches each camera for `seconds`. Changes nothing."""
    yield from check_files(site, path)
    yield from check_hub(site)
    yield from check_cameras(site, seconds)
