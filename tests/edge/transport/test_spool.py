from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby_edge.transport.spool import (
    FORMAT_VERSION,
    HEADER,
    MAGIC,
    SpoolWriter,
    TornSpool,
    read_entries,
    read_spool,
)
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.messages import Heartbeat, Sighting

SAMPLES = Path(__file__).parents[2] / "samples"


@pytest.fixture(scope="module")
def spool(tmp_path_factory):
    """A path to scribble on, a whole file's bytes, and its entries."""
    path = tmp_path_factory.mktemp("spool") / "door.spool"
    with SpoolWriter(path, "door", "id") as writer:
        for second in range(4):
            writer.add(second, Heartbeat())
    assert [(m.number, m.time) for m in read_spool(path)] == [(n + 1, n) for n in range(4)]
    assert path.stat().st_mode & 0o077 == 0
    return path, path.read_bytes(), list(read_entries(path))


def salvage(path):
    entries = []
    try:
        for entry in read_entries(path):
            entries.append(entry)
    except TornSpool:
        return entries, True
    return entries, False


def test_a_cut_anywhere_loses_only_what_it_touches(spool):
    path, content, entries = spool
    for length in range(len(HEADER), len(content)):
        path.write_bytes(content[:length])
        whole, torn_bytes = divmod(length - len(HEADER), entries[0].size)
        assert salvage(path) == (entries[:whole], bool(torn_bytes))


@given(st.data())
def test_damage_is_never_read_as_a_message(spool, data):
    path, content, entries = spool
    at = data.draw(st.integers(len(HEADER), len(content)))
    junk = data.draw(st.binary(min_size=1) | st.sampled_from([bytes(4096), b"\xff" * 64]))
    damaged = content[:at] + junk + content[at + len(junk) :]
    path.write_bytes(damaged)
    read, torn = salvage(path)
    assert read == entries[: len(read)]
    assert len(read) >= (at - len(HEADER)) // entries[0].size
    assert torn == (damaged != content)


def test_a_newer_format_is_refused(tmp_path):
    path = tmp_path / "new.spool"
    path.write_bytes(MAGIC + (3).to_bytes(4, "little"))
    with pytest.raises(PasserbyError, match=r"format 3.*upgrade"):
        list(read_spool(path))


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_format_opens_whole(version):
    messages = list(read_spool(SAMPLES / f"format-{version}.spool"))
    assert {message.version for message in messages} == {version}
    assert [message.number for message in messages] == list(range(1, len(messages) + 1))
    assert Counter(message.body.kind for message in messages) == {
        "hello": 1,
        "heartbeat": 1,
        "sighting": 2,
        "boxes": 2,
        "end": 1,
    }
    assert all(
        m.body.thumbnail[:2] == b"\xff\xd8" for m in messages if isinstance(m.body, Sighting)
    )
