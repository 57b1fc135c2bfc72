import os
import re
import struct

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby_edge.video import file
from passerby_edge.video.file import open_recording
from passerby_edge.video.recording import Unreadable
from passerby_edge.video.timestamps import Clock, Reorderer
from passerby_shared.errors import PasserbyError
from tests.fixtures.videos import H264, H265, KINDS, TONE, Kind

STEP = 1 / 25
SOUGHT = ("mp4", "mkv", "flv", "avi", "ts", "ps", "raw-h265", "late", "clock-wraps", "frames-png")


def index_shown(image):
    bars = image[24, 12::24]
    return int((bars.reshape(8, -1).mean(1) > 127) @ (1 << np.arange(8)))


def read(path, every=False, **settings):
    """The recording, and the (index shown, frame number from 0, time) of each decoded frame."""
    recording = open_recording(path, 1000.0, **settings)
    seen = [
        (index_shown(frame.colour(1)), len(recording.times) - 1, frame.time - 1000)
        for frame in recording.frames(every)
    ]
    return recording, np.array(seen)


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_gives_the_right_picture_at_the_right_time(name, counting, convert, tmp_path):
    path = convert(counting, KINDS[name], tmp_path / "cam")
    recording = open_recording(path, 1000.0)
    header, decoded = recording.header(), 0
    if "clock" not in name:
        assert header.rate == pytest.approx(25, abs=0.1)
        assert header.seconds is None if "raw" in name else abs(header.seconds - 4) < 0.2
    for frame in recording.frames():
        index, decoded = len(recording.times) - 1, decoded + 1
        assert frame.size == pytest.approx((192, 96), abs=1)
        assert index_shown(frame.colour(1)) == index_shown(frame.grey(1)) == index
        assert frame.time == pytest.approx(1000 + index * STEP, abs=1e-3)
        if not KINDS[name].grey:
            assert frame.colour(1)[72, 48] == pytest.approx((30, 120, 220), abs=6)
    assert decoded >= 25
    assert recording.times == pytest.approx(np.arange(100) * STEP, abs=1e-3)
    assert len(recording.faults()) == (name in ("clock-jumps", "clock-leaps"))


def test_unreferenced_frames_go_undecoded_unless_all_are_asked_for(counting, convert, tmp_path):
    path = convert(counting, KINDS["mp4"], tmp_path / "cam")
    assert len(read(path)[1]) < 60
    assert read(path, every=True)[1][:, 0].tolist() == list(range(100))


@pytest.mark.parametrize(
    ("kind", "containers"),
    [("mp4", "mkv ts avi h264"), ("h265", "hevc"), ("ps-mpeg2", "mkv m2v")],
)
def test_one_stream_gives_the_same_frames_in_any_container(
    kind, containers, counting, convert, ffmpeg, tmp_path
):
    first = convert(counting, KINDS[kind], tmp_path / "first")
    for suffix in containers.split():
        copy = ffmpeg(first, "-c copy", tmp_path / f"cam.{suffix}", "-fflags +genpts")
        assert read(copy)[1] == pytest.approx(read(first)[1], abs=1e-3)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_a_variable_frame_rate_keeps_each_frames_own_time(suffix, counting, ffmpeg, tmp_path):
    dropping = "-vf select=lt(n\\\\,30)+gt(n\\\\,70)*not(mod(n\\\\,3)) -vsync passthrough"
    recording, seen = read(ffmpeg(counting, f"{TONE} {H264} {dropping}", tmp_path / f"cam{suffix}"))
    assert seen[:, 2] == pytest.approx(seen[:, 0] * STEP, abs=1e-3)
    assert len(recording.times) == 40
    assert recording.faults() == []


def test_a_clock_that_goes_back_is_carried_on(counting, ffmpeg, tmp_path):
    once = ffmpeg(counting, H264, tmp_path / "once.ts").read_bytes()
    (tmp_path / "twice.ts").write_bytes(once * 2)
    recording, seen = read(tmp_path / "twice.ts")
    assert recording.times == pytest.approx(np.arange(200) * STEP, abs=1e-3)
    assert (seen[:, 0] == seen[:, 1] % 100).all()
    assert "jumps" in recording.faults()[-1]


def test_a_recorders_pause_is_time_that_passed(counting, ffmpeg, tmp_path):
    pause = "-bf 0 -vf setpts=PTS+gte(N\\\\,50)*500/TB -vsync passthrough"
    recording, _ = read(ffmpeg(counting, f"{H264} {pause}", tmp_path / "cam.ts"), pauses=True)
    assert recording.times[50] == pytest.approx(502)


def test_a_cut_made_by_copying_starts_where_players_start(counting, ffmpeg, tmp_path):
    whole = ffmpeg(counting, H264, tmp_path / "whole.mp4")
    recording, seen = read(ffmpeg(whole, "-c copy", tmp_path / "cut.mp4", "-ss 1.44"))
    assert (seen[:, 0] == seen[:, 1] + 36).all()
    assert recording.times == pytest.approx(np.arange(64) * STEP, abs=1e-3)
    assert recording.faults() == []


@pytest.mark.parametrize("name", ["raw-h264", "frames-png", "mp4", "ts"])
def test_a_given_rate_overrules_the_stated_one(name, counting, convert, tmp_path):
    path = convert(counting, KINDS[name], tmp_path / name)
    for rate in (10, 0.05):
        recording, seen = read(path, every=True, rate=rate)
        assert seen[:, 2] == pytest.approx(np.arange(100) / rate, abs=1e-3)
        assert recording.faults() == []
        assert recording.header().seconds in (None, pytest.approx(100 / rate, rel=0.03))


def test_a_title_in_another_encoding_does_no_harm(counting, ffmpeg, tmp_path):
    path = ffmpeg(counting, f"{H264} -metadata title=caf\udce9", tmp_path / "cam.mkv")
    assert open_recording(path).header().title == "caf\ufffd"


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize(
    ("tag", "suffix", "options"),
    [(b"HXVS", ".264", f"{H264} -bf 0 -f h264"), (b"HXVT", ".265", f"{H265}:bframes=0 -f hevc")],
)
def test_a_cheap_cameras_card_is_read_at_its_own_pace(
    tag, suffix, options, indexed, counting, ffmpeg, tmp_path
):
    """Each NAL unit has a header with a time in milliseconds, and sound lies between them."""
    path = ffmpeg(counting, options, tmp_path / f"A231130_171422_171430{suffix}")
    content = tag + struct.pack("<III", 192, 96, 0)
    with av.open(str(path)) as raw:
        for index, packet in enumerate(packet for packet in raw.demux() if packet.size):
            time, kind = 5_000_000 + 80 * index, 1 if packet.is_keyframe else 2
            for unit in re.split(b"\0?\0\0\1", bytes(packet))[1:]:
                content += struct.pack("<4sIII", b"HXVF", len(unit) + 4, time, kind)
                content += b"\0\0\0\1" + unit
            content += struct.pack("<4sIII644x", b"HXAF", 644, time, 0)
    if indexed:
        content += struct.pack("<4s5I199992x", b"HXFI", 200_000, 8000, 0, 16, 0)
    path.write_bytes(content)
    recording, seen = read(path, every=True)
    assert seen[:, 0].tolist() == list(range(100))
    assert seen[:, 2] == pytest.approx(np.arange(100) * 0.08, abs=1e-3)
    assert recording.faults() == []
    assert recording.header().seconds == (8 if indexed else None)


@pytest.mark.parametrize("seek", [True, False])
@pytest.mark.parametrize("name", [name for name in KINDS if name.startswith(SOUGHT)])
def test_reading_from_a_moment_gives_the_same_frames(
    name, seek, counting, convert, tmp_path, monkeypatch
):
    monkeypatch.setattr(file, "SEEK_SECONDS", 1)
    recording = open_recording(convert(counting, KINDS[name], tmp_path / "cam"), 1000.0)
    frames = recording.frames(every=True, since=1002.5, until=1003.1, seek=seek)
    seen = np.array([(index_shown(frame.grey(1)), frame.time - 1000) for frame in frames])
    assert seen[:, 0].tolist() == list(range(63, 78))
    assert seen[:, 1] == pytest.approx(seen[:, 0] * STEP, abs=1e-3)
    assert recording.faults() == []
    if seek and name in ("mp4", "mkv", "flv", "frames-png"):
        assert recording.times[0] > 1.5


def test_a_raw_stream_runs_at_the_rate_that_it_states(counting, ffmpeg, tmp_path):
    recording, _ = read(ffmpeg(counting, H264, tmp_path / "cam.h264", "-r 10"))
    assert recording.times[-1] == pytest.approx(9.9)
    assert recording.header().rate == 10


BREAKABLE = {name: KINDS[name] for name in ("mp4-fragmented", "mkv", "ts", "ps-named-mp4", "mjpeg")}
BREAKABLE["mp4"] = Kind(".mp4", f"{H264} -movflags +faststart")


@pytest.mark.parametrize("name", BREAKABLE)
def test_a_recording_that_is_cut_off_is_used_as_far_as_it_goes(name, counting, convert, tmp_path):
    path = convert(counting, BREAKABLE[name], tmp_path / "cam")
    os.truncate(path, path.stat().st_size * 6 // 10)
    recording, seen = read(path)
    assert 45 < len(recording.times) < 70
    assert (seen[:-2, 0] == seen[:-2, 1]).all()
    assert "0:00:02" in " ".join(recording.faults())


@pytest.mark.parametrize("filling", ["zeros", "noise"])
@pytest.mark.parametrize("name", BREAKABLE)
def test_frames_after_damage_keep_their_times_and_numbers(
    name, filling, counting, convert, tmp_path
):
    path = convert(counting, BREAKABLE[name], tmp_path / "cam")
    content = bytearray(path.read_bytes())
    at, size = len(content) * 30 // 100, len(content) * 15 // 100
    content[at : at + size] = (
        bytes(size) if filling == "zeros" else np.random.default_rng(1).bytes(size)
    )
    path.write_bytes(content)
    recording, seen = read(path)
    sound = seen[(seen[:, 2] < 0.9) | (seen[:, 2] >= 3)]
    assert sound[-1, 0] > 95
    assert (sound[:, 0] == sound[:, 1]).all()
    assert sound[:, 2] == pytest.approx(sound[:, 0] * STEP, abs=1e-3)
    assert recording.faults()[0].startswith("damaged at 0:00:0")


def test_a_stream_that_begins_between_key_frames_keeps_its_clock(counting, ffmpeg, tmp_path):
    content = ffmpeg(counting, f"{H264} -bf 0", tmp_path / "whole.ts").read_bytes()
    (tmp_path / "cam.ts").write_bytes(content[len(content) // 10 // 188 * 188 :])
    recording, seen = read(tmp_path / "cam.ts")
    assert seen[0, :2].tolist() == [25, 0]
    assert 0.3 < seen[0, 2] < 1
    assert recording.faults() == ["damaged at 0:00:00"]


def test_a_broken_picture_in_a_folder_is_passed_over(counting, convert, tmp_path):
    folder = convert(counting, KINDS["frames-png"], tmp_path / "cam")
    (folder / "00050.png").write_bytes(b"")
    for stray in ("Thumbs.db", "._00001.png", "plan.png"):
        (folder / stray).write_bytes(b"stray")
    recording, seen = read(folder, every=True)
    assert seen[:, 0].tolist() == seen[:, 1].tolist() == [*range(50), *range(51, 100)]
    assert recording.faults() == ["damaged at 0:00:02"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"Notes on the cameras.\n" * 500, "not a video"),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nreal.ts\n#EXT-X-ENDLIST\n", "not a video"),
        (b"ffconcat version 1.0\nfile real.ts\n", "not a video"),
    ],
    ids=["empty", "text", "playlist", "list"],
)
def test_what_is_no_video_is_refused_by_cause(content, cause, counting, ffmpeg, tmp_path):
    ffmpeg(counting, H264, tmp_path / "real.ts")
    for name in ("cam.mp4", "cam.m3u8", "cam.txt"):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(Unreadable, match=cause):
            open_recording(tmp_path / name).header()


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(PasserbyError, match=r"cam\.mp4: there is no such file"):
        open_recording(tmp_path / "cam.mp4")


def test_an_mp4_without_its_index_says_so(counting, convert, tmp_path):
    path = convert(counting, KINDS["mp4"], tmp_path / "cam")
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(Unreadable, match="index is missing"):
        open_recording(path).header()


def test_sound_alone_is_refused(ffmpeg, tmp_path):
    with pytest.raises(Unreadable, match="holds no video"):
        open_recording(ffmpeg("sine=d=1", "", tmp_path / "cam.mp4", "-f lavfi")).header()


@pytest.mark.parametrize("side", [7000, 16000])
def test_frames_past_the_limit_are_refused_from_the_header(side, counting, convert, tmp_path):
    path = convert(counting, KINDS["mjpeg"], tmp_path / "cam")
    content = path.read_bytes()
    for form, size in ((">HH", (96, 192)), ("<II", (192, 96))):  # in each JPEG, and in the AVI
        content = content.replace(struct.pack(form, *size), struct.pack(form, side, side))
    path.write_bytes(content)
    with pytest.raises(Unreadable, match="over 40 megapixels"):
        open_recording(path).header()


@pytest.fixture(scope="module")
def samples(counting, convert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    names = ("mp4", "mkv", "ts", "avi-h264", "ps-h264", "raw-h265")
    return [convert(counting, KINDS[name], folder / name) for name in names]


@given(st.integers(0, 5), st.integers(0, 2**32), st.integers(1, 300))
def test_scrambled_bytes_give_rising_times_or_a_refusal(samples, which, seed, count):
    content, random = np.fromfile(samples[which], np.uint8), np.random.default_rng(seed)
    content[random.integers(len(content), size=count)] = random.integers(256, size=count)
    path = samples[which].with_stem("scrambled")
    content.tofile(path)
    recording = open_recording(path)
    try:
        times = [frame.time for frame in recording.frames()]
    except Unreadable:
        return
    assert (np.diff(recording.times) > 0).all()
    assert set(times) <= set(recording.times)


@given(st.lists(st.tuples(*[st.none() | st.floats(-1e9, 1e9)] * 2, *[st.booleans()] * 2)))
def test_any_timestamps_become_one_rising_time_for_each_frame(packets):
    order, clock, stamps = Reorderer(STEP), Clock(STEP, resets=True, pauses=False), []
    for pts, dts, key, shown in packets:
        stamp = order.add(pts, dts, key)
        stamps += order.shown(stamp) if shown else order.abandoned(flush=False)
    times = [clock.tick(stamp) for stamp in stamps + order.abandoned(flush=True)]
    assert len(times) == len(packets)
    assert (np.diff(times) > 0).all()
