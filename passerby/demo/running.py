"""Runs the drawn site: through a replay, or as live cameras that play it in a loop."""

import threading
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from passerby.demo.site import PLACES, WALKERS, draw_site
from passerby.replay.api import replay
from passerby.replay.console import Console, print_faults, summary_text
from passerby.replay.folder import check_folder
from passerby_hub.store.database import DATABASE_NAME
from passerby_shared.config.outputs import Web
from passerby_shared.config.watcher import SiteWatcher
from passerby_shared.errors import PasserbyError

USUAL_FOLDER = "passerby-demo"
ROW = "{:<7}  {:>6}  {:<8}  {:<8}  {:>7}  {:>11}"
FOOTAGE = "drawn-footage"  # inside the folder for the results
SETTINGS = """\
# The demo's site. Points are [x, y], as shares of the picture.

[[camera]]
name = "entrance"
url = "entrance.mp4"
loop = true
lines = { gate = [[0.5, 1.0], [0.5, 0.55]] }  # drawn upwards, so `in` is rightwards

[[camera]]
name = "hall"
url = "hall.mp4"
loop = true
zones = { counter = [[0.35, 0.58], [0.65, 0.58], [0.72, 0.98], [0.28, 0.98]] }

[[camera]]
name = "yard"
url = "yard.mp4"
loop = true
"""


def replay_demo(out: Path | None, overwrite: bool, video: bool) -> None:
    out = out or (Path(USUAL_FOLDER) if overwrite else _free_folder())
    check_folder(out, overwrite, video)
    site = _draw_into(out)
    with Console(show_timeline=False) as console:
        result = replay(
            site.parent, out, site=site, overwrite=overwrite, video=video, progress=console
        )
    print_faults(result)
    print(ROW.format("Time", "Person", "From", "To", "Transit", "Probability"))
    for match in result.matches:
        time = result.timeline.text(match.time.timestamp())
        figures = f"{match.transit_seconds:.1f} s", f"{match.probability:.2f}"
        print(ROW.format(time, match.person, match.previous_camera, match.camera, *figures))
    print(f"\n{summary_text(result)}")


def serve_demo(out: Path | None, port: int, stop: threading.Event) -> None:
    """Without `out`, nothing is kept."""
    from passerby.live.hosting import host  # which only Unix can run

    if out and (out / DATABASE_NAME).exists():
        raise PasserbyError(f"{out} holds a hub's data already: give --out another folder")
    with nullcontext(out) if out else TemporaryDirectory(prefix="passerby-demo-") as folder:
        data, web = Path(folder).absolute(), {"web": Web(port=port)}
        settings = SiteWatcher(_draw_into(data), data, adapt=lambda s: s.model_copy(update=web))
        host(settings, stop, cameras=True, matches=True, link_to_pipe=True)


def _draw_into(out: Path) -> Path:
    """Returns the site.toml, which is beside the videos."""
    print(
        f"Drawing {len(WALKERS)} people who walk between {len(PLACES)} cameras. The footage is "
        "drawn, not filmed:\nit shows how passerby works, and says nothing of its accuracy.\n",
        flush=True,
    )
    out.mkdir(0o700, parents=True, exist_ok=True)
    draw_site(out / FOOTAGE)
    (settings := out / FOOTAGE / "site.toml").write_text(SETTINGS)
    return settings


def _free_folder() -> Path:
    """A second run neither fails nor replaces the first."""
    names = (USUAL_FOLDER if number == 1 else f"{USUAL_FOLDER}-{number}" for number in count(1))
    return next(path for path in map(Path, names) if not path.exists())
