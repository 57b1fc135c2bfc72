"""The matcher and its store together: all that a hub is, short of sockets and a clock."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from passerby_hub.matching.changes import Changes
from passerby_hub.matching.edits import Draft, Label
from passerby_hub.matching.matcher import Matcher
from passerby_hub.matching.parameters import MatcherParameters
from passerby_hub.matching.records import Person
from passerby_hub.matching.state import MatcherState
from passerby_hub.reid.model import Model
from passerby_hub.store import answers, features
from passerby_hub.store.answers import Answer
from passerby_hub.store.cursors import Cursors
from passerby_hub.store.database import open_for_reading, open_for_writing
from passerby_hub.store.erasure import delete_persons
from passerby_hub.store.expiry import delete_tracks
from passerby_hub.store.loading import load, load_labels, load_person
from passerby_hub.store.paths import record
from passerby_hub.store.persons import count_tracks, persons_of, retired_since, return_to_gallery
from passerby_hub.store.saving import save, save_vectors
from passerby_shared.config.rules import Rules
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.events import Appeared, Event, Forgotten
from passerby_shared.protocol.messages import Message


@dataclass(frozen=True)
class Prepared:
    model: Model
    gallery: features.Projected


class Hub:
    """Not thread-safe. Each method is one transaction, and returns the events that it stored.

    If a transaction fails, as on a full disk, memory goes back to what the store holds. With no
    `database`, nothing is left on disk. Without `convert`, a store that another model filled keeps
    that model's vectors and negatives: it can be edited and erased from, but takes no messages.
    """

    def __init__(
        self,
        database: Path | None,
        model: Model,
        rules: Rules,
        durable: bool = True,
        convert: bool = True,
        parameters: MatcherParameters | None = None,
    ) -> None:
        self.model, self._path, self._rules, self._parameters = model, database, rules, parameters
        self.db = open_for_writing(database, durable)
        try:
            stored = features.stored_model(self.db)
            if convert:
                features.sign_old_tracks(self.db, model)
            if stored != model.id and (convert or not stored):
                self.use(Prepared(model, {}))
            else:
                self._load()
        except BaseException:
            self.db.close()
            raise

    @property
    def state(self) -> MatcherState:
        return self._matcher.state

    @property
    def has_timers(self) -> bool:
        """Whether a batch, even an empty one, could still bring events."""
        return bool(self.state.scheduler)

    def cursor(self, camera: str, spool: str) -> int:
        """The number of the last message taken from a spool, or 0."""
        return self._cursors.of(camera, spool)

    def receive(
        self,
        messages: Sequence[Message],
        now: float | None = None,
        refused: Mapping[tuple[str, str], int] | None = None,
    ) -> list[Event]:
        """Takes a batch, less what it has had before. The gallery ages against `now`, by default
        the batch's latest time. `refused` moves cursors past messages that were not valid."""
        assert self._converted
        with self._transaction():
            fresh = self._cursors.take_fresh(messages, refused or {})
            return self._save(self._matcher.step(fresh, now), fresh)

    def finish(self) -> list[Event]:
        """No more messages will come: ends all tracks, and does all pending work."""
        with self._transaction():
            return self._save(self._matcher.finish())

    def close_camera(self, camera: str) -> list[Event]:
        """Its worker is gone for good: ends its open tracks."""
        with self._transaction():
            self._matcher.close_camera(camera)
            return self._save()

    def recall_since(self, time: float) -> None:
        """Before older footage is fed: brings back whoever was still in the gallery at `time`."""
        with self._transaction():
            for person in retired_since(self.db, time - 3600 * self._rules.gallery_hours):
                self._recall(load_person(self.db, self.model, person))
            self._save()

    def judge(
        self, track: int, other: int, same: bool, now: float, displace: bool = False
    ) -> list[Event]:
        """Stores an operator's answer, in place of any on that pair, and corrects the persons.

        Raises Displacement for a join that would split tracks off, unless `displace`, and
        Contradiction if other answers rule this one out. Neither changes anything.
        """
        if track == other:
            raise PasserbyError("an answer needs two different tracks")
        label = Label(track, other, same, answers.own_probability(self.db, track, other))
        earlier, persons = answers.answer_on(self.db, track, other), persons_of(self.db, label.pair)
        if earlier and earlier.same == same == (persons[track] == persons[other]):
            return []
        return self._revise(earlier, label, now, displace)

    def undo(self, answer: int, now: float) -> list[Event]:
        """Leaves the persons as they would be had that answer never been given."""
        if not (undone := answers.answer_by_id(self.db, answer)):
            raise PasserbyError(f"there is no answer {answer}: undone, expired or forgotten")
        return self._revise(undone, None, now)

    def separate(self, tracks: Collection[int], now: float) -> list[Event]:
        """Moves these tracks to new persons, by corrections, unless they are all of a person."""
        groups = defaultdict[int, set[int]](set)
        for track, id in persons_of(self.db, tracks).items():
            groups[id].add(track)
        with self._transaction():
            for id, leaving in groups.items():
                if len(leaving) < count_tracks(self.db, id):
                    person = self._person(id)
                    draft = Draft(self.state, [person])
                    draft.set_apart([track for track in person.tracks if track.id in leaving])
                    self._apply(draft, [person], now)
            return self._save()

    def forget(self, persons: Collection[int], now: float) -> list[Event]:
        """Erases persons from memory and from every table but `events`, and says `forgotten`."""
        with self._transaction():
            self.state.negatives.remove(list(persons))
            for id in persons:
                if person := self.state.gallery.persons.get(id):
                    self.state.remove(person)
                self.state.changes.say(Forgotten, now, person=id)
            delete_persons(self.db, persons)
            return self._save()

    def expire_tracks(self, tracks: Collection[int]) -> None:
        """Silently drops ended tracks, and the persons who are left with none."""
        persons, ids = set(persons_of(self.db, tracks).values()), set(tracks)
        with self._transaction():
            for id in sorted(persons & self.state.gallery.persons.keys()):
                self.state.expire(self.state.gallery.persons[id], ids)
            self._save()
            delete_tracks(self.db, tracks, persons)

    def expire_appearances(self, persons: Sequence[int]) -> None:
        """Takes persons out of the gallery and the negatives. Their tracks stay."""
        with self._transaction():
            self._drop_negatives(persons)
            for id in persons:
                if person := self.state.gallery.persons.get(id):
                    self.state.changes.retired.append(person)
                    self.state.remove(person)
            self._save()

    def prepare(self, model: Model) -> Prepared:
        """Projects the gallery for another model. Slow, and safe to call from another thread."""
        assert self._path
        with closing(open_for_reading(self._path)) as db:
            return Prepared(model, features.project_gallery(db, model, {}))

    def use(self, prepared: Prepared) -> None:
        """Converts the store to another model, and matches with it from now on."""
        gallery = features.project_gallery(self.db, prepared.model, prepared.gallery)
        with self.db:
            features.change_model(self.db, prepared.model, gallery)
        self.model = prepared.model
        self._load()

    def close(self) -> None:
        self.db.close()

    def _load(self) -> None:
        self._cursors = Cursors(self.db)
        self._converted = features.stored_model(self.db) == self.model.id
        state = load(self.db, self.model, self._rules, self._converted, self._parameters)
        self._matcher = Matcher(state)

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
        changes = changes or self.state.changes.take()
        save(self.db, self.state, changes)
        new = [event.track for event in changes.events if isinstance(event, Appeared)]
        features.sign_tracks(self.db, new, self.model.signature)
        counted = record(self.db, messages, changes.tracks, changes.last_seq)
        self.state.changes.last_seq += len(counted)
        return changes.events + counted

    def _revise(
        self, undone: Answer | None, label: Label | None, now: float, displace: bool = False
    ) -> list[Event]:
        """Takes one answer back, gives another, or both. The later answers about the same people
        are taken back first, and given again."""
        scope = answers.scope_of(self.db, label.pair if label else (), undone)
        persons = [self._person(id) for id in sorted(scope.persons)]
        draft = Draft(self.state, persons, scope.labels)
        for answer in reversed(scope.rewound):
            draft.undo(answer.label, answers.moves_of(self.db, answer))
        moves = {a.id: draft.answer(a.label) for a in scope.rewound if a != undone}
        if label:
            draft.check(label, displace)
        with self._transaction():
            if undone:
                answers.delete_answer(self.db, undone)
                self.state.labels.remove(undone.track, undone.other)
            if label:
                moves[answers.add_answer(self.db, label, now)] = draft.answer(label)
            for id, its_moves in moves.items():
                answers.save_moves(self.db, id, its_moves)
            for id in scope.persons & self.state.gallery.persons.keys():
                load_labels(self.db, self.state, id)
            self._apply(draft, persons, now)
            return self._save()

    def _person(self, id: int) -> Person:
        return self.state.gallery.persons.get(id) or load_person(self.db, self.model, id)

    def _apply(self, draft: Draft, persons: Iterable[Person], now: float) -> None:
        absent = draft.changed_persons() - self.state.gallery.persons.keys()
        for person in persons:
            if person.id in absent:
                self._recall(person)
        draft.apply(now)

    def _recall(self, person: Person) -> None:
        """Brings a person back into the gallery; they age out again by themselves."""
        self.state.recall(person)
        self._drop_negatives([person.id])
        return_to_gallery(self.db, person.id)
        if self._converted:
            save_vectors(self.db, {t.id: t.vector for t in person.tracks if t.vector.any()})
        load_labels(self.db, self.state, person.id)

    def _drop_negatives(self, persons: Sequence[int]) -> None:
        self.state.negatives.remove(list(persons))
        self.state.changes.negatives |= dict.fromkeys(persons)
