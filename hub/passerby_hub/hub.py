"""The matcher and its store together: all that a hub is, short of sockets and a clock."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from passerby_hub.matching import edits
from passerby_hub.matching.changes import Changes
from passerby_hub.matching.matcher import Matcher
from passerby_hub.matching.parameters import MatcherParameters
from passerby_hub.matching.records import Track
from passerby_hub.matching.state import MatcherState
from passerby_hub.reid.model import Model
from passerby_hub.store.database import open_for_reading, open_for_writing
from passerby_hub.store.features import Projected, project_tracks
from passerby_hub.store.loading import load, load_labels, load_person
from passerby_hub.store.paths import record
from passerby_hub.store.saving import save, save_vectors
from passerby_shared.config.rules import Rules
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.events import Event
from passerby_shared.protocol.messages import Message

GALLERY_TRACKS = """SELECT t.id, (SELECT max(id) FROM sightings WHERE track = t.id)
                    FROM tracks t JOIN persons p ON p.id = person WHERE in_gallery"""


@dataclass(frozen=True)
class Prepared:
    model: Model
    projected: Projected


class Hub:
    """Not thread-safe. Each method is one transaction, and returns the events that it stored.

    If a transaction fails, as on a full disk, memory goes back to what the store holds.
    """

    def __init__(
        self,
        database: Path,
        model: Model,
        rules: Rules,
        durable: bool = True,
        writable: bool = True,
        parameters: MatcherParameters | None = None,
    ) -> None:
        self._parameters = parameters
        self.db = open_for_writing(database, durable) if writable else open_for_reading(database)
        self.model, self._path, self._rules = model, database, rules
        if self.db.execute("SELECT model FROM hub").fetchone()[0] == model.id:
            self._load()
        elif writable:
            self.use(self.prepare(model))
        else:
            self._load(self.prepare(model).projected)

    @property
    def site(self) -> MatcherState:
        return self._matcher.state

    @property
    def has_timers(self) -> bool:
        """Whether a batch, even an empty one, could still bring events."""
        return bool(self._matcher.state.scheduler)

    def cursor(self, camera: str, spool: str) -> int:
        """The number of the last message taken from a spool, or 0."""
        query = "SELECT coalesce(max(number), 0) FROM cursors WHERE camera = ? AND spool = ?"
        return self.db.execute(query, (camera, spool)).fetchone()[0]

    def receive(
        self,
        messages: Sequence[Message],
        now: float | None = None,
        refused: Mapping[tuple[str, str], int] | None = None,
    ) -> list[Event]:
        """Takes a batch, less what it has had before. The gallery ages against `now`, by default
        the batch's latest time. `refused` moves cursors past messages that were not valid."""
        cursors = {key: self.cursor(*key) for key in {(m.camera, m.spool) for m in messages}}
        fresh = []
        for message in messages:
            if message.number > cursors[message.camera, message.spool]:
                cursors[message.camera, message.spool] = message.number
                fresh.append(message)
        with self._transaction():
            self.db.executemany(
                """INSERT INTO cursors (camera, spool, number) VALUES (?,?,?)
                   ON CONFLICT DO UPDATE SET number = max(number, excluded.number)""",
                [(*key, n) for key, n in (*sorted(cursors.items()), *(refused or {}).items())],
            )
            return self._save(self._matcher.step(fresh, now), fresh)

    def finish(self) -> list[Event]:
        """No more messages will come: ends all tracks and takes a last look."""
        with self._transaction():
            return self._save(self._matcher.finish())

    def close_camera(self, camera: str) -> list[Event]:
        """Its worker is gone for good: ends its open tracks."""
        with self._transaction():
            self._matcher.close_camera(camera)
            return self._save()

    def judge(self, track: int, other: int, same: bool, now: float) -> list[Event]:
        """An operator's answer: stores the label and corrects the persons."""
        if track == other:
            raise PasserbyError("an answer needs two different tracks")
        persons = self._persons_of([track, other])
        with self._transaction():
            pair = self._recall(track, persons[0]), self._recall(other, persons[1])
            self.site.labels.put(track, other, same)
            (edits.unite if same else edits.divide)(self.site, *pair, now)
            self.db.execute("REPLACE INTO labels VALUES (?,?,?)", (*sorted((track, other)), same))
            self.db.execute(
                "DELETE FROM candidates WHERE track IN (?1, ?2) AND other IN (?1, ?2)",
                (track, other),
            )
            return self._save()

    def separate(self, tracks: Collection[int], now: float) -> list[Event]:
        """Moves these tracks to new persons, by corrections, unless they are all of a person."""
        groups: dict[int, list[int]] = {}
        for track, person in zip(tracks, self._persons_of(tracks), strict=True):
            groups.setdefault(person, []).append(track)
        query = "SELECT count(*) FROM tracks WHERE person = ?"
        with self._transaction():
            for person, ids in groups.items():
                if len(ids) < self.db.execute(query, (person,)).fetchone()[0]:
                    group = [self._recall(track, person) for track in ids]
                    edits.set_apart(self.site, self.site.gallery.persons[person], group, now)
            return self._save()

    def forget(self, persons: Collection[int], now: float) -> list[Event]:
        """Erases persons from memory and from every table but `events`, and says `forgotten`."""
        with self._transaction():
            edits.forget(self.site, persons, now)
            for table, column in ("tracks", "person"), ("persons", "id"), ("negatives", "person"):
                query = f"DELETE FROM {table} WHERE {column} IN (SELECT value FROM json_each(?))"
                self.db.execute(query, (json.dumps(list(persons)),))
            return self._save()

    def expire_tracks(self, tracks: Collection[int]) -> None:
        """Silently drops ended tracks, and the persons who are left with none."""
        persons, ids = set(self._persons_of(tracks)), set(tracks)
        with self._transaction():
            for id in sorted(persons & self.site.gallery.persons.keys()):
                self.site.expire(self.site.gallery.persons[id], ids)
            self._save()
            self.db.executemany("DELETE FROM tracks WHERE id = ?", zip(tracks))
            self.db.executemany(
                """DELETE FROM persons WHERE id = ?1
                   AND NOT EXISTS (SELECT 1 FROM tracks WHERE person = ?1)""",
                zip(persons),
            )

    def expire_negatives(self, before: float) -> None:
        with self._transaction():
            self.site.negatives.remove(self.site.negatives.older_than(before))
            self.db.execute("DELETE FROM negatives WHERE time < ?", (before,))

    def prepare(self, model: Model) -> Prepared:
        """Projects the gallery for another model. Slow, and safe to call from another thread."""
        with closing(open_for_reading(self._path)) as db:
            tracks = [track for track, _ in db.execute(GALLERY_TRACKS)]
            return Prepared(model, project_tracks(db, model, tracks))

    def use(self, prepared: Prepared) -> None:
        """The site's negatives have no crops to project again, so they start afresh."""
        newest = dict(self.db.execute(GALLERY_TRACKS))
        projected = {t: p for t, p in prepared.projected.items() if p[0] == newest.get(t)}
        projected |= project_tracks(self.db, prepared.model, sorted(newest.keys() - projected))
        with self.db:
            self.db.execute("DELETE FROM vectors")
            self.db.execute("DELETE FROM negatives")
            save_vectors(self.db, {track: vector for track, (_, vector) in projected.items()})
            self.db.execute("UPDATE hub SET model = ?", (prepared.model.id,))
        self.model = prepared.model
        self._load()

    def close(self) -> None:
        self.db.close()

    def _load(self, projected: Projected | None = None) -> None:
        self._matcher = Matcher(load(self.db, self.model, self._rules, projected, self._parameters))

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with self.db:
                yield
        except Exception:
            self._load()
            raise

    def _save(
        self, changes: Changes | None = None, messages: Sequence[Message] = ()
    ) -> list[Event]:
        changes = changes or self.site.changes.take()
        save(self.db, self.site, changes)
        counted = record(self.db, messages, changes.tracks, changes.last_seq)
        self.site.changes.last_seq += len(counted)
        return changes.events + counted

    def _persons_of(self, tracks: Collection[int]) -> list[int]:
        rows = [
            self.db.execute("SELECT person FROM tracks WHERE id = ?", (t,)).fetchone()
            for t in tracks
        ]
        if None in rows:
            raise PasserbyError("there is no such track: it may have expired or been forgotten")
        return [person for (person,) in rows]

    def _recall(self, track: int, person: int) -> Track:
        """Brings the person back into the gallery if need be; they age out again by themselves."""
        if person not in self.site.gallery.persons:
            recalled = load_person(self.db, self.model, person)
            self.site.gallery.put(recalled, recalled.tracks)
            self.site.negatives.remove([person])
            self.site.changes.negatives[person] = None
            self.db.execute("UPDATE persons SET in_gallery = 1 WHERE id = ?", (person,))
            save_vectors(self.db, {t.id: t.vector for t in recalled.tracks})
            load_labels(self.db, self.site, person)
        return next(t for t in self.site.gallery.persons[person].tracks if t.id == track)
