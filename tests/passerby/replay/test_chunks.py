"""A long file is watched in chunks, and comes out as if it had been watched in one go."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

import passerby
from passerby.replay import parts
from passerby.replay.progress import Progress
from passerby.replay.watched import POSITION_COLUMNS, POSITIONS, Watched, common_problems
from tests.fixtures.videos import H264, answers


class Stages(Progress):
    def __init__(self):
        self.names, self.left = [], 0.0

    def begin(self, stage, seconds, done=0.0):
        assert stage != "Matching" or self.left == pytest.approx(0, abs=0.1)
        self.names.append(stage)
        self.left = seconds - done

    def advance(self, seconds):
        self.left -= seconds


@pytest.fixture
def cut(monkeypatch):
    """Replays in chunks of about 7 s, so that most people in the demo's hall cross a seam."""

    def replay(footage, out, **options):
        with monkeypatch.context() as patch:
            patch.setattr(parts, "LONG_SECONDS", 10)
            patch.setattr(parts, "CHUNK_SECONDS", 7)
            return passerby.replay(footage, out, progress=(stages := Stages()), **options), stages

    return replay


def track_count(replay):
    with closing(sqlite3.connect(replay.out / "hub.db")) as db:
        return db.execute("SELECT count(*) FROM tracks").fetchone()[0]


@pytest.fixture(scope="module")
def hall(demo_footage):
    return demo_footage / "hall.mp4"


@pytest.fixture(scope="module")
def whole(hall, tmp_path_factory):
    return passerby.replay(hall, tmp_path_factory.mktemp("whole") / "out")


def test_tracks_go_on_across_seams_on_any_number_of_cores(
    cut, hall, whole, tracks, agreement, tmp_path
):
    (one, stages), (two, _) = (cut(hall, tmp_path / str(n), workers=n) for n in (1, 2))
    assert stages.names == ["Watching", "Matching"]
    assert answers(one.out) == answers(two.out)
    assert track_count(one) == track_count(whole) > 2
    assert agreement(tracks(one, "hall"), tracks(whole, "hall")) > 0.97
    assert (one.seconds, one.notes) == (pytest.approx(whole.seconds), ())


def test_numbered_files_that_follow_each_other_are_cut_too(
    cut, hall, whole, ffmpeg, tracks, tmp_path
):
    ffmpeg(hall, "-c copy -f segment -segment_time 6", tmp_path / "in/hall/%d.ts")
    replay, stages = cut(tmp_path / "in", tmp_path / "out", layout="parts", workers=1)
    assert stages.names == ["Watching", "Matching"]
    assert abs(track_count(replay) - track_count(whole)) <= 1  # four would be cut in two
    found, expected = (np.unique(tracks(each, "hall")[:, 0]) for each in (replay, whole))
    assert len(np.setxor1d(found, expected)) < 15


def test_a_file_whose_clock_jumps_is_watched_again_in_one_piece(cut, hall, ffmpeg, tmp_path):
    jump = "-vf scale=160:90,setpts=PTS+gte(T\\\\,3)*15/TB -vsync passthrough"
    path = ffmpeg(hall, f"{jump} {H264}", tmp_path / "cam.ts", "-t 20")
    replay, stages = cut(path, tmp_path / "out", workers=1)
    assert "in one piece" in stages.names[1]
    assert replay.seconds == pytest.approx(20, abs=0.2)
    assert "clock jumps" in replay.notes[0]


def test_a_cameras_problem_is_named_once(cut, hall, ffmpeg, tmp_path):
    path = ffmpeg(hall, f"-vf fps=1 {H264}", tmp_path / "cam.mp4")
    [note] = cut(path, tmp_path / "out", workers=1)[0].notes
    assert note.startswith("cam: Frames come about once a second")


def test_an_empty_stretch_does_not_give_its_problem_to_a_camera_that_finds_people(tmp_path):
    pieces = [Watched(tmp_path / "night", problems=["Nobody"]), Watched(tmp_path / "day")]
    for piece, rows in zip(pieces, (0, 1), strict=True):
        piece.folder.mkdir()
        np.zeros((rows, POSITION_COLUMNS)).tofile(piece.folder / POSITIONS)
    assert common_problems(pieces) == []
    assert common_problems(pieces[:1]) == ["Nobody"]
