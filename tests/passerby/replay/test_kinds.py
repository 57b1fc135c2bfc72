"""Ordinary input gives the same people in the same places as clean input."""

import os
from dataclasses import replace

import numpy as np
import pytest

import passerby
from tests.fixtures.videos import H264, KINDS, Kind

# tests/edge/test_recording.py checks the frames of every kind. These take other paths from there.
ALIKE = (
    "avi-h264 ps-mpeg2 raw-h264 mjpeg 10-bit full-range greyscale turned-90 odd-size clock-jumps"
)


@pytest.fixture(scope="module")
def reference(short, tracks, tmp_path_factory):
    rows = tracks(passerby.replay(short, tmp_path_factory.mktemp("reference") / "out"))
    assert set(rows[:, 1]) == {1, 2}
    return rows


@pytest.fixture
def replayed(short, convert, tmp_path):
    return lambda kind: passerby.replay(
        convert(short, kind, tmp_path / "in/cam"), tmp_path / "out", fps=24
    )


@pytest.mark.parametrize("name", [*ALIKE.split(), "frames-jpeg"])
def test_a_kind_gives_the_same_tracks(name, replayed, reference, tracks, agreement):
    assert agreement(tracks(replayed(KINDS[name])), reference) > 0.9


@pytest.mark.parametrize(
    ("filters", "back"),
    [
        ("scale=iw/2:ih,setsar=2", lambda rows: rows * (1, 1, 2, 1, 2, 1)),
        ("pad=1600:270:1120:0", lambda rows: rows - (0, 0, 1120, 0, 0, 0)),
        ("pad=480:900:0:400", lambda rows: rows - (0, 0, 0, 400, 0, 0)),
        ("scale=1920:1080", lambda rows: rows / (1, 1, 4, 4, 4, 4)),
    ],
    ids=["narrow pixels", "panoramic", "upright", "large"],
)
def test_boxes_are_in_the_sources_pixels(filters, back, replayed, reference, tracks, agreement):
    found = tracks(replayed(Kind(".mp4", f"-preset ultrafast -crf 18 -vf {filters}")))
    assert agreement(back(found), reference) > 0.85


def test_combed_fields_give_the_same_tracks(replayed, reference, tracks, agreement):
    found = tracks(
        replayed(Kind(".ts", f"{H264} -vf fps=48,pad=480:272,interlace -flags +ildct+ilme"))
    )
    assert agreement(found, reference) > 0.9


def test_a_variable_rate_numbers_the_frames_that_exist(replayed, reference, tracks, agreement):
    kept = np.array([n for n in range(216) if n < 72 or n % 2])
    dropping = "-vf select=lt(n\\\\,72)+mod(n\\\\,2) -vsync passthrough"
    found = tracks(replayed(replace(KINDS["mkv"], options=f"{H264} {dropping}")))
    found[:, 0] = kept[found[:, 0].astype(int) - 1] + 1
    assert agreement(found, reference[np.isin(reference[:, 0] - 1, kept)]) > 0.9


def test_a_change_of_size_within_a_file_is_followed(
    short, ffmpeg, reference, tracks, agreement, tmp_path
):
    first = ffmpeg(short, f"{H264} -frames:v 72", tmp_path / "a.h264")
    second = ffmpeg(
        short, f"{H264} -vf trim=3,setpts=PTS-STARTPTS,scale=960:540", tmp_path / "b.h264"
    )
    (tmp_path / "cam.h264").write_bytes(first.read_bytes() + second.read_bytes())
    found = tracks(passerby.replay(tmp_path / "cam.h264", tmp_path / "out"))
    found[found[:, 0] > 72, 2:] /= 2
    assert agreement(found, reference) > 0.85


def test_what_a_power_cut_left_is_used_and_the_rest_is_named(
    short, convert, reference, tracks, agreement, tmp_path
):
    path = convert(short, KINDS["mkv"], tmp_path / "cam")
    os.truncate(path, path.stat().st_size * 6 // 10)
    replay = passerby.replay(path, tmp_path / "out")
    found = tracks(replay)
    assert 100 < found[-1, 0] < 160
    assert agreement(found, reference[reference[:, 0] <= found[-1, 0]]) > 0.9
    [note] = replay.notes
    assert "cam.mkv: cut off at 0:00:0" in note
    assert note in replay.report.read_text()
