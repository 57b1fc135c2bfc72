"""Two tracks that may be one person: matches, candidates, answers and the review queue."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from operator import attrgetter

from pydantic import BaseModel

from passerby_hub.store.answers import Answer, answer_on
from passerby_hub.store.queries.tracks import PICTURES, StoredTrack, tracks_by_id

# Both give rows of (seq, track, other, probability, why).
MATCHES = """
    SELECT seq, track, json_extract(json, '$.previous_track') AS other,
        json_extract(json, '$.probability') AS probability, why
    FROM events WHERE type = 'match'
"""
CANDIDATES = "SELECT NULL AS seq, track, other, probability, why FROM candidates"
ANSWER = "SELECT same FROM labels WHERE track = min({0}, {1}) AND other = max({0}, {1})"
TOLD_APART = """
    SELECT min(a.person, b.person), max(a.person, b.person) FROM labels
    CROSS JOIN tracks AS a ON a.id = labels.track CROSS JOIN tracks AS b ON b.id = labels.other
    WHERE NOT same
"""
REVIEW_WINDOW = 2000  # of the latest matches, and of candidates: more reaches back, more slowly
CERTAIN = 0.98  # an answer on a pair as sure as this, either way, teaches next to nothing
_start = attrgetter("started")


class Pair(BaseModel, frozen=True):
    """The two tracks are one person at present if their `person` is the same."""

    seq: int | None  # of the match event; None for a candidate
    earlier: StoredTrack
    later: StoredTrack
    transit_seconds: float
    probability: float
    why: dict[str, float]  # log odds by descriptor, "embedding", "timing" and "prior"
    answer: bool | None  # an operator's: whether they are the same


class AnsweredPair(BaseModel, frozen=True):
    id: int  # of the answer
    time: datetime | None  # when it was given
    same: bool
    probability: float | None  # the hub's own, if it had weighed the pair
    earlier: StoredTrack
    later: StoredTrack


def answered_pairs(db: sqlite3.Connection, answers: Sequence[Answer]) -> list[AnsweredPair]:
    tracks = tracks_by_id(db, (id for answer in answers for id in (answer.track, answer.other)))
    pairs = []
    for answer in answers:
        earlier, later = sorted((tracks[answer.track], tracks[answer.other]), key=_start)
        pairs.append(
            AnsweredPair.model_validate(vars(answer) | {"earlier": earlier, "later": later})
        )
    return pairs


def answers_of(db: sqlite3.Connection, tracks: Sequence[int]) -> list[AnsweredPair]:
    """Newest first."""
    ours = "IN (SELECT value FROM json_each(?1))"
    query = f"SELECT track, other FROM labels WHERE track {ours} OR other {ours}"
    answers = filter(
        None, (answer_on(db, *pair) for pair in db.execute(query, [json.dumps(tracks)]))
    )
    return answered_pairs(db, sorted(answers, key=lambda answer: -answer.id))


def latest_matches(db: sqlite3.Connection, before: int, limit: int) -> list[Pair]:
    """Newest first, leaving out those whose tracks have expired or were forgotten."""
    query = f"""
        {MATCHES} AND seq < ? AND EXISTS (SELECT 1 FROM tracks WHERE id = events.track)
            AND EXISTS (SELECT 1 FROM tracks WHERE id = other)
        ORDER BY seq DESC LIMIT ?
    """
    return _pairs(db, db.execute(query, (before, limit)).fetchall())


def matches_of(db: sqlite3.Connection, tracks: Sequence[int]) -> list[Pair]:
    ours = "SELECT seq FROM events WHERE track IN (SELECT value FROM json_each(?))"
    query = f"{MATCHES} AND seq IN ({ours}) ORDER BY seq"
    return _pairs(db, db.execute(query, [json.dumps(tracks)]).fetchall())


def candidates_of(db: sqlite3.Connection, tracks: Sequence[int], limit: int) -> list[Pair]:
    """Links from these tracks to other persons that the hub would not make, likeliest first."""
    ours = "IN (SELECT value FROM json_each(?1))"
    links = f"{CANDIDATES} WHERE track {ours} OR other {ours}"
    return list(islice(_unsettled(db, links, "link.probability DESC", [json.dumps(tracks)]), limit))


def review_queue(db: sqlite3.Connection, limit: int) -> list[Pair]:
    """Recent pairs, those nearest to even odds first: an answer there tells the most."""
    links = f"""
        SELECT * FROM (
            SELECT * FROM ({MATCHES} ORDER BY seq DESC LIMIT ?1)
            UNION ALL SELECT * FROM ({CANDIDATES} ORDER BY track DESC LIMIT ?1)
        ) WHERE probability BETWEEN 1 - ?2 AND ?2
    """
    pairs = _unsettled(db, links, "abs(link.probability - 0.5)", [REVIEW_WINDOW, CERTAIN])
    return list(islice(pairs, limit))


def _unsettled(
    db: sqlite3.Connection, links: str, order: str, values: Sequence[object]
) -> Iterator[Pair]:
    """The links that an operator can still judge by eye. An answer on two persons settles every
    candidate between them, so only the first of those is offered."""
    query = f"""
        SELECT link.*, min(a.person, b.person), max(a.person, b.person)
        FROM ({links}) AS link
        CROSS JOIN tracks AS a ON a.id = link.track CROSS JOIN tracks AS b ON b.id = link.other
        WHERE (a.person = b.person) = (link.seq IS NOT NULL)
            AND EXISTS (SELECT 1 {PICTURES} = a.id) AND EXISTS (SELECT 1 {PICTURES} = b.id)
            AND ({ANSWER.format("a.id", "b.id")}) IS NULL
        ORDER BY {order}, link.track DESC
    """
    settled = set(db.execute(TOLD_APART))
    for seq, *link, one, another in db.execute(query, values):
        if seq or (one, another) not in settled:
            yield from _pairs(db, [(seq, *link)])
        settled.add((one, another))


def _pairs(db: sqlite3.Connection, links: Sequence[tuple]) -> list[Pair]:
    tracks = tracks_by_id(db, (track for link in links for track in link[1:3]))
    pairs = []
    for seq, track, other, probability, why in links:
        if track in tracks and other in tracks:
            earlier, later = sorted((tracks[other], tracks[track]), key=_start)
            answer = db.execute(ANSWER.format("?1", "?2"), (track, other)).fetchone()
            pairs.append(
                Pair(
                    seq=seq,
                    earlier=earlier,
                    later=later,
                    transit_seconds=max((later.started - earlier.last_seen).total_seconds(), 0),
                    probability=probability,
                    why=json.loads(why or "{}"),
                    answer=answer and answer[0],
                )
            )
    return pairs
