"""How far each output has got in the event log: one small file each, in the data folder."""

import hashlib
import logging
import sqlite3
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, NonNegativeInt, TypeAdapter, ValidationError

from passerby_hub.store.log import span, store_id
from passerby_shared.private import make_folder, write_private

REMOVED = "removed"

log = logging.getLogger("passerby")


class Cursor(BaseModel):
    seq: NonNegativeInt  # every event up to this one is delivered, or is listed in `rejected`
    rejected: list[int] = []
    kind: str = ""  # "mqtt", "webhook", or REMOVED once site.toml no longer names the output

    def save(self, path: Path) -> None:
        write_private(path, self.model_dump_json().encode())


_STORED: TypeAdapter[Cursor | int] = TypeAdapter(Cursor | NonNegativeInt)  # at first, only a seq


def open_cursors(
    db: sqlite3.Connection, folder: Path, outputs: Sequence[tuple[str, str]]
) -> list[tuple[Path, Cursor]]:
    """The file and the cursor for each output's (kind, identity).

    A new output starts at the present, as nobody wants last month's matches as alerts. But one
    that replaces another of its kind, as after a change of address, goes on where that one was.
    """
    store, (oldest, newest) = store_id(db), span(db)
    keys = (hashlib.sha256(f"{store} {identity}".encode()) for _, identity in outputs)
    paths = [folder / key.hexdigest()[:16] for key in keys]
    stored = {path: _read(path, oldest) for path in folder.glob("[0-9a-f]" * 16)}
    left = {path: c for path, c in stored.items() if path not in paths and c.kind != REMOVED}
    opened, inherited = [], set[Path]()
    for path, (kind, _) in zip(paths, outputs, strict=True):
        before = {path: stored[path]} if path in stored else _replaced(left, kind)
        inherited |= before.keys()
        seq = min([newest, *(cursor.seq for cursor in before.values())])
        rejected = {n for cursor in before.values() for n in cursor.rejected if n <= seq}
        opened.append((path, Cursor(seq=seq, rejected=sorted(rejected), kind=kind)))
        make_folder(folder)
        opened[-1][1].save(path)
    for path, cursor in left.items():
        if path in inherited:
            path.unlink()
            continue
        if cursor.kind and (cursor.seq < newest or cursor.rejected):
            log.warning("a removed %s output got no event after %d", cursor.kind, cursor.seq)
        cursor.model_copy(update={"kind": REMOVED}).save(path)
    return opened


def _replaced(left: dict[Path, Cursor], kind: str) -> dict[Path, Cursor]:
    """Of files that name no kind, some may be long stale: the furthest on was in use last."""
    unnamed = sorted((cursor.seq, path) for path, cursor in left.items() if not cursor.kind)
    same = {path: cursor for path, cursor in left.items() if cursor.kind == kind}
    return same or {path: left[path] for _, path in unnamed[-1:]}


def _read(path: Path, oldest: int) -> Cursor:
    try:
        stored = _STORED.validate_json(path.read_bytes())
    except ValidationError:
        log.warning(
            "%s is damaged, so its output gets every kept event again: check its disk", path
        )
        return Cursor(seq=oldest)
    return stored if isinstance(stored, Cursor) else Cursor(seq=stored)
