"""Forgets persons, tracks or a stretch of time, down to the bytes in the database's files."""

import sqlite3
from collections.abc import Collection, Iterable

from passerby_hub.hub import Hub
from passerby_hub.store import erasure
from passerby_hub.store.answers import current_person
from passerby_hub.store.cursors import has_heard
from passerby_hub.store.expiry import CLOCK_SLACK, empty_journal
from passerby_hub.store.persons import persons_of
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.erasure import Erasure
from passerby_shared.protocol.messages import LATEST_TIME
from passerby_shared.protocol.requests import Forget, Receipt

PERSONS_AT_ONCE = 200  # in one transaction, whose journal must fit on a disk that is nearly full
_JOURNAL_HELD = "the database's journal: another program is reading it; it is emptied after that"


def erase(hub: Hub, request: Forget, now: float) -> Receipt:
    """Safe to repeat: the persons go last, so one cut short still finds them."""
    db = hub.db
    _check_persons(db, request.persons)
    if request.camera and not has_heard(db, request.camera):
        raise PasserbyError(f"the hub knows no camera {request.camera!r}: check its spelling")
    persons, chosen = set(request.persons), erasure.tracks_by_key(db, request.tracks)
    erasures = [Erasure(camera=c, spool=spool, track=number) for c, spool, number in request.tracks]
    ranges = _ranges(request, now)
    for start, end in ranges:
        chosen += erasure.tracks_between(db, start, end, request.camera)
        if not request.camera:
            persons |= erasure.trackless_negatives(db, start, end)
    if request.between:
        start, end = request.between[0], min(request.between[1], now)
        if start <= end:
            erasures.append(Erasure(start, end, request.camera))
        elif not (chosen or persons):
            raise PasserbyError("that time range is empty or in the future: check its two ends")
    hub.separate(chosen, now)
    persons |= set(persons_of(db, chosen).values())
    tracks = erasure.tracks_of(db, persons)
    # The rest are ended and in the range, whose own erasure covers them.
    erasures += [
        Erasure(camera=t.camera, spool=t.spool, track=t.number)
        for t in tracks
        if t.person in request.persons or not t.ended or t.started > now
    ]
    erased = erasure.expired_tracks(db, request.persons, ranges, request.camera)
    erasure.add_erasures(db, erasures)
    erasure.blank_events(db, erased | {t.id: t.person for t in tracks}, persons, now)
    erasure.delete_pictures_of(db, [t.id for t in tracks])
    listed = sorted(persons)
    for first in range(0, len(listed), PERSONS_AT_ONCE):
        hub.forget(listed[first : first + PERSONS_AT_ONCE], now)
        empty_journal(db)
    unreached = () if empty_journal(db, wait=5) else (_JOURNAL_HELD,)
    return Receipt(persons=len(persons), tracks=len(tracks), unreached=unreached)


def erase_again(hub: Hub, erasures: Iterable[Erasure], now: float) -> int:
    """Carries out, on a restored backup, what was forgotten after it. Returns the tracks erased."""
    known = set(erasure.erasures_of(hub.db))
    since = [e for e in erasures if e not in known]
    keys = tuple((e.camera, e.spool, e.track) for e in since if e.camera and e.spool and e.track)
    ranges = [e for e in since if not e.track]
    unheard = [e for e in ranges if e.camera and not has_heard(hub.db, e.camera)]
    erasure.add_erasures(hub.db, unheard)
    requests = [
        Forget(between=(e.start, e.end), camera=e.camera) for e in ranges if e not in unheard
    ]
    return sum(erase(hub, request, now).tracks for request in (*requests, Forget(tracks=keys)))


def _check_persons(db: sqlite3.Connection, persons: Collection[int]) -> None:
    if unknown := set(persons) - erasure.known_persons(db, persons):
        number = min(unknown)
        if joined := current_person(db, number):
            raise PasserbyError(
                f"person {number} was joined to person {joined}: forget {joined} to erase both"
            )
        raise PasserbyError(f"there is no person {number}: expired, forgotten or never seen")


def _ranges(request: Forget, now: float) -> list[tuple[float, float]]:
    """What a wrong clock stamped in the future was seen by now, so "until now" covers it too."""
    if not request.between:
        return []
    start, end = request.between
    if start > end:
        return []
    until_now = start <= now <= end + CLOCK_SLACK
    return [(start, end), (now + CLOCK_SLACK, LATEST_TIME)] if until_now else [(start, end)]
