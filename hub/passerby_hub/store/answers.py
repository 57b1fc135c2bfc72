"""An operator's answers, what each one moved, and where a merged person's number leads."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import astuple, dataclass

from passerby_hub.matching.edits import Label, Link, Move
from passerby_hub.store.persons import persons_of

_ANSWERS = """SELECT id, time, track, other, same, probability
              FROM answers JOIN labels USING (track, other)"""
_THEIRS = "IN (SELECT id FROM tracks WHERE person IN (SELECT value FROM json_each(?1)))"
# Answers that name or moved a track of the listed persons.
_ABOUT = f"""WHERE id IN (
    SELECT id FROM labels JOIN answers USING (track, other)
    WHERE labels.track {_THEIRS} OR labels.other {_THEIRS}
    UNION SELECT answer FROM moves WHERE track {_THEIRS})"""


@dataclass(frozen=True)
class Answer:
    id: int  # never reused; later answers have higher ones
    time: float | None  # None if given in format 1: undoing it moves no track
    track: int  # the lower of the two
    other: int
    same: bool
    probability: float | None  # the matcher's own for the pair, if it had one

    @property
    def label(self) -> Label:
        return Label(self.track, self.other, self.same, self.probability)


@dataclass(frozen=True)
class Scope:
    persons: set[int]
    labels: list[Label]  # all about those persons
    rewound: list[Answer]  # the one taken back, then the later ones about those persons


def list_answers(db: sqlite3.Connection, before: int, limit: int) -> list[Answer]:
    """Newest first, from those with an id below `before`."""
    return _select(db, "WHERE id < ? ORDER BY id DESC LIMIT ?", before, limit)


def answer_by_id(db: sqlite3.Connection, id: int) -> Answer | None:
    return next(iter(_select(db, "WHERE id = ?", id)), None)


def answer_on(db: sqlite3.Connection, track: int, other: int) -> Answer | None:
    return next(iter(_select(db, "WHERE track = ? AND other = ?", *sorted((track, other)))), None)


def scope_of(db: sqlite3.Connection, tracks: Iterable[int], undone: Answer | None) -> Scope:
    """What an edit of these tracks involves, if it also takes an answer back."""
    persons, rewound = set(persons_of(db, tracks).values()), dict[int, Answer]()
    fresh = [undone] if undone else []
    while True:
        for answer in fresh:
            rewound[answer.id] = answer
            moved = (move.track for move in moves_of(db, answer))
            persons.update(persons_of(db, [*answer.label.pair, *moved]).values())
        about = _select(db, _ABOUT, json.dumps([*persons]))
        fresh = [a for a in about if undone and a.id > undone.id and a.id not in rewound]
        if not fresh:
            return Scope(persons, [a.label for a in about], [rewound[id] for id in sorted(rewound)])


def moves_of(db: sqlite3.Connection, answer: Answer) -> list[Move]:
    query = """SELECT track, person, probability, via, by_operator, novelty, anchor
               FROM moves WHERE answer = ?"""
    return [
        Move(track, Link(person, probability, via, bool(by_operator)), novelty, anchor)
        for track, person, probability, via, by_operator, novelty, anchor in db.execute(
            query, (answer.id,)
        )
    ]


def own_probability(db: sqlite3.Connection, track: int, other: int) -> float | None:
    """What the matcher made of a pair, as a match or as a candidate."""
    query = """
        SELECT probability FROM candidates WHERE track IN (?1, ?2) AND other IN (?1, ?2)
        UNION ALL SELECT json_extract(json, '$.probability') FROM events
        WHERE track IN (?1, ?2) AND json_extract(json, '$.previous_track') IN (?1, ?2)"""
    return (db.execute(query, (track, other)).fetchone() or [None])[0]


def add_answer(db: sqlite3.Connection, label: Label, time: float) -> int:
    pair = sorted((label.track, label.other))
    db.execute("INSERT INTO labels VALUES (?,?,?)", (*pair, label.same))
    query = "INSERT INTO answers (track, other, time, probability) VALUES (?,?,?,?)"
    return db.execute(query, (*pair, time, label.probability)).lastrowid or 0


def save_moves(db: sqlite3.Connection, answer: int, moves: Iterable[Move]) -> None:
    db.execute("DELETE FROM moves WHERE answer = ?", (answer,))
    db.executemany(
        "INSERT INTO moves VALUES (?,?,?,?,?,?,?,?)",
        [(answer, m.track, *astuple(m.link), m.novelty, m.anchor) for m in moves],
    )


def delete_answer(db: sqlite3.Connection, answer: Answer) -> None:
    db.execute("DELETE FROM labels WHERE track = ? AND other = ?", (answer.track, answer.other))


def current_person(db: sqlite3.Connection, number: int) -> int | None:
    """The person who has that number, or whom it was merged into: the one who now holds the last
    track to leave it. None if it expired, was forgotten or was never given."""
    if db.execute("SELECT 1 FROM tracks WHERE person = ?", (number,)).fetchone():
        return number
    query = """
        SELECT (SELECT person FROM tracks WHERE id = held.track) FROM (
            SELECT track, max(seq) AS seq FROM events WHERE person = ? GROUP BY track
        ) AS held
        ORDER BY (SELECT min(seq) FROM events WHERE track = held.track AND seq > held.seq)
            DESC NULLS FIRST LIMIT 1"""
    return (db.execute(query, (number,)).fetchone() or [None])[0]


def _select(db: sqlite3.Connection, where: str, *values: object) -> list[Answer]:
    return [
        Answer(id, time, track, other, bool(same), probability)
        for id, time, track, other, same, probability in db.execute(f"{_ANSWERS} {where}", values)
    ]
