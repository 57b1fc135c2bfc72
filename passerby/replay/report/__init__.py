"""report.html: one file that opens from disk, with nothing fetched."""

import sqlite3
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from passerby.replay.folder import create
from passerby.replay.result import Replay
from passerby.replay.timeline.clips import printable
from passerby.replay.watched import Source
from passerby.result import Visit
from passerby_edge.video.recording import clock_text
from passerby_hub.analytics.records import Crossing, Stay
from passerby_hub.analytics.shapes import Shape
from passerby_hub.analytics.visits import Span, direct_transits
from passerby_hub.store.passages import read_shapes
from passerby_hub.store.queries.tracks import best_picture

PAGE = 40  # persons drawn at once; the rest wait as text, which costs a browser little
PICTURES = 24  # for one person, at most: a resident has hundreds of visits
BINS = 240  # across the chart of each camera
ROUTES = 12
GOLDEN_ANGLE = 137.508  # degrees: neighbouring ids get hues far apart


def hue(person: int) -> int:
    return round(person * GOLDEN_ANGLE) % 360


def write_report(
    path: Path, replay: Replay, db: sqlite3.Connection, sources: dict[str, list[Source]]
) -> None:
    def thumbnail(visit: Visit) -> str:
        pictures = (best_picture(db, track) or b"" for track in visit.tracks)
        return b64encode(max(pictures, key=len)).decode()  # the largest shows the most

    spans = [source for files in sources.values() for source in files]
    first = min((source.since for source in spans), default=0)
    last = max((source.until for source in spans), default=1)
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    numbers = {camera: number for number, camera in enumerate(sources)}
    environment.filters.update(
        length_of=_length, clock=clock_text, printable=printable, number=numbers.get
    )
    one_day = replay.timeline.text(first)[:10] == replay.timeline.text(last)[:10]
    date_width = 11 if replay.timeline.dated and one_day else 0
    journeys, shapes = replay.journeys, read_shapes(db).values()
    page = environment.get_template("report.html").generate(
        replay=replay,
        journeys=journeys,
        first=first,
        last=last,
        when=lambda time: replay.timeline.text(time)[date_width:],
        lanes=_lanes(replay.visits, sources, first, last),
        routes=_routes(replay),
        lines=[(s, _line_cells(s, replay.crossings)) for s in shapes if s.kind == "line"],
        zones=[(s, _zone_cells(s, replay.stays)) for s in shapes if s.kind == "zone"],
        zone=getattr(replay.timeline.zone, "key", None) or replay.timeline.moment(first).tzname(),
        thumbnail=thumbnail,
        hue=hue,
        PAGE=PAGE,
        PICTURES=PICTURES,
        BINS=BINS,
    )
    with create(path) as file:
        file.writelines(page)


def _lanes(
    visits: Sequence[Visit], sources: dict[str, list[Source]], first: float, last: float
) -> list[tuple[str, int, str, str]]:
    """For each camera: its visits, and SVG paths of where it has footage and of people in view."""

    def bins(since: float, until: float) -> slice:
        low, high = (int(BINS * (time - first) / (last - first)) for time in (since, until))
        return slice(low, high + 1)

    present = {camera: np.zeros(BINS) for camera in sources}
    for visit in visits:
        present[visit.camera][bins(visit.entry.timestamp(), visit.exit.timestamp())] += 1
    most = max(1, *(counts.max() for counts in present.values()))
    totals = Counter(visit.camera for visit in visits)
    lanes = []
    for camera, files in sources.items():
        covered = np.zeros(BINS)
        for source in files:
            covered[bins(source.since, source.until)] = 1
        lanes.append((camera, totals[camera], _steps(covered), _steps(present[camera] / most)))
    return lanes


def _steps(heights: np.ndarray) -> str:
    """Heights from 0 to 1 -> the outline of their bars, in a box of BINS by 1."""
    changes = np.flatnonzero(np.diff(heights, prepend=0))
    return f"M0 1{''.join(f'H{at}V{1 - heights[at]:.3g}' for at in changes)}H{BINS}V1Z"


def _routes(replay: Replay) -> list[tuple[str, str, int, float]]:
    """The busiest (from, to, how often, median seconds on the way)."""
    journeys = (
        [
            Span(visit.camera, visit.entry.timestamp(), visit.exit.timestamp(), [])
            for visit in visits
        ]
        for visits in replay.journeys.values()
    )
    routes = direct_transits(journeys, replay.timeline.zone).items()
    return [(*ends, len(seconds), median(seconds)) for ends, seconds in routes][:ROUTES]


def _line_cells(line: Shape, crossings: Sequence[Crossing]) -> list[str]:
    """Crossings in and out, and different people in and out."""
    own = [c for c in crossings if (c.camera, c.line) == (line.camera, line.name)]
    persons = [[c.person for c in own if c.direction == way] for way in ("in", "out")]
    return [f"{len(some):,}" for some in (*persons, *map(set, persons))]


def _zone_cells(zone: Shape, stays: Sequence[Stay]) -> list[str]:
    """Stays, different people, and the median and 90th percentile of dwell."""
    own = [stay for stay in stays if (stay.camera, stay.zone) == (zone.camera, zone.name)]
    seconds = [stay.exit.timestamp() - stay.entry.timestamp() for stay in own]
    dwells = map(_length, np.quantile(seconds, (0.5, 0.9))) if own else ("", "")
    return [f"{len(own):,}", f"{len({stay.person for stay in own}):,}", *dwells]


def _length(seconds: float) -> str:
    if seconds < 99.5:
        return f"{seconds:.0f} s" if seconds >= 9.95 else f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5970 else f"{seconds / 3600:.1f} h"
