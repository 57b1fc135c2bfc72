import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby_edge.video.file import open_recording
from passerby_edge.video.idle import Timed
from passerby_edge.video.nal import NalReader
from passerby_edge.video.skipping import DEFERRED_DEBT, Skipper
from tests.fixtures.cameras import sampling
from tests.fixtures.videos import H264, H265, KINDS, Kind

CLOSED_H265 = f"{H265}:keyint=25:open-gop=0:bframes=0"
SKIPPED = {
    "mp4-no-b-frames": KINDS["mp4-no-b-frames"],
    "ts-no-b-frames": Kind(".ts", f"{H264} -bf 0"),
    "h265-closed": Kind(".mp4", CLOSED_H265),
    "ts-h265-closed": Kind(".ts", CLOSED_H265),
    **{name: KINDS[name] for name in ("mjpeg", "frames-jpeg")},
}
OPEN_GROUPS = {
    "h265-open": Kind(".mp4", f"{H265}:keyint=25"),
    "refreshed": Kind(".mp4", f"{H264}:intra-refresh=1 -bf 0"),
}


def samples(path, interval, told):
    """The time and pixels of a frame every `interval`; the frames decoded; all frames' times."""
    recording, taken, decoded = open_recording(path, 1000.0), [], 0

    def wanted():
        return taken[-1][0] + interval if taken else 0

    for frame in recording.frames(skipper=Skipper(sampling(wanted) if told else None)):
        decoded += 1
        if frame.time >= wanted():
            taken.append((frame.time, frame.colour(1).tobytes()))
    return taken, decoded, (list(recording.times), recording.faults())


@pytest.mark.parametrize("name", KINDS | SKIPPED | OPEN_GROUPS)
def test_skipping_changes_no_wanted_picture_and_no_time(name, counting, convert, tmp_path):
    path = convert(counting, (KINDS | SKIPPED | OPEN_GROUPS)[name], tmp_path / "cam")
    for interval in (0.15, 0.43, 0.7):
        plain, skipped = (samples(path, interval, told) for told in (False, True))
        assert len(plain[0]) >= 5
        assert skipped[0] == plain[0] and skipped[2] == plain[2]
    assert skipped[1] < 0.9 * plain[1] or name not in SKIPPED


@pytest.mark.parametrize("suffix", [".mp4", ".h264"])
def test_long_runs_of_b_frames_leave_no_long_gap(suffix, counting, ffmpeg, tmp_path):
    options = f"{H264}:bframes=16 -g 100"
    path = ffmpeg(counting, options, tmp_path / f"cam{suffix}", "-r 15")
    times = [frame.time for frame in open_recording(path).frames()]
    assert np.diff(times).max() < 0.27 and len(times) < 45


@pytest.mark.parametrize("name", ["mp4", "ts", "h265", "raw-h265"])
def test_unreferenced_frames_are_those_that_ffmpeg_skips(name, counting, convert, tmp_path):
    with av.open(str(convert(counting, KINDS[name], tmp_path / "cam"))) as file:
        context = file.streams.video[0].codec_context
        context.skip_frame, nal = "NONREF", NalReader(context.name, context.extradata)
        packets = list(file.demux())
        decoded = sum(len(context.decode(packet)) for packet in packets)
    assert sum(map(nal.is_unreferenced, packets[:-1])) == 100 - decoded > 30


def packet(*types, key=False):
    made = av.Packet(b"".join(b"\0\0\0\1" + bytes([0x60 | kind, 0x88, 7]) for kind in types))
    made.is_keyframe = key
    return made


def select(packets, wanted, most=16):
    context, skipper = av.CodecContext.create("h264", "r"), Skipper(sampling(lambda: wanted))
    return skipper.select(packets, context, lambda: 25, lambda: DEFERRED_DEBT / most)


@pytest.mark.parametrize(
    ("between", "key", "dropped"),
    [((1,), (7, 8, 5), True), ((1,), (5,), True), ((8, 1), (5,), False), ((1,), (6, 1), False)],
)
def test_packets_are_dropped_only_before_an_idr_picture_and_no_parameter_set_is_lost(
    between, key, dropped
):
    packets = packet(5, key=True), packet(*between), packet(*key, key=True)
    timed = [Timed(each, at / 25) for at, each in enumerate(packets)]
    assert [each.dropped for each in select(timed, 0.5)] == [False, dropped, False]


@given(st.lists(st.booleans(), max_size=60), st.floats(0, 3), st.integers(1, 20))
def test_every_packet_comes_once_in_order_and_few_are_held_back(keys, wanted, most):
    read, came = [], []

    def source():
        for number, key in enumerate([True, *keys]):
            read.append(number)
            yield Timed(packet(5 if key else 1, key=key), number / 25, number)

    for _, time, number, dropped in select(source(), wanted, most):
        assert read[-1] - number <= most
        assert time < wanted or not dropped
        came.append(number)
    assert came == read
