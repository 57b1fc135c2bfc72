import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby_edge.video.file import open_recording
from passerby_edge.video.skipping import spare
from tests.fixtures.videos import H264, H265, KINDS, Kind

CLOSED_H265 = f"{H265}:keyint=25:open-gop=0:bframes=0"
SPARED = {
    "mp4-no-b-frames": KINDS["mp4-no-b-frames"],
    "ts-no-b-frames": Kind(".ts", f"{H264} -bf 0"),
    "h265-closed": Kind(".mp4", CLOSED_H265),
    "ts-h265-closed": Kind(".ts", CLOSED_H265),
    **{name: KINDS[name] for name in ("mjpeg", "frames-jpeg")},
}
LEANING = {
    "h265-open": Kind(".mp4", f"{H265}:keyint=25"),
    "refreshed": Kind(".mp4", f"{H264}:intra-refresh=1 -bf 0"),
}


def looks(path, interval, told):
    """The time and pixels of a frame every `interval`; the frames decoded; all frames' times."""
    recording, taken, decoded = open_recording(path, 1000.0), [], 0

    def wanted():
        return taken[-1][0] + interval if taken else 0

    for frame in recording.frames(wanted=wanted if told else lambda: 0):
        decoded += 1
        if frame.time >= wanted():
            taken.append((frame.time, frame.colour(1).tobytes()))
    return taken, decoded, (list(recording.times), recording.faults())


@pytest.mark.parametrize("name", KINDS | SPARED | LEANING)
def test_sparing_changes_no_wanted_picture_and_no_time(name, counting, convert, tmp_path):
    path = convert(counting, (KINDS | SPARED | LEANING)[name], tmp_path / "cam")
    for interval in (0.15, 0.43, 0.7):
        plain, spared = (looks(path, interval, told) for told in (False, True))
        assert len(plain[0]) >= 5
        assert spared[0] == plain[0] and spared[2] == plain[2]
    assert spared[1] < 0.9 * plain[1] or name not in SPARED


def packet(*types, key=False):
    made = av.Packet(b"".join(b"\0\0\0\1" + bytes([kind, 0x88, 7]) for kind in types))
    made.is_keyframe = key
    return made


@pytest.mark.parametrize(
    ("between", "key", "decoded"),
    [((1,), (7, 8, 5), False), ((8, 1), (5,), True), ((1,), (6, 1), True)],
)
def test_only_an_idr_picture_spares_those_before_it_and_never_a_parameter_set(
    between, key, decoded
):
    packets = packet(5, key=True), packet(*between), packet(*key, key=True)
    timed = [(each, at / 25, None) for at, each in enumerate(packets)]
    needed = [need for _, need, _ in spare(timed, av.Codec("h264"), lambda: 0.5)]
    assert needed == [True, decoded, True]


@given(st.lists(st.booleans(), max_size=60), st.floats(0, 3), st.integers(0, 20))
def test_every_packet_comes_once_in_order_and_few_are_held_back(keys, wanted, most):
    read, came = [], []

    def source():
        for number, key in enumerate([True, *keys]):
            read.append(number)
            yield packet(5 if key else 1, key=key), number / 25, number

    for _, needed, number in spare(source(), av.Codec("h264"), lambda: wanted, lambda: most):
        assert read[-1] - number <= most
        assert needed or number / 25 < wanted
        came.append(number)
    assert np.array_equal(came, read)
