"""The drawn site as live cameras: a real hub, and a worker that plays each video in a loop."""

import threading
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from passerby.demo.setting import draw_into
from passerby.live.hosting import host
from passerby_hub.store.database import DATABASE_NAME
from passerby_shared.config.outputs import Web
from passerby_shared.config.settings import CameraSettings, Site
from passerby_shared.config.watcher import SiteWatcher
from passerby_shared.errors import PasserbyError


def serve_demo(out: Path | None, port: int, stop: threading.Event) -> None:
    """Without `out`, nothing is kept."""
    if out and (out / DATABASE_NAME).exists():
        raise PasserbyError(f"{out} holds a hub's data already: give --out another folder")
    with nullcontext(out) if out else TemporaryDirectory(prefix="passerby-demo-") as folder:
        data = Path(folder).absolute()
        videos = sorted(draw_into(data).glob("*.mp4"))
        cameras = tuple(CameraSettings(name=path.stem, url=str(path), loop=True) for path in videos)
        site = Site(data=data, camera=cameras, web=Web(port=port))
        host(SiteWatcher.fixed(site), stop, cameras=True, matches=True, link_to_pipe=True)
