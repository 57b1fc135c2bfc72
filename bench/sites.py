"""The sites that accuracy is measured on. Each goes through a real hub, and is scored.

What the edge makes of a scene is kept in the user's cache until its source or networks change, and
each crop is projected once, so another run of the matcher costs seconds.
"""

import csv
import hashlib
import tempfile
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from math import comb
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from platformdirs import user_cache_path

import passerby_edge
from passerby.datasets.box_matching import find_overlaps
from passerby.datasets.mot import read_boxes
from passerby.datasets.tracking_scores import LEAST_IOU, count_scene
from passerby.replay.boxes import CameraBoxes
from passerby.replay.dispatch import watch_parts
from passerby.replay.matching import match
from passerby.replay.parts import Part, Setup, cut_into_parts
from passerby.replay.progress import Progress
from passerby.replay.timeline.building import build_timeline
from passerby.replay.tracks import write_tracks
from passerby.replay.watched import Watched
from passerby.replay.worker_pool import one_thread
from passerby_edge.features.embedder import Embedder
from passerby_edge.finished_tracks import finished_track
from passerby_hub.analytics.visitors import Visitors
from passerby_hub.hub import Hub
from passerby_hub.matching.parameters import MatcherParameters
from passerby_hub.reid.model import Model
from passerby_hub.store.visitors import count_visitors
from passerby_shared.config.rules import Rules
from passerby_shared.protocol.features import Features
from passerby_shared.protocol.messages import Body, Message, Sighting, features_of

Settings = Mapping[
    str, Any
]  # fields of MatcherParameters, of the model's Matching, or of the model
PURE_SHARE = 0.5  # of a track's boxes must be one person's for it to have a truth


@dataclass(frozen=True)
class Outcome:
    counts: Counter  # for tracking_scores.figures
    visitors: Visitors
    people: int  # the truth
    guesses: list[tuple[float, bool]]  # each link's and candidate's probability, and if it is right


@dataclass(frozen=True, eq=False)
class Remembering(Model):
    """Projects each crop once."""

    known: dict[bytes, np.ndarray] = field(default_factory=dict)

    def project(self, features: Features) -> np.ndarray:
        keys = [embedding.tobytes() for embedding in features.embeddings]
        if not all(key in self.known for key in keys):
            self.known.update(zip(keys, super().project(features), strict=True))
        return np.array([self.known[key] for key in keys])


@cache
def remembering(model: Model | None = None) -> Remembering:
    model = model or Model.load()
    return Remembering(**{each.name: getattr(model, each.name) for each in fields(Model)})


def open_hub(model: Model, settings: Settings) -> Hub:
    def among(names: Iterable[str]) -> dict[str, Any]:
        return {name: settings[name] for name in names if name in settings}

    matching = model.matching.model_copy(update=among(type(model.matching).model_fields))
    changed = replace(model, matching=matching, **among(("olmans",)))
    if only := settings.get("blocks"):
        total = sum(model.weights[name] for name in only)
        changed = replace(
            changed, weights={n: w / total * (n in only) for n, w in model.weights.items()}
        )
    parameters = MatcherParameters(**among(each.name for each in fields(MatcherParameters)))
    return Hub(None, changed, Rules(), durable=False, parameters=parameters)


@dataclass(frozen=True)
class Scene:
    """A folder of <camera>.mp4, with gt/<camera>.txt in MOT format."""

    folder: Path
    fps: float | None = None

    @cached_property
    def watched(self) -> list[tuple[Part, Watched]]:
        timeline = build_timeline([self.folder], fps=self.fps)
        parts = cut_into_parts(timeline, dict.fromkeys(timeline.cameras, Setup()))
        kept = _edge_cache() / "-".join(self.folder.resolve().parts[-2:])
        kept.mkdir(parents=True, exist_ok=True)
        with one_thread():
            return watch_parts(parts, kept, 1, None, Progress())

    def run(self, settings: Settings) -> Outcome:
        with (
            closing(open_hub(remembering(), settings)) as hub,
            tempfile.TemporaryDirectory() as out,
        ):
            match(hub, self.watched, Progress())
            persons, truth, people = (
                dict(hub.db.execute("SELECT id, person FROM tracks")),
                {},
                set(),
            )
            for camera, boxes in self._boxes(hub).items():
                path, true = Path(out, f"{camera}.txt"), self.folder / "gt" / f"{camera}.txt"
                if true.exists():
                    write_tracks(path, boxes, {track: track for track in persons})
                    truth |= _true_persons(true, path)
                    people.update(read_boxes(true).person.tolist())
                write_tracks(path, boxes, persons)
            counts = count_scene(self.folder, Path(out)) if people else Counter()
            return Outcome(counts, count_visitors(hub.db), len(people), _guesses(hub, truth))

    def _boxes(self, hub: Hub) -> dict[str, CameraBoxes]:
        query, cameras = "SELECT number, id FROM tracks WHERE camera = ? AND spool = ?", {}
        for part, watched in self.watched:
            ids = dict(hub.db.execute(query, (part.camera, part.spool)))
            cameras.setdefault(part.camera, []).append(CameraBoxes.of(part, watched, ids))
        return {camera: CameraBoxes.join(stretches) for camera, stretches in cameras.items()}


@dataclass(frozen=True)
class Passage:
    """A finished track: what `Tracker.add_track` sends for it, and who it really is."""

    start: float
    camera: str
    person: Hashable
    bodies: Sequence[Body]  # of a track whose number no other in the stream has


@dataclass(frozen=True)
class Stream:
    """Every pair of tracks is a link to find or to avoid, within a camera too."""

    passages: Sequence[Passage]
    model: Model | None = None

    @classmethod
    def read(cls, folder: Path) -> "Stream":
        """`tracks.csv` has camera, start, end, person and crops."""
        embedder, passages = Embedder(), []
        with (folder / "tracks.csv").open(newline="") as file:
            for number, row in enumerate(csv.DictReader(file), 1):
                crops = [cv2.imread(str(folder / name)) for name in row["crops"].split()]
                start, end = float(row["start"]), float(row["end"])
                bodies = finished_track(embedder, number, crops, start, end)
                passages.append(Passage(start, row["camera"], row["person"], bodies))
        return cls(passages)

    def run(self, settings: Settings) -> Outcome:
        model, number = remembering(self.model), 0
        bodies = (body for passage in self.passages for body in passage.bodies)
        model.project(features_of([body for body in bodies if isinstance(body, Sighting)]))
        with closing(open_hub(model, settings)) as hub:
            for passage in sorted(self.passages, key=lambda passage: passage.start):
                key = {"camera": passage.camera, "spool": "1", "time": passage.start}
                numbered = enumerate(passage.bodies, number + 1)
                hub.receive([Message(**key, number=n, body=body) for n, body in numbered])
                number += len(passage.bodies)
            hub.finish()
            people = {passage.bodies[0].track: passage.person for passage in self.passages}
            rows = hub.db.execute("SELECT id, number, person FROM tracks").fetchall()
            counts = Counter(
                links_true=_pairs(people.values()),
                links_made=_pairs(person for *_, person in rows),
                links_right=_pairs((people[number], person) for _, number, person in rows),
            )
            guesses = _guesses(hub, {id: people[number] for id, number, _ in rows})
            return Outcome(counts, count_visitors(hub.db), len(set(people.values())), guesses)


def _pairs(labels: Iterable[Hashable]) -> int:
    return sum(comb(count, 2) for count in Counter(labels).values())


def _guesses(hub: Hub, truth: Mapping[int, Hashable]) -> list[tuple[float, bool]]:
    query = """SELECT probability, id, via FROM tracks WHERE probability NOT NULL
               UNION ALL SELECT probability, track, other FROM candidates"""
    rows = hub.db.execute(query)
    return [(p, truth[a] == truth[b]) for p, a, b in rows if a in truth and b in truth]


def _true_persons(truth: Path, tracks: Path) -> dict[int, int]:
    """For each track that mostly follows one person."""
    people, found = read_boxes(truth), read_boxes(tracks)
    overlaps = find_overlaps(people, found)
    close = overlaps[overlaps.iou >= LEAST_IOU]
    ids = found.person[close.found].tolist(), people.person[close.truth].tolist()
    votes, sizes = Counter(zip(*ids, strict=True)), Counter(found.person.tolist())
    rising = reversed(votes.most_common())
    return {track: person for (track, person), n in rising if n >= PURE_SHARE * sizes[track]}


def _edge_cache() -> Path:
    digest = hashlib.sha256()
    for path in sorted(Path(passerby_edge.__file__).parent.rglob("*")):
        if path.suffix in (".py", ".onnx"):
            digest.update(path.read_bytes())
    return user_cache_path("passerby") / "edge" / digest.hexdigest()[:16]
