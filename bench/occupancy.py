"""Occupancy and door-to-exit time on a simulated day, through a real hub.

    python -m bench.occupancy STILLS [DAYS]

The visitors are CUHK01's people, whom the model has not seen. Each passes a door, a hall, a
gallery and an exit, as a different picture at each. Some pass the door or the exit unseen.
"""

import sys
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.unseen import model_without
from passerby.datasets.api import describe
from passerby.datasets.features import Described
from passerby_hub.analytics.periods import DAY, HOUR, Range
from passerby_hub.hub import Hub
from passerby_hub.reid.labels import groups
from passerby_hub.reid.model import Model
from passerby_hub.store.queries.places import measure_transit
from passerby_hub.store.queries.presence import read_now
from passerby_hub.store.shapes import draw
from passerby_shared.config.drawing import Drawing
from passerby_shared.config.rules import Rules
from passerby_shared.protocol.messages import Body, Boxes, Message, Sighting, TrackEnd

VISITORS, ASKED_SECONDS = 900, 300
# Each camera, the real one whose pictures it shows, and the median seconds on the way to it.
ROUTE = ("door", 0, 0), ("hall", 1, 30), ("gallery", 0, 900), ("exit", 1, 1400)
LINES = {"door": ((0.5, 1), (0.5, 0)), "exit": ((0.5, 0), (0.5, 1))}  # everyone walks rightwards
MISSED = (0, 0), (0.03, 0.03), (0.02, 0.07), (0.07, 0.02)  # shares of entries and of exits
STAY_SECONDS = 4.0  # in each camera, from the first of these boxes to the second
ENTRY, EXIT = (0.05, 0.3, 0.15, 0.7), (0.85, 0.3, 0.95, 0.7)


class Visit(NamedTuple):
    time: float
    camera: str
    row: int  # of the features


def day(data: Described, random: np.random.Generator) -> list[Visit]:
    people, sides, visits = groups(data.labels.persons), np.unique(data.labels.cameras), []
    for person in random.permutation(len(people))[:VISITORS]:
        unused = [[row for row in people[person] if data.labels.cameras[row] == s] for s in sides]
        time = random.triangular(8, 13, 17) * HOUR
        for camera, side, seconds in ROUTE:
            time += STAY_SECONDS + seconds * random.lognormal(0, 0.5)
            visits.append(Visit(time, camera, unused[side].pop()))
    return visits


def script(data: Described, visits: list[Visit]) -> Iterator[tuple[float, str, Body]]:
    for track, visit in enumerate(visits, 1):
        start, end = visit.time, visit.time + STAY_SECONDS
        sighting = Sighting(
            track=track,
            started=start,
            origin=ENTRY,
            taken=start + 1,
            box=ENTRY,
            quality=1,
            descriptors=data.features.descriptors[visit.row].tobytes(),
            embedding=data.features.embeddings[visit.row].astype("<f4").tobytes(),
            thumbnail=b"",
        )
        yield start + 1, visit.camera, sighting
        yield end, visit.camera, Boxes(positions=((track, start, ENTRY, 1), (track, end, EXIT, 1)))
        yield end, visit.camera, TrackEnd(track=track, last_seen=end, box=EXIT)


def measure(model: Model, data: Described, missed: tuple[float, float], seed: int) -> list[float]:
    """The worst error of the live count and of a plain one, as shares of the peak; the error of the
    median stay; and the share of people that it rests on."""
    random = np.random.default_rng(seed)
    visits, chances = day(data, random), dict(zip(LINES, missed, strict=True))
    seen = [visit for visit in visits if random.random() >= chances.get(visit.camera, 0)]

    def inside(some: list[Visit], now: float) -> int:
        past = [visit.camera for visit in some if visit.time + STAY_SECONDS / 2 <= now]
        return past.count("door") - past.count("exit")

    lines = sorted(script(data, seen), key=lambda line: line[0])
    asked, counts = list(range(23 * HOUR, 8 * HOUR, -ASKED_SECONDS)), []
    with closing(Hub(None, model, Rules())) as hub:

        def ask_until(time: float) -> None:
            while asked and asked[-1] <= time:
                now = asked.pop()
                given = read_now(hub.db, now, set(LINES), staff=True).inside
                counts.append((inside(visits, now), given, inside(seen, now)))

        for camera, line in LINES.items():
            draw(hub.db, camera, Drawing(lines={"line": line}, entrances=("line",)))
        for second, batch in groupby(enumerate(lines, 1), lambda line: int(line[1][0])):
            ask_until(second)
            hub.receive(
                [Message(camera=c, spool="1", number=n, time=t, body=b) for n, (t, c, b) in batch]
            )
        ask_until(DAY)
        ends = ["door", "line", "in"], ["exit", "line", "out"]
        stay = measure_transit(hub.db, Range(0, DAY, True, UTC), *ends)
    true, live, plain = np.transpose(counts)
    times = np.reshape([visit.time for visit in visits], (-1, len(ROUTE)))
    errors = [np.abs(count - true).max() / true.max() for count in (live, plain)]
    return [*errors, stay.median_seconds / np.median(times[:, -1] - times[:, 0]) - 1, stay.share]


def main(stills: Path, seeds: int = 1) -> None:
    model, data = model_without("cuhk01", stills), describe(stills / "cuhk01")
    print("| entries, exits unseen | worst error, of the peak | of in less out | stay | followed |")
    print("| --- " * 5 + "|")
    for missed in MISSED:
        days = np.transpose([measure(model, data, missed, seed) for seed in range(seeds)])
        cells = [", ".join(f"{value:.0%}" for value in row) for row in (missed, *days)]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
