"""The drawn site, put through a replay."""

from itertools import count
from pathlib import Path

from passerby.demo.setting import draw_into
from passerby.replay.api import replay
from passerby.replay.console import Console, print_faults, summary_text
from passerby.replay.folder import check_folder

USUAL_FOLDER = "passerby-demo"
ROW = "{:<7}  {:>6}  {:<8}  {:<8}  {:>7}  {:>11}"


def replay_demo(out: Path | None, overwrite: bool, video: bool) -> None:
    out = out or (Path(USUAL_FOLDER) if overwrite else _free_folder())
    check_folder(out, overwrite, video)
    footage = draw_into(out)
    with Console(show_timeline=False) as console:
        result = replay(footage, out, overwrite=overwrite, video=video, progress=console)
    print_faults(result)
    print(ROW.format("Time", "Person", "From", "To", "Transit", "Probability"))
    for match in result.matches:
        time = result.timeline.text(match.time.timestamp())
        figures = f"{match.transit_seconds:.1f} s", f"{match.probability:.2f}"
        print(ROW.format(time, match.person, match.previous_camera, match.camera, *figures))
    print(f"\n{summary_text(result)}")


def _free_folder() -> Path:
    """A second run neither fails nor replaces the first."""
    names = (USUAL_FOLDER if number == 1 else f"{USUAL_FOLDER}-{number}" for number in count(1))
    return next(path for path in map(Path, names) if not path.exists())
