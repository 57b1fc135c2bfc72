import errno
import os
import shutil
import time
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby_edge.transport import backlog as module
from passerby_edge.transport.backlog import Backlog, spool_folder
from passerby_edge.transport.spool import HEADER, MAGIC
from passerby_hub.server.store_owner import RESERVE_BYTES
from passerby_shared.config.settings import Keep
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.features import Signature
from passerby_shared.protocol.messages import Heartbeat, Message, encode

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
    while (batch := backlog.oldest(100_000)).entries:
        assert all(int(entry.message) == entry.number for entry in batch.entries)
        numbers += [entry.number for entry in batch.entries]
        backlog.acknowledge(batch)
    return numbers


def files(data):
    return sorted(spool_folder(data, "front door/1").glob("*.spool"))


STEPS = ["add", "send", "lose the reply", "restart", "snapshot", "restore", "no room", "room"]


@given(st.lists(st.sampled_from(STEPS), max_size=25))
def test_every_message_reaches_a_hub_once_and_in_order(tmp_path_factory, steps):
    data, snapshot = tmp_path_factory.mktemp("data"), tmp_path_factory.mktemp("snapshot")
    backlog, written, taken, cursors = opened(data, spool_megabytes=2), [], [], Counter()

    def send(answered=True):
        batch = backlog.oldest(100_000)
        for entry in batch.entries:
            if entry.number > cursors[batch.spool]:
                cursors[batch.spool] = entry.number
                taken.append((batch.spool, int(entry.message)))
        if answered:
            backlog.acknowledge(batch, cursors[batch.spool])

    with pytest.MonkeyPatch.context() as patch:
        for step in steps:
            if step == "add":
                written += [(backlog.spool, number) for number in fill(backlog, 2, 30_000)]
            elif step in ("send", "lose the reply"):
                send(step == "send")
            elif step in ("no room", "room"):
                patch.setattr(module, "FREE_BYTES", 0 if step == "room" else 1 << 60)
            else:
                while step == "restore" and backlog.pending:  # or the restore would delete them
                    send()
                patch.undo()
                backlog.close()
                if step != "restart":
                    source, target = (data, snapshot) if step == "snapshot" else (snapshot, data)
                    shutil.rmtree(target)
                    shutil.copytree(source, target)
                assert backlog.lost == 0
                backlog = opened(data, spool_megabytes=2)
        while backlog.pending:
            send()
    send()
    assert (taken, backlog.lost) == (written, 0)
    assert [path.read_bytes() for path in files(data)] == [HEADER]
    backlog.close()


@given(st.data())
def test_damage_loses_only_what_it_touches_and_is_counted(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("data")
    backlog = opened(folder)
    written = fill(backlog, 30, 83)  # 100 bytes each
    running = data.draw(st.booleans())
    if not running:
        backlog.close()
    content = bytearray(files(folder)[0].read_bytes())
    before, at = bytes(content), data.draw(st.integers(len(HEADER), len(content) - 1))
    if data.draw(st.booleans()):
        content[at] ^= 1 << data.draw(st.integers(0, 7))
    else:
        content[at : at + 512] = bytes(len(content[at : at + 512]))
    files(folder)[0].write_bytes(content)
    hit = {(n - len(HEADER)) // 100 for n, byte in enumerate(content) if byte != before[n]}
    backlog = backlog if running else opened(folder)
    later = fill(backlog, 1)
    assert drain(backlog) == [n for row, n in enumerate(written) if row not in hit] + later
    assert backlog.lost == len(hit)
    backlog.close()


@pytest.mark.parametrize("at", [0, 5, 9, 50])  # in the checksum, length, number and message
def test_messages_that_were_delivered_from_a_damaged_file_are_not_counted_as_lost(tmp_path, at):
    backlog = opened(tmp_path)
    fill(backlog, 20)
    drain(backlog)
    written = fill(backlog, 3, 83)
    backlog.close()
    content = bytearray(files(tmp_path)[0].read_bytes())
    content[len(HEADER) + at] ^= 1
    files(tmp_path)[0].write_bytes(content)
    backlog = opened(tmp_path)
    assert (drain(backlog), backlog.lost) == (written[1:], 1)


@pytest.mark.parametrize("at", [0, len(MAGIC), len(HEADER) - 1])
def test_a_damaged_header_loses_nothing(tmp_path, at):
    backlog = opened(tmp_path)
    message = Message(camera="c", spool="s", number=1, time=0, body=Heartbeat())
    backlog.append(lambda _: encode(message), False)
    backlog.close()
    content = bytearray(files(tmp_path)[0].read_bytes())
    content[at] ^= 1
    files(tmp_path)[0].write_bytes(content)
    assert len(opened(tmp_path).oldest(1).entries) == 1


def test_a_folder_that_is_put_back_under_a_running_worker_is_noticed(tmp_path, caplog):
    backlog = opened(tmp_path / "data")
    kept, first_id = fill(backlog, 2), backlog.spool
    shutil.copytree(tmp_path / "data", tmp_path / "snapshot")
    fill(backlog, 3)
    shutil.rmtree(tmp_path / "data")
    (tmp_path / "snapshot").rename(tmp_path / "data")
    backlog.oldest(0)
    later = fill(backlog, 2)
    assert (drain(backlog), backlog.lost) == (kept + later, 3)
    assert backlog.spool != first_id and "changed by another program" in caplog.text


def test_a_machine_that_is_rolled_back_with_its_memory_takes_a_new_id(tmp_path):
    backlog = opened(tmp_path)
    first_id = backlog.spool
    backlog.acknowledge(backlog.oldest(1), taken=40)
    assert backlog.spool != first_id and backlog.lost == 0


def test_a_spool_leaves_room_for_a_hub_on_the_same_disk(tmp_path, monkeypatch):
    assert module.FREE_BYTES > RESERVE_BYTES + module.LARGEST_FILE
    backlog = opened(tmp_path)
    monkeypatch.setattr(module, "FREE_BYTES", 2 * shutil.disk_usage(tmp_path).total)
    monkeypatch.setattr(module, "MEMORY_BYTES", 300)
    written = fill(backlog, 5, 83)
    assert [path.read_bytes() for path in files(tmp_path)] == [HEADER]
    assert (drain(backlog), backlog.lost) == (written[2:], 2) and "nearly full" in backlog.trouble


@pytest.mark.parametrize("cut", [1, 30, 10_000])
def test_a_torn_end_is_all_that_is_lost_and_no_number_returns(tmp_path, cut):
    backlog = opened(tmp_path)
    written = fill(backlog, 5)
    size = backlog.oldest(1).entries[0].size
    backlog.close()
    file = files(tmp_path)[0]
    file.write_bytes(file.read_bytes()[:-cut])
    backlog = opened(tmp_path)
    later = fill(backlog, 1)
    assert drain(backlog) == written[: max(5 + -cut // size, 0)] + later
    assert later[0] > written[-1] and backlog.lost == min(-(-cut // size), 5)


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
    backlog.flush_and_expire()
    assert (drain(backlog), backlog.lost) == ([], 3)


def test_a_spool_that_only_looks_old_gets_time_to_be_delivered(tmp_path, monkeypatch):
    backlog = opened(tmp_path)
    fill(backlog, 3)
    backlog.close()
    os.utime(files(tmp_path)[0], (0, 0))
    for grace, lost in (1e9, 0), (-1, 3):
        monkeypatch.setattr(module, "GRACE_SECONDS", grace)
        backlog = opened(tmp_path)
        backlog.flush_and_expire()
        assert backlog.lost == lost
        backlog.close()


def test_a_full_disk_is_named_and_tears_nothing(tmp_path, monkeypatch):
    backlog, write = opened(tmp_path), os.write
    before = fill(backlog, 2)
    with monkeypatch.context() as patch:
        patch.setattr(os, "write", lambda file, content: write(file, content[:5]))
        before += fill(backlog, 1)
    assert backlog.lost == 0 and os.strerror(errno.ENOSPC) in backlog.trouble
    after = fill(backlog, 2)
    assert (drain(backlog), backlog.trouble) == (before + after, "")


def test_features_of_another_embedder_are_never_sent_as_this_ones(tmp_path):
    backlog = opened(tmp_path)
    fill(backlog, 3)
    backlog.close()
    backlog = opened(tmp_path, SIGNATURE.model_copy(update={"embedder": "other"}))
    later = fill(backlog, 1)
    assert (drain(backlog), backlog.lost) == (later, 3)


def test_one_spool_has_one_worker(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "LOCK_SECONDS", 0)
    first = opened(tmp_path)
    with pytest.raises(PasserbyError, match="already runs"):
        opened(tmp_path)
    first.close()


def test_a_newer_spool_is_refused_untouched(tmp_path):
    opened(tmp_path).close()
    [file] = files(tmp_path)
    file.write_bytes(newer := MAGIC + (3).to_bytes(4, "little") + b"more")
    with pytest.raises(PasserbyError, match="upgrade"):
        opened(tmp_path)
    assert [path.read_bytes() for path in files(tmp_path)] == [newer]
