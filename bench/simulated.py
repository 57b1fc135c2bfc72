"""Streams whose crops are stills. Each meets a model that was trained on the other five sets.

A set has two real cameras, so the simulated ones take turns at showing one or the other. That makes
links between two of one kind easier than on a real site.
"""

import csv
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from bench.sites import Passage, Stream
from bench.unseen import model_without
from passerby.datasets.api import describe
from passerby_hub.reid.labels import groups
from passerby_shared.protocol.messages import WHOLE_PICTURE, Sighting, TrackEnd

Visit = tuple[float, float, str, int, int]  # start, end, camera, person, row of the features
STAY_SECONDS = 4.0

VISITORS, HOURS = 500, 10
SIDES = {"door": 0, "hall": 1, "shop": 0, "cafe": 0, "exit": 1}  # the real camera that each shows
WALKS = {("door", "hall"): 12, ("hall", "shop"): 25, ("hall", "cafe"): 40}  # median seconds
WALKS |= {("shop", "exit"): 300, ("cafe", "exit"): 900}
JOURNEYS = {
    ("door",): 0.1,
    ("door", "hall"): 0.15,
    ("door", "hall", "shop"): 0.1,
    ("door", "hall", "shop", "exit"): 0.4,
    ("door", "hall", "cafe", "exit"): 0.25,
}
RPIFIELD_RATE = 30  # frames a second; a guess, since its authors do not say
MEAN_GAP = 20.0  # seconds between two people of an open set


def shop_day(stills: Path, seed: int) -> Stream:
    """Visitors from CUHK01 pass one to four of five cameras, with walks of varying length."""
    random, visits = np.random.default_rng(seed), []
    for person, unused in enumerate(_people(stills / "cuhk01", random)[:VISITORS]):
        journey = list(JOURNEYS)[random.choice(len(JOURNEYS), p=list(JOURNEYS.values()))]
        time = random.uniform(0, HOURS * 3600)
        for step, camera in enumerate(journey):
            if step:
                time += STAY_SECONDS + WALKS[journey[step - 1], camera] * random.lognormal(0, 0.4)
            visits.append((time, time + STAY_SECONDS, camera, person, unused[SIDES[camera]].pop()))
    return _dressed(stills / "cuhk01", visits)


def rpifield_day(stills: Path, passages: Path, first_frame: int) -> Stream:
    """RPIfield's real passages from that frame on, for as long as CUHK01 has people to dress them.
    Someone who has used up a person's crops goes on as another."""
    people = list(enumerate(_people(stills / "cuhk01", np.random.default_rng(first_frame))))
    with passages.open(newline="") as file:
        rows = [{name: int(value) for name, value in row.items()} for row in csv.DictReader(file)]
    dressed, visits = {}, []
    for row in sorted(rows, key=lambda row: row["first_frame"]):
        if row["first_frame"] >= first_frame:
            side = row["camera"] % 2
            if row["id"] not in dressed or not dressed[row["id"]][1][side]:
                if not people:
                    break
                dressed[row["id"]] = people.pop()
            person, unused = dressed[row["id"]]
            times = row["first_frame"] / RPIFIELD_RATE, row["last_frame"] / RPIFIELD_RATE
            visits.append((*times, str(row["camera"]), person, unused[side].pop()))
    return _dressed(stills / "cuhk01", visits)


def open_set(folder: Path, size: int, seed: int) -> Stream:
    """So many people pass one camera. Then as many pass another, half of them strangers, in random
    order and at random times, so that only appearance tells."""
    random = np.random.default_rng(seed)
    people = [sides for sides in _people(folder, random) if all(sides)]
    passing = [("a", person, people[person][0][0]) for person in range(size)]
    returning = random.permutation(size) + size // 2
    passing += [("b", person, people[person][1][0]) for person in returning.tolist()]
    times = np.cumsum(random.exponential(MEAN_GAP, len(passing))).tolist()
    visits = [(t, t + STAY_SECONDS, *rest) for t, rest in zip(times, passing, strict=True)]
    return _dressed(folder, visits)


_described = cache(describe)
_model_without = cache(model_without)


def _people(folder: Path, random: np.random.Generator) -> list[list[list[int]]]:
    """In random order, each one's rows for each of the two cameras."""
    labels = _described(folder).labels
    people, sides = groups(labels.persons), np.unique(labels.cameras)
    return [
        [random.permutation(rows[labels.cameras[rows] == side]).tolist() for side in sides]
        for rows in map(people.__getitem__, random.permutation(len(people)))
    ]


def _dressed(folder: Path, visits: Iterable[Visit]) -> Stream:
    features, passages = _described(folder).features, []
    for number, (start, end, camera, person, row) in enumerate(visits, 1):
        sighting = Sighting(
            track=number,
            started=start,
            origin=WHOLE_PICTURE,
            taken=start,
            box=WHOLE_PICTURE,
            quality=1,
            descriptors=features.descriptors[row].tobytes(),
            embedding=features.embeddings[row].astype("<f4").tobytes(),
            thumbnail=b"",
        )
        bodies = sighting, TrackEnd(track=number, last_seen=end, box=WHOLE_PICTURE)
        passages.append(Passage(start, camera, person, bodies))
    return Stream(passages, _model_without(folder.name, folder.parent))
