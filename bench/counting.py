"""Crossings and dwell times in replayed scenes, against those that the truth's boxes give.

    python -m bench.counting SCENE... [--keep FOLDER]

A scene is a folder of <camera>.mp4 with gt/<camera>.txt in MOT format. Every camera gets the same
six lines and three zones. The truth's boxes go through the same rules, with none left out.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

import av
import numpy as np
from scipy.optimize import linear_sum_assignment

from passerby import replay
from passerby.replay.timeline.clips import ORIGIN
from passerby_hub.analytics.paths import Paths, bridged, feet_of
from passerby_hub.analytics.shapes import Passages, crossings, stays
from passerby_hub.analytics.visits import join_tracks
from passerby_hub.store.database import DATABASE_NAME, open_for_reading
from passerby_hub.store.passages import read_paths

LINES = [((x, 1), (x, 0)) for x in (0.3, 0.5, 0.7)] + [((0, y), (1, y)) for y in (0.5, 0.65, 0.8)]
ZONES = [((x, 0.3), (x + 0.4, 0.3), (x + 0.4, 1), (x, 1)) for x in (0.05, 0.3, 0.55)]
BREAK_SECONDS = 2.0  # a longer absence ends a track of the truth
MATCH_SECONDS = 1.0
People = tuple[Paths, list[int]]  # with the person of each path


def truth_of(video: Path) -> People:
    with av.open(video) as container:
        stream = container.streams.video[0]
        size = stream.codec_context.width, stream.codec_context.height
        rate = float(stream.average_rate)
    rows = np.loadtxt(video.parent / "gt" / f"{video.stem}.txt", delimiter=",", ndmin=2)
    rows = rows[np.lexsort((rows[:, 0], rows[:, 1]))]
    time, person = ORIGIN.timestamp() + (rows[:, 0] - 1) / rate, rows[:, 1].astype(int)
    corners = np.hstack((rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]))
    feet = np.array([feet_of(box, 0) for box in np.clip(corners / (size * 2), 0, 0.9999)])
    first = (np.diff(person, prepend=-1) != 0) | (np.diff(time, prepend=0) > BREAK_SECONDS)
    last = np.roll(first, -1)
    paths = Paths(first.cumsum() - 1, time, *feet.clip(1e-4).T, first, last, last)
    return paths, person[first].tolist()


def count_crossings(truth: Passages, found: Passages) -> Counter:
    counts: Counter = Counter()
    for name, direction in ("in", 1), ("out", -1):
        true, given = (some.time[some.direction == direction] for some in (truth, found))
        near = np.abs(true[:, None] - given) <= MATCH_SECONDS
        counts.update({f"true {name}": len(true), name: len(given)})
        counts["matched"] += int(near[linear_sum_assignment(near, maximize=True)].sum())
    return counts


def dwells(people: People) -> Iterator[float]:
    paths, persons = people
    for zone in ZONES:
        found = stays(paths, zone)
        rows = zip(found.path.tolist(), found.time.tolist(), found.until.tolist(), strict=True)
        by_entry = sorted(rows, key=lambda row: row[1])
        visits = join_tracks((path, str(persons[path]), *times) for path, *times in by_entry)
        yield from (visit.exit - visit.entry for visit in visits)


def row(name: str, counts: Counter, true_dwells: list[float], found_dwells: list[float]) -> None:
    true, given = counts["true in"] + counts["true out"], counts["in"] + counts["out"]
    cells = [f"{counts[way]} / {counts[f'true {way}']}" for way in ("in", "out")]
    cells += [f"{100 * counts['matched'] / max(whole, 1):.1f}%" for whole in (given, true)]
    cells += [" / ".join(f"{median(some):.2f}" for some in (found_dwells, true_dwells) if some)]
    print(f"| {name} |", " | ".join(cells), "|", flush=True)


def found_in(scene: Path, out: Path) -> dict[str, People]:
    if not out.exists():
        replay(scene, out, workers=1)
    with closing(open_for_reading(out / DATABASE_NAME)) as db:
        read = {v.stem: list(bridged(read_paths(db, v.stem))) for v in scene.glob("*.mp4")}
    return {name: (Paths.unpack(paths), [p[1] for p in paths]) for name, paths in read.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenes", nargs="+", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the replays for reuse")
    asked = parser.parse_args()
    print("| found / true | in | out | found that match | true that match | median dwell, s |")
    print("| --- " * 6 + "|")
    upright, level, all_true, all_found = Counter(), Counter(), [], []
    with tempfile.TemporaryDirectory() as scratch:
        for scene in asked.scenes:
            counts, true_dwells, found_dwells = Counter(), [], []
            for camera, found in found_in(scene, Path(asked.keep or scratch, scene.name)).items():
                truth = truth_of(scene / f"{camera}.mp4")
                for line in LINES:
                    own = count_crossings(crossings(truth[0], line), crossings(found[0], line))
                    counts += own
                    (upright if line[0][0] == line[1][0] else level).update(own)
                true_dwells += dwells(truth)
                found_dwells += dwells(found)
            row(scene.name, counts, true_dwells, found_dwells)
            all_true += true_dwells
            all_found += found_dwells
    row("vertical lines", upright, [], [])
    row("horizontal lines", level, [], [])
    row("pooled", upright + level, all_true, all_found)


if __name__ == "__main__":
    main()
