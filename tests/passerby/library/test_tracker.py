import signal
import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passerby import PasserbyError, Tracker, fold
from passerby.library import local_hub
from passerby_hub import hub
from tests.fixtures.scenes import TALL, WIDE, picture
from tests.fixtures.stills import drawn_crop

FRAME, CROP, BOX = picture({}), drawn_crop(1, 0, 0), [[10, 10, 58, 130]]
PERSONS = (1, 124, 125, 126)  # whose drawn clothes differ most
# They pass the door together, and then the hall in another order: (camera, person, start).
PASSAGES = [("door", person, start) for start, person in enumerate(PERSONS)]
PASSAGES += [("hall", person, start) for start, person in enumerate(PERSONS[::-1], 15)]


def add(tracker, camera, person, start):
    crops = [drawn_crop(person, 0, start + shot) for shot in range(2)]
    return tracker.add_track(camera, crops, start, start + 4)


def partition(passages, **options):
    """The sets of passages that were given one person."""
    tracker = Tracker(**options)
    tracks = {add(tracker, *passage): passage for passage in passages}
    result = tracker.finish()
    assert fold(result.events) == result.person_of
    assert result.person_of.keys() == tracks.keys()
    for event in result.events:
        assert event.camera == tracks[event.track][0]
    return {
        frozenset(tracks[t] for v in visits for t in v.tracks)
        for visits in result.journeys.values()
    }


def walk(tracker, camera, persons, start, seconds=3, give=lambda boxes: {"boxes": boxes}):
    """Walks people across a room, side by side. Returns each frame's answer."""
    answers, buffer = [], np.empty_like(FRAME)
    for step in range(seconds * 10):
        places = {person: (20 + 110 * n + 3 * step, 60) for n, person in enumerate(persons)}
        boxes = np.array([(x, y, x + WIDE, y + TALL) for x, y in places.values()], float)
        buffer[:] = picture(places, seed=len(camera))
        answers.append(tracker.update(camera, buffer, start + step / 10, **give(boxes)))
        buffer[:] = 0
    return answers


@pytest.fixture(scope="module")
def in_order():
    return partition(PASSAGES)


def test_finished_tracks_are_linked_across_cameras(in_order):
    assert in_order == {frozenset(p for p in PASSAGES if p[1] == person) for person in PERSONS}


@settings(max_examples=3)
@given(st.permutations(PASSAGES))
def test_the_order_of_finished_tracks_changes_nothing(in_order, passages):
    assert partition(passages) == in_order


def test_tracks_that_wait_on_disk_match_as_those_in_memory(in_order, monkeypatch):
    monkeypatch.setattr(local_hub, "QUEUE_MEMORY", 1)
    assert partition(PASSAGES[::-1]) == in_order


def test_events_come_once_each_as_tracks_are_added():
    tracker, events = Tracker(), []
    for passage in PASSAGES:
        track = add(tracker, *passage)
        events += tracker.events()
        assert track in fold(events)
    assert "match" in {event.type for event in events}
    result = tracker.finish()
    assert (*events, *tracker.events()) == result.events


def test_many_copies_of_a_crop_weigh_as_one():
    def probabilities(copies):
        tracker = Tracker(least_probability=0.5)
        for camera, person, start in PASSAGES:
            tracker.add_track(camera, [drawn_crop(person, 0, start)] * copies, start, start + 4)
        return [match.probability for match in tracker.finish().matches]

    assert probabilities(50) == pytest.approx(probabilities(1), abs=1e-3) != []


def test_two_people_side_by_side_in_one_camera_are_never_one():
    with Tracker(least_probability=0.5) as tracker:
        tracks = [tracker.add_track("door", CROP, 0, 5) for _ in range(2)]
    assert len({tracker.finish().person_of[track] for track in tracks}) == 2


def test_your_boxes_are_followed_from_one_camera_to_the_next():
    with Tracker() as tracker:
        door, yard = walk(tracker, "door", [1, 125], 0), walk(tracker, "courtyard", [125, 1], 15)
    result = tracker.finish()
    assert len({*door[-1].track, *yard[-1].track}) == 4
    assert [result.person_of[track] for track in yard[-1].track] == [*door[-1].person[::-1]]
    assert yard[-1].person.tolist() == door[-1].person.tolist()[::-1]
    assert yard[-1].probability.min() >= 0.9
    events = [event for people in door + yard for event in people.events]
    assert (*events, *tracker.events()) == result.events


@pytest.mark.parametrize("ids", [[7, 0], ["ann", "bob"], [7.0, 3.0]])
def test_your_ids_are_tracks_from_their_first_frame(ids):
    with Tracker() as tracker:
        answers = walk(tracker, "door", [1, 2], 0, 1, lambda b: {"boxes": b, "track_ids": ids})
    assert len({tuple(people.track) for people in answers}) == 1
    assert answers[0].index.tolist() == [0, 1]
    assert answers[0].xyxy[:, 0].tolist() == [20, 130]
    assert {event.track for event in answers[0].events} == {*answers[0].track}


def test_supervisions_detections_go_in_and_come_out():
    sv = pytest.importorskip("supervision")

    def give(boxes):
        ids = np.array([-1, 4, 5])
        return {"boxes": sv.Detections(boxes, confidence=np.full(3, 0.8), tracker_id=ids)}

    with Tracker() as tracker:
        people = walk(tracker, "door", [1, 2, 3], 0, 1, give)[-1]
        assert len(tracker.update("door", FRAME, 1, sv.Detections.empty()).to_detections()) == 0
    found = people.to_detections()
    assert people.index.tolist() == [1, 2]
    assert (found.tracker_id == people.person).all()
    assert found.confidence.tolist() == [0.8, 0.8]
    assert sv.BoxAnnotator().annotate(np.zeros_like(FRAME), found).any()


def test_cameras_can_be_fed_from_threads_beside_finished_tracks():
    with Tracker() as tracker, ThreadPoolExecutor() as pool:
        walks = [pool.submit(walk, tracker, name, [1], 0, 2) for name in ("a", "b")]
        tracks = [add(tracker, "c", 1, 0), *(each.result()[-1].track[0] for each in walks)]
    assert tracker.finish().person_of.keys() == set(tracks)
    assert len(set(tracks)) == 3


@pytest.mark.parametrize(
    "frame",
    [FRAME[..., 0], np.dstack([FRAME, FRAME[..., 0]]), FRAME[:-1, :-3], FRAME[:, ::-1, ::-1]],
    ids=["grey", "alpha", "odd", "view"],
)
def test_frames_are_taken_as_opencv_gives_them(frame):
    with Tracker() as tracker:
        when = datetime(2026, 3, 1, tzinfo=UTC)
        for _ in range(2):  # a coarse clock gives one time twice
            people = tracker.update("door", frame, when, [[-9, 9, 60, 999]], track_ids=[1])
    assert len(people) == 1
    assert abs(tracker.finish().visits[0].entry - when).total_seconds() < 0.5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"camera": 3}, "camera must be a name"),
        ({"camera": ""}, "camera must be a name"),
        ({"frame": None}, "frame must be a BGR numpy array, not NoneType"),
        ({"frame": FRAME / 255}, "frame must have dtype uint8"),
        ({"frame": FRAME.transpose(2, 0, 1)}, r"frame must have shape .* \(3, 240, 320\)"),
        ({"time": "noon"}, "time must be seconds or a datetime"),
        ({"time": float("nan")}, "time must be from 0"),
        ({"time": 1.7e12}, "milliseconds"),
        ({"time": 4}, "time went back for 'door'"),
        ({"boxes": BOX[0]}, r"boxes must have shape \(n, 4\)"),
        ({"boxes": [[100, 100, 40, 90]]}, "a width and a height"),
        ({"boxes": [[0.1, 0.1, 0.3, 0.9]]}, "in pixels"),
        ({"boxes": [[0, 0, np.nan, 9]]}, "boxes holds NaN"),
        ({"boxes": BOX * 300}, "boxes has 300 rows"),
        ({"boxes": BOX, "scores": [1, 1]}, r"scores must have shape \(1,\)"),
        ({"boxes": BOX, "scores": [90]}, "scores must be from 0 to 1"),
        ({"boxes": BOX * 2, "track_ids": [1, 1]}, "one id twice"),
        ({"boxes": BOX, "track_ids": [None]}, "track_ids must be whole numbers"),
        ({"track_ids": [1]}, "need boxes"),
    ],
)
def test_a_wrong_argument_to_update_is_named_and_changes_nothing(change, message):
    with Tracker() as tracker:
        before = tracker.update("door", FRAME, 5, BOX, track_ids=[1])
        with pytest.raises(PasserbyError, match=message):
            tracker.update(**{"camera": "door", "frame": FRAME, "time": 6} | change)
        assert tracker.update("door", FRAME, 5.1, BOX, track_ids=[1]).track == before.track


@pytest.mark.parametrize(
    ("crops", "end", "message"),
    [
        ([], 6, "crops is empty"),
        ([CROP, None], 6, r"crops\[1\] must be a BGR"),
        ([CROP[:0]], 6, r"crops\[0\] must have shape"),
        ("crop.jpg", 6, "crops must be a list"),
        ([CROP], 4, "is before start"),
    ],
)
def test_a_wrong_argument_to_add_track_is_named(crops, end, message):
    with Tracker() as tracker, pytest.raises(PasserbyError, match=message):
        tracker.add_track("door", crops, 5, end)
    assert tracker.finish().person_of == {}
    with pytest.raises(PasserbyError, match="has finished"):
        tracker.add_track("door", CROP, 5, 6)


@pytest.fixture
def ctrl_c():
    """A shell starts a background job with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_within_a_call_leaves_a_whole_result(ctrl_c, monkeypatch):
    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return save(*arguments)

    save, tracker = hub.save, Tracker()
    tracks = {add(tracker, *passage) for passage in PASSAGES}
    with monkeypatch.context() as patch:
        patch.setattr(hub, "save", interrupted)
        for call in tracker.events, lambda: tracker.update("yard", FRAME, 30, BOX, track_ids=[1]):
            with pytest.raises(KeyboardInterrupt):
                call()
    result = tracker.finish()
    assert tracks < result.person_of.keys()
    assert [event.seq for event in result.events] == list(range(1, len(result.events) + 1))


def test_without_data_nothing_is_left_on_disk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PASSERBY_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(local_hub, "QUEUE_MEMORY", 1)
    tracker = Tracker()
    add(tracker, *PASSAGES[0])
    assert tracker.events()
    assert not list(tmp_path.iterdir())


def test_a_data_folder_is_private_and_continued_but_not_fed_twice(tmp_path):
    with Tracker(data=tmp_path / "data") as tracker:
        first = [add(tracker, *passage) for passage in PASSAGES[:-1]]
        with pytest.raises(PasserbyError, match="in use"):
            Tracker(data=tmp_path / "data")
    assert (tmp_path / "data/hub.db").stat().st_mode & 0o077 == 0
    with Tracker(data=tmp_path / "data") as tracker:
        with pytest.raises(PasserbyError, match="already holds 'door'"):
            add(tracker, *PASSAGES[0])
        last = add(tracker, *PASSAGES[-1])
    assert last not in first
    assert tracker.finish().person_of[last] == tracker.finish().person_of[first[0]]


def test_stored_data_expires(tmp_path):
    (tmp_path / "site.toml").write_text("[keep]\nevents_days = 1e-9\n")
    options = {"site": tmp_path / "site.toml", "data": tmp_path / "data"}
    with Tracker(**options) as tracker:
        add(tracker, *PASSAGES[0])
    assert Tracker(**options).finish().person_of == {}


def test_a_sites_lines_are_counted_and_its_masks_hide_your_boxes(tmp_path):
    (tmp_path / "site.toml").write_text("""
        [[camera]]
        name = "door"
        url = "door.mp4"
        lines = { gate = [[0.3, 1], [0.3, 0]] }
        masks = [[[0.44, 0], [1, 0], [1, 1], [0.44, 1]]]
    """)
    with Tracker(site=tmp_path / "site.toml") as tracker:
        answers = walk(tracker, "door", [1, 125], 0, 3)
    assert {index for people in answers for index in people.index} == {0}
    assert [(each.line, each.direction) for each in tracker.finish().crossings] == [("gate", "in")]
