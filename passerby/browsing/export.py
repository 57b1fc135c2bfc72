"""One person's journey for handing over: a clip with everyone else blurred, and a sheet."""

import hashlib
import sqlite3
import time
from base64 import b64encode
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import cv2
import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from passerby.browsing.blurring import blur_others
from passerby.replay.annotating import LONGEST_SIDE, draw_caption, draw_person, video_writer
from passerby.replay.footage import Footage, Shot
from passerby.replay.journeys import read_visits
from passerby.replay.timeline.clips import Timeline, printable
from passerby.result import Visit
from passerby_edge.detection.boxes import area, common_area
from passerby_edge.detection.detector import Detector
from passerby_edge.video.recording import clock_text
from passerby_hub.store.answers import current_person
from passerby_hub.store.queries.tracks import persons_by_track
from passerby_shared.errors import PasserbyError
from passerby_shared.private import atomic_write, make_folder, write_private

CLIP, SHEET = "clip.mp4", "sheet.html"
MOST_RATE = 15  # frames a second; blurring and encoding cost by the frame
ENCODING = {"preset": "ultrafast", "crf": "24"}
LONGEST_PAUSE = 1.0  # seconds that a gap in the footage lasts in the clip
READ_AHEAD = 8  # frames that another thread decodes while these are blurred
PICTURE_HEIGHT = 320  # pixels
CUT_WEIGHT, OVERLAP_WEIGHT = 0.1, 20  # a small, whole and clear picture beats a large one


@dataclass
class _Scene:
    """A visit as the clip shows it."""

    visit: Visit
    position: float  # seconds into the clip
    picture: str = ""  # a JPEG, as base64


@dataclass(frozen=True)
class Journey:
    person: int
    visits: list[Visit]
    persons: Mapping[int, int]  # of every track


def read_journey(db: sqlite3.Connection, footage: Footage, number: int) -> Journey:
    """`number` may be that of a person who has since been merged into another."""
    if (person := current_person(db, number)) is None:
        raise PasserbyError(f"there is no person {number}: `passerby search` lists those there are")
    visits = read_visits(db, footage.manifest.timeline(), footage.manifest.cameras, person)
    return Journey(person, list(visits), persons_by_track(db))


def export(journey: Journey, footage: Footage, out: Path) -> None:
    """Writes CLIP and SHEET to `out`."""
    timeline, files = footage.manifest.timeline(), dict[Path, None]()
    for visit in journey.visits:
        footage.check(*_span(visit))
        files |= {Path(source.path): None for source, _ in footage.files(*_span(visit))}
    make_folder(out)
    with ThreadPoolExecutor(1) as pool, atomic_write(out / CLIP) as draft:
        digests = pool.map(_sha256, files)
        scenes = _write_clip(draft, journey, footage, timeline)
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    environment.filters.update(clock=clock_text, printable=printable, percent=_percent)
    sheet = environment.get_template(SHEET).render(
        person=journey.person,
        scenes=scenes,
        dated=timeline.dated,
        when=lambda moment: _time_text(timeline, moment.timestamp()),
        zone=footage.manifest.zone,
        files=zip(files, digests, strict=True),
        clip_digest=_sha256(out / CLIP),
        release=version("passerby"),
        made=_time_text(Timeline({}, True, timeline.zone), time.time()),
    )
    write_private(out / SHEET, sheet.encode())


def _write_clip(path: Path, journey: Journey, footage: Footage, timeline: Timeline) -> list[_Scene]:
    person, detector, scenes = journey.person, Detector(), []
    size = footage.size([visit.camera for visit in journey.visits], LONGEST_SIDE)
    position = 0.0
    with video_writer(path, size, MOST_RATE, ENCODING) as write:
        for visit in journey.visits:
            camera, since, until = _span(visit)
            scenes.append(scene := _Scene(visit, position))
            shots = _read_ahead(
                footage.shots(camera, journey.persons, size, since, until, MOST_RATE)
            )
            last = None
            for shot in _noting_picture(blur_others(shots, person, detector), person, scene):
                if person in shot.people:
                    draw_person(shot.image, person, shot.people[person])
                draw_caption(shot.image, f"{camera}  {_time_text(timeline, shot.time)}")
                position += min(shot.time - (last or shot.time), LONGEST_PAUSE)
                last = shot.time
                write(shot.image, position)
            position += 1 / MOST_RATE
    return scenes


def _read_ahead(shots: Iterator[Shot]) -> Iterator[Shot]:
    with ThreadPoolExecutor(1) as pool:
        coming = deque(pool.submit(next, shots, None) for _ in range(READ_AHEAD))
        while shot := coming.popleft().result():
            coming.append(pool.submit(next, shots, None))
            yield shot


def _noting_picture(shots: Iterable[Shot], person: int, scene: _Scene) -> Iterator[Shot]:
    """The sheet's picture is cut from the blurred frame in which most of the person shows. A
    stored crop would not do: it may hold someone else."""
    best, crop = 0.0, None
    for shot in shots:
        if (shown := _area_shown(shot, person)) > best:
            left, top, right, bottom = shot.people[person].round().clip(0).astype(int).tolist()
            best, crop = shown, shot.image[top:bottom, left:right].copy()
        yield shot
    if crop is not None and crop.size:
        scale = min(PICTURE_HEIGHT / len(crop), 1)
        crop = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        scene.picture = b64encode(cv2.imencode(".jpg", crop)[1].tobytes()).decode()


def _area_shown(shot: Shot, person: int) -> float:
    """Less where others overlap the box, and where the picture's edge cuts it."""
    if (own := shot.people.get(person)) is None:
        return 0.0
    others = (box.tolist() for other, box in shot.people.items() if other != person)
    size, overlap = area(own.tolist()), sum(common_area(box, own.tolist()) for box in others)
    cut = (own[:2] < 2).any() or (own[2:] > np.subtract(shot.image.shape[1::-1], 2)).any()
    return size * (CUT_WEIGHT if cut else 1) / (1 + OVERLAP_WEIGHT * overlap / (size + 1))


def _span(visit: Visit) -> tuple[str, float, float]:
    return visit.camera, visit.entry.timestamp(), visit.exit.timestamp()


def _time_text(timeline: Timeline, seconds: float) -> str:
    if not timeline.dated:
        return timeline.text(seconds)
    offset = f"{timeline.moment(seconds):%z}"
    return f"{timeline.text(seconds)} UTC{offset[:3]}:{offset[3:5]}"


def _percent(probability: float) -> str:
    """Never 100% or 0%: a link is a likelihood, not a proof."""
    return (
        ">99%" if probability >= 0.995 else "<1%" if probability < 0.005 else f"{probability:.0%}"
    )


def _sha256(path: Path) -> str:
    """For a folder of frames, that of its files one after another, in order of name."""
    digest = hashlib.sha256()
    for part in sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]:
        with part.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()
