"""Plays labelled stills to a real hub, each as a short track of one sighting."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from passerby_hub.hub import Hub
from passerby_hub.reid.model import Model
from passerby_shared.config.rules import Rules
from passerby_shared.protocol.features import Features
from passerby_shared.protocol.messages import Message, Sighting, TrackEnd

STAY_SECONDS = 4.0
ENTRY, EXIT = (0.05, 0.3, 0.15, 0.7), (0.85, 0.3, 0.95, 0.7)


@dataclass(frozen=True)
class Visit:
    time: float
    camera: str
    person: int  # the truth
    row: int  # of the features
    delay: float = 0.0  # seconds by which its messages reach the hub late


@contextmanager
def played(model: Model, features: Features, visits: Sequence[Visit]) -> Iterator[Hub]:
    """A hub that has had all the visits. Visit i is the track that its camera numbers i + 1."""
    script = []
    for number, visit in enumerate(visits, 1):
        sighting = Sighting(
            track=number,
            started=visit.time,
            origin=ENTRY,
            taken=visit.time + 1,
            box=ENTRY,
            quality=1,
            descriptors=features.descriptors[visit.row].tobytes(),
            embedding=features.embeddings[visit.row].astype("<f4").tobytes(),
            thumbnail=b"",
        )
        end = TrackEnd(track=number, last_seen=visit.time + STAY_SECONDS, box=EXIT)
        script += [(visit.time + 1, visit, sighting), (end.last_seen, visit, end)]
    script.sort(key=lambda line: line[0] + line[1].delay)
    numbers: Counter = Counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Hub(Path(folder, "hub.db"), model, Rules(), durable=False)) as hub,
    ):
        for second, lines in groupby(script, key=lambda line: int(line[0] + line[1].delay)):
            batch = []
            for time, visit, body in lines:
                numbers[visit.camera] += 1
                number = numbers[visit.camera]
                batch.append(
                    Message(camera=visit.camera, spool="1", number=number, time=time, body=body)
                )
            hub.receive(batch, now=second)
        hub.finish()
        yield hub


def persons_given(hub: Hub) -> np.ndarray:
    """The hub's person for each visit."""
    return np.array([p for (p,) in hub.db.execute("SELECT person FROM tracks ORDER BY number")])


def guesses(hub: Hub, visits: Sequence[Visit]) -> list[tuple[float, bool]]:
    """(probability, whether it is right) of each link that stands, and each candidate kept."""
    links = """SELECT t.probability, t.number, (SELECT number FROM tracks
                   WHERE person = t.person AND started < t.started ORDER BY started DESC)
               FROM tracks t WHERE t.probability NOT NULL"""
    candidates = """SELECT c.probability, a.number, b.number FROM candidates c
                    JOIN tracks a ON a.id = c.track JOIN tracks b ON b.id = c.other"""
    rows = hub.db.execute(f"{links} UNION ALL {candidates}")
    return [(p, visits[a - 1].person == visits[b - 1].person) for p, a, b in rows if b]


def link_counts(visits: Sequence[Visit], given: np.ndarray) -> Counter:
    """Over all pairs of visits. A wrong link counts even within one camera."""
    truth = np.array([visit.person for visit in visits])
    true, made = np.triu(truth == truth[:, None], 1), np.triu(given == given[:, None], 1)
    return Counter(true=int(true.sum()), made=int(made.sum()), right=int((true & made).sum()))


def precision_recall(counts: Counter) -> str:
    precision = f"{100 * counts['right'] / counts['made']:.1f}" if counts["made"] else "-"
    return f"{precision} / {100 * counts['right'] / counts['true']:.1f}"
