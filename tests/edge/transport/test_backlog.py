import errno
import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby_edge.transport import backlog as module
from passerby_edge.transport.backlog import Backlog, spool_folder
from passerby_edge.transport.spool import HEADER, MAGIC
from passerby_shared.config.settings import Keep
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.features import Signature

SIGNATURE = Signature(embedder="abc", embedding_size=4)


def opened(data, signature=SIGNATURE, **keep):
    return Backlog(data, "front door/1", signature, Keep(**keep))


def fill(backlog, count, size=10):
    first = backlog.next_number
    for _ in range(count):
        backlog.append(lambda number: str(number).encode().ljust(size), False)
    return list(range(first, first + count))


def drain(backlog):
    numbers = []
    while entries := backlog.oldest(100_000):
        assert all(int(entry.message) == entry.number for entry in entries)
        numbers += [entry.number for entry in entries]
        backlog.acknowledge(entries)
    return numbers


def files(data):
    return sorted(spool_folder(data, "front door/1").glob("*.spool"))


@given(st.lists(st.sampled_from(["add", "send", "lose the reply", "restart"]), max_size=25))
def test_every_message_is_offered_in_order_until_acknowledged(tmp_path_factory, steps):
    data = tmp_path_factory.mktemp("data")
    backlog, written, taken = opened(data, spool_megabytes=2), [], [0]
    spool = backlog.spool
    for step in steps:
        if step == "add":
            written += fill(backlog, 2, 30_000)
        elif step == "restart":
            backlog.close()
            backlog = opened(data, spool_megabytes=2)
        else:
            entries = backlog.oldest(100_000)
            taken += [entry.number for entry in entries if entry.number > taken[-1]]
            if step == "send":
                backlog.acknowledge(entries)
    taken += [number for number in drain(backlog) if number > taken[-1]]
    assert (taken[1:], backlog.spool, backlog.lost) == (written, spool, 0)
    assert [path.read_bytes() for path in files(data)] == [HEADER]
    backlog.close()


@pytest.mark.parametrize("cut", [1, 30, 10_000])
def test_a_torn_end_is_all_that_is_lost_and_no_number_returns(tmp_path, cut):
    backlog = opened(tmp_path)
    written = fill(backlog, 5)
    size = backlog.oldest(1)[0].size
    backlog.close()
    [file] = files(tmp_path)
    file.write_bytes(file.read_bytes()[:-cut])
    backlog = opened(tmp_path)
    later = fill(backlog, 1)
    assert drain(backlog) == written[: max(5 + -cut // size, 0)] + later
    assert later[0] > written[-1]


def test_the_bound_forces_out_the_oldest_and_counts_them_aloud(tmp_path, caplog):
    backlog = opened(tmp_path, spool_megabytes=1)
    written = fill(backlog, 1, 20_000)
    in_flight = backlog.oldest(1)
    written += fill(backlog, 99, 20_000)
    backlog.acknowledge(in_flight)
    assert 900_000 < sum(path.stat().st_size for path in files(tmp_path)) <= 1_000_000
    assert drain(backlog) == written[backlog.lost :]
    assert f"({backlog.lost} in all): the spool has reached keep.spool_megabytes" in caplog.text


def test_old_messages_expire(tmp_path):
    backlog = opened(tmp_path, spool_hours=0.05 / 3600)
    fill(backlog, 3)
    time.sleep(0.06)
    backlog.tend()
    assert (drain(backlog), backlog.lost) == ([], 3)


def test_a_spool_that_only_looks_old_gets_time_to_be_delivered(tmp_path, monkeypatch):
    backlog = opened(tmp_path)
    fill(backlog, 3)
    backlog.close()
    os.utime(files(tmp_path)[0], (0, 0))
    for grace, lost in (600, 0), (-1, 3):
        monkeypatch.setattr(module, "GRACE_SECONDS", grace)
        backlog = opened(tmp_path)
        backlog.tend()
        assert backlog.lost == lost
        backlog.close()


def test_a_full_disk_is_named_and_tears_nothing(tmp_path, monkeypatch):
    backlog, write = opened(tmp_path), os.write
    before = fill(backlog, 2)
    with monkeypatch.context() as patch:
        patch.setattr(os, "write", lambda file, content: write(file, content[:5]))
        fill(backlog, 1)
    assert backlog.lost == 1 and os.strerror(errno.ENOSPC) in backlog.trouble
    monkeypatch.setattr(module, "COMPLAINT_SECONDS", 0)
    after = fill(backlog, 2)
    assert (drain(backlog), backlog.trouble) == (before + after, "")


def test_features_of_another_embedder_are_never_sent_as_this_ones(tmp_path):
    backlog = opened(tmp_path)
    fill(backlog, 3)
    backlog.close()
    backlog = opened(tmp_path, SIGNATURE.model_copy(update={"embedder": "other"}))
    later = fill(backlog, 1)
    assert (drain(backlog), backlog.lost) == (later, 3)


def test_one_spool_has_one_worker(tmp_path):
    first = opened(tmp_path)
    with pytest.raises(PasserbyError, match="already runs"):
        opened(tmp_path)
    first.close()


def test_a_newer_spool_is_refused_untouched(tmp_path):
    opened(tmp_path).close()
    [file] = files(tmp_path)
    file.write_bytes(newer := MAGIC + (2).to_bytes(4, "little") + b"more")
    with pytest.raises(PasserbyError, match="upgrade"):
        opened(tmp_path)
    assert [path.read_bytes() for path in files(tmp_path)] == [newer]
