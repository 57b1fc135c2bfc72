import os
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby import PasserbyError
from passerby.replay.console import timeline_text
from passerby.replay.timeline.building import build_timeline
from passerby.replay.timeline.clips import ORIGIN
from passerby.replay.timeline.layouts import read_labels

EIGHT = datetime(2024, 1, 31, 8, tzinfo=UTC)


@pytest.fixture(scope="module")
def clip(ffmpeg, tmp_path_factory):
    """Ten seconds."""
    target = tmp_path_factory.mktemp("clip") / "clip.mp4"
    return ffmpeg("color=s=32x32:r=5:d=10", "", target, "-f lavfi")


@pytest.fixture
def lay(clip, ffmpeg, tmp_path):
    """lay(names, or names -> seconds after eight in their metadata) -> the timeline."""

    def run(names, **settings):
        for name in names:
            path = tmp_path / "in" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(names, dict):
                created = (EIGHT + timedelta(seconds=names[name])).isoformat()
                ffmpeg(clip, f"-c copy -metadata creation_time={created}", path)
            else:
                shutil.copyfile(clip, path)
        return build_timeline([tmp_path / "in"], **{"timezone": "UTC", **settings})

    return run


def starts(timeline):
    """Camera -> when its clips begin, in seconds after eight or after the start."""
    zero = (EIGHT if timeline.dated else ORIGIN).timestamp()
    return {
        camera: [round(clip.start - zero, 3) for clip in clips]
        for camera, clips in timeline.cameras.items()
    }


# {c} is the channel, 1 or 2, and {h} the hour, 08 or 09.
CONVENTIONS = {
    "D0{c}_20240131{h}0000.mp4": "D0{c}",
    "ch0{c}_20240131{h}0000.mp4": "ch0{c}",
    "192.168.1.64_0{c}_20240131{h}0000000.mp4": "192.168.1.64_0{c}",
    "Camera 0{c}_NVR_20240131{h}0000_20240131{h}5959_88213.mp4": "Camera 0{c}_NVR",
    "NVR_ch{c}_main_20240131{h}0000_20240131{h}5959.dav": "NVR_ch{c}",
    "2024-01-31/00{c}/dav/{h}/{h}.00.00-{h}.59.59[R][0@0][0].dav": "ch00{c}",
    "4L0{c}/2024-01-31/001/dav/{h}/{h}.00.00-{h}.59.59[M][0@0][0].dav": "4L0{c}-ch001",
    "door{c}/2024-01-31/{h}.00.00-{h}.59.59[R][0@0][0].dav.mp4": "door{c}",
    "door{c}/Mp4Record/2024-01-31/RecM02_20240131_{h}0000_{h}0500_6732828_C{h}.mp4": "door{c}",
    "door{c}/RecM0A_DST20240131_{h}0000_{h}0500_0_5514C080000000_1{h}CE9.mp4": "door{c}",
    "2024/01/31/Front door_0{c}_20240131{h}0000.mp4": "Front door_0{c}",
    "door{c}/2024/01/31/Reolink_00_20240131{h}0000.mp4": "door{c}-Reolink_00",
    "0{c}20240131{h}0000.mp4": "0{c}",
    "recordings/2024-01-31/{h}/door{c}/00.00.mp4": "door{c}",
    "2024-01/31/{h}/door{c}/00.00.mp4": "door{c}",
    "door{c}_20240131_{h}0000-20240131_{h}5959_k{h}xq.mp4": "door{c}",
    "door{c}_2024-01-31_{h}-00-00.mkv": "door{c}",
    "door{c} - 2024-01-31 - {h}.00.00.mp4": "door{c}",
    "door{c}_2024-01-31T{h}:00:00Z.mp4": "door{c}",
    "door{c}_20240131_{h}00.mp4": "door{c}",
    "door{c}_2024-01-31_{h}.mp4": "door{c}",
    "20240131{h}0000_ch{c}.mp4": "ch{c}",
    "door{c}/20240131_{h}0000.mp4": "door{c}",
    "door{c}/20240131/{h}0000.mp4": "door{c}",
    "2024-01-31/{h}/cam{c}.mp4": "cam{c}",
    "export_20240131_{h}0000/door{c}.mp4": "door{c}",
    "usb{h}/ch{c}_20240131{h}0000.mp4": "ch{c}",
}


@pytest.mark.parametrize(("form", "camera"), CONVENTIONS.items())
def test_hourly_exports_are_cameras_with_files_in_turn(form, camera, lay):
    names = [form.format(c=c, h=h) for c in (1, 2) for h in ("08", "09")]
    assert starts(lay(names)) == {camera.format(c=c): [0, 3600] for c in (1, 2)}


@pytest.mark.parametrize(
    "form",
    [
        "%Y/%m/%d/door_%Y%m%d%H%M%S.mp4",
        "%Y-%m/%d/%H/door_%Y%m%d_%H%M%S.mp4",
        "door/%Y/%m/%d/%H%M%S.mp4",
        "door/%Y%m%d/%H/%H%M%S.mp4",
        "door/%Y%m%d/%H/%s.mp4",
        "%b/%d-%m-%Y/door_%Y%m%d_%H%M%S.mp4",
        "%y%m%d/door_%Y%m%d_%H%M%S.mp4",
        "%Y%m%d/%H/%Y%m%d_%H%M%S_CB36_door/%Y%m%d_%H/%Y%m%d_%H%M%S_CB36.mkv",
        "door/%MM%SS_%s.mp4",
    ],
)
@pytest.mark.parametrize("hours", [1, -24, 24])
def test_folders_of_hours_days_and_months_are_no_cameras(form, hours, lay):
    moments = EIGHT, EIGHT + timedelta(hours=hours)
    names = [at.strftime(form.replace("%s", f"{at.timestamp():.0f}")) for at in moments]
    assert starts(lay(names)) == {"door": sorted([0, 3600 * hours])}


@pytest.mark.parametrize("form", ["{c}_%Y%m%d_%H%M%S.mp4", "{c}/%s.mp4"])
def test_one_cameras_file_may_reach_into_anothers_next_hour(form, lay):
    def name(hour, camera, seconds):
        at = EIGHT + timedelta(seconds=seconds)
        file = at.strftime(form.format(c=camera).replace("%s", f"{at.timestamp():.0f}"))
        return f"20240131/{hour + 2 * ('%s' in form):02}/{file}"

    names = [name(8, "door", 3599), name(9, "yard", 3600), name(9, "door", 3609)]
    assert starts(lay(names)) == {"door": [3599, 3609], "yard": [3600]}


def test_numbered_folders_below_dates_are_channels_if_they_are_filled_at_once(lay):
    apart = ["20240131/01/20240131_080000.mp4", "20240131/02/20240131_080500.mp4"]
    with pytest.raises(PasserbyError, match="two cameras or one"):
        lay(apart)
    assert starts(lay(apart, layout="parts")) == {"in": [0, 300]}
    more = ["20240131/01/20240131_081000.mp4", "20240201/02/20240201_080000.mp4"]
    assert starts(lay(more)) == {"01": [0, 600], "02": [300, 86400]}


@given(
    st.datetimes(datetime(2000, 1, 1), datetime(2099, 1, 1)),
    st.sampled_from(["%Y%m%d%H%M%S", "%Y%m%d_%H%M%S", "%Y-%m-%d %H.%M.%S", "%Y-%m-%d %I.%M.%S %p"]),
    st.from_regex(r"[a-zé門]{1,8}\d{0,3}", fullmatch=True),
)
def test_any_start_time_is_read_back_from_a_name(moment, form, camera):
    [label] = read_labels([Path(f"/in/{camera}_{moment.strftime(form)}.mp4")])
    assert (label.name, label.start) == (camera, moment.replace(microsecond=0, fold=0))


@pytest.mark.parametrize(
    "names",
    [
        "cam1 cam2 cam10",
        "c0 c1",
        "view001 view002",
        "Camera 08|Camera 09",
        "1 2 3",
        "01 02",
        "video1_1 video1_2",
        "clip1 clip2",
        "room101 room102",
        "front1 front2 back1 back2",
        "cam1_2024-01-31 cam2_2024-01-31",
        "front_1080p back_720p",
        'entrée|门口|Κάμερα 1|100%d|a:b|-x|it\'s "so"',
    ],
)
def test_plainly_named_files_are_a_camera_each_and_start_together(names, lay):
    names = names.split("|" if "|" in names else " ")
    timeline = lay([f"{name}.MP4" for name in names])
    assert starts(timeline) == {name: [0] for name in names}
    assert not timeline.dated


@pytest.mark.parametrize("name", ["cam{}.mp4", "door{}.mp4"])
def test_a_stray_creation_time_does_not_part_plainly_named_files(name, lay):
    timeline = lay({name.format(1): 0, name.format(2): 600})
    assert list(starts(timeline).values()) == [[0], [0]]


def test_a_projects_folder_says_nothing_of_channel_or_time(lay):
    names = [f"run_20240131_080000/multicam2/{name}.mp4" for name in ("door", "yard")]
    timeline = lay(names)
    assert (starts(timeline), timeline.dated) == ({"door": [0], "yard": [0]}, False)
    assert starts(lay(names, starts={"*": EIGHT + timedelta(seconds=9)})) == {
        "door": [9],
        "yard": [9],
    }


def test_creation_times_are_used_when_asked_for(lay):
    timeline = lay({"cam1.mp4": 0, "cam2.mp4": 4}, layout="metadata")
    assert starts(timeline) == {"cam1": [0], "cam2": [4]}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ({"door/hiv00000.mp4": 0, "door/hiv00001.mp4": 60}, {"door": [0, 60]}),
        ({"lobby1.mp4": 0, "lobby2.mp4": 10, "yard.mp4": 3}, {"lobby": [0, 10], "yard": [3]}),
        ({"cam1/b.mp4": 0, "cam1/a.mp4": 60, "cam2/x.mp4": 5}, {"cam1": [0, 60], "x": [5]}),
    ],
)
def test_numbered_parts_are_placed_by_their_metadata(names, expected, lay):
    assert starts(lay(names)) == expected


@pytest.mark.parametrize(
    "names",
    [
        "cam1_001 cam1_002 cam2_001 cam2_002",
        "cam1_0800 cam1_0900",
        "door_part1 door_part2",
        "hiv00000 hiv00001",
        "door_8am door_9am",
        "cam1_morning cam1_evening",
        "08 09 10",
        "door_00 door_01",
        "cam1/1 cam1/2 cam2/1 cam2/2",
        "front/1 front/2 back/1 back/2",
        "08/cam1 09/cam1",
        "2024-01-30/door 2024-01-31/door",
        "door_2024-01-30 door_2024-01-31",
        "2024-01-31/08/00 2024-01-31/08/30 2024-01-31/09/00",
        "door_20240131080000_1 door_20240131080000_2",
        "door_20240131080000_left door_20240131080000_right",
    ],
)
def test_files_that_may_follow_each_other_are_never_taken_for_cameras(names, lay):
    names = [f"{name}.mp4" for name in names.split()]
    with pytest.raises(PasserbyError, match="--layout cameras or --layout parts"):
        lay(names)
    assert list(starts(lay(names, layout="cameras")).values()) == [[0]] * len(names)
    assert all(10 in clips for clips in starts(lay(names, layout="parts")).values())


def test_numbered_parts_follow_in_the_order_of_their_numbers(lay):
    [clips] = lay([f"door_part{n}.mp4" for n in (1, 2, 10)], layout="parts").cameras.values()
    assert [clip.path.stem for clip in clips] == ["door_part1", "door_part2", "door_part10"]


def test_hour_long_numbered_files_are_not_taken_for_cameras(ffmpeg, tmp_path):
    ffmpeg("color=s=32x32:r=0.1:d=3600", "", tmp_path / "door1.mp4", "-f lavfi")
    shutil.copy(tmp_path / "door1.mp4", tmp_path / "door2.mp4")
    with pytest.raises(PasserbyError, match="--layout"):
        build_timeline([tmp_path])


def test_the_same_stem_in_two_folders_is_two_cameras(lay):
    names = ["east/cam1.mp4", "west/cam1.mp4", "west/cam2.mp4"]
    assert starts(lay(names)) == {"east-cam1": [0], "west-cam1": [0], "cam2": [0]}


def test_the_same_stem_twice_in_one_folder_is_refused(lay):
    with pytest.raises(PasserbyError, match="would both be the camera"):
        lay(["cam1.mp4", "cam1.mkv"])


def test_strays_are_ignored(lay, clip, tmp_path):
    strays = ["Thumbs.db", "._cam1.mp4", "notes.txt", "gt/cam1.txt", "stills/1.jpg", "stills/2.jpg"]
    for name in strays:
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(b"stray")
    (tmp_path / "in/loop").symlink_to(tmp_path / "in")
    assert list(lay(["cam1.mp4", "@eaDir/preview.mp4", ".trash/old.mp4"]).cameras) == ["cam1"]
    named = [tmp_path / "in" / name for name in ("cam1.mp4", "cam1.mp4", *strays[:3])]
    assert list(build_timeline(named).cameras) == ["cam1"]


def test_a_name_that_is_not_utf8_still_names_a_camera(lay):
    assert list(lay([os.fsdecode(b"entr\xe9e\n.mp4")]).cameras) == ["entr_e_"]


def test_names_are_in_the_given_zone_but_frigates_are_in_utc(lay):
    names = ["ch1_20240131090000.mp4", "2024-01-31/08/yard/00.00.mp4"]
    names.append("door-1706688000.500000-ab12cd.mp4")
    for zone in ("Europe/Berlin", "europe/berlin", "+01:00", "UTC+1"):
        assert starts(lay(names, timezone=zone)) == {"ch1": [0], "yard": [0], "door": [0.5]}
    with pytest.raises(PasserbyError, match="no time zone"):
        lay(names, timezone="Mars")


def test_the_hour_that_comes_twice_is_refused_unless_the_name_tells(lay, tmp_path):
    names = [f"door/RecM02_{mark}20241027_023000_023010_0_1.mp4" for mark in ("DST", "")]
    [(first, second)] = lay(names, timezone="Europe/Berlin").cameras.values()
    assert second.start - first.start == 3600
    with pytest.raises(PasserbyError, match="comes twice"):
        lay(["Reception_20241027023000.mp4"], timezone="Europe/Berlin")


def test_times_without_a_date_keep_their_places_in_the_day(lay):
    timeline = lay(["door_08-00-00.mp4", "door_09-00-00.mp4", "yard_08-00-05.mp4"])
    assert starts(timeline) == {"door": [28800, 32400], "yard": [28805]}


def test_dates_that_could_be_day_or_month_first_are_refused(lay):
    assert list(lay(["Door - 2-9-2020, 11.21.12pm.mp4"]).cameras) == ["Door"]
    with pytest.raises(PasserbyError, match="year first"):
        lay(["Door - 3-9-2020, 11.21.12pm.mp4"])


def test_an_undated_file_among_dated_ones_needs_a_start(lay):
    names = ["ch1_20240131080000.mp4", "phone.mp4"]
    with pytest.raises(PasserbyError, match="--start 'phone="):
        lay(names)
    timeline = lay(names, starts={"phone": datetime(2024, 1, 31, 8, 1)}, offsets={"ch1": -2.5})
    assert starts(timeline) == {"ch1": [-2.5], "phone": [60]}


def test_offsets_shift_plain_cameras_and_must_name_one(lay):
    assert starts(lay(["a.mp4", "b.mp4"], offsets={"b": -3})) == {"a": [3], "b": [0]}
    with pytest.raises(PasserbyError, match="cameras in the footage are a, b"):
        lay([], offsets={"c": 1})
    with pytest.raises(PasserbyError, match="number of seconds"):
        lay([], offsets={"a": float("nan")})


def test_starts_rounded_to_the_second_leave_no_seams(ffmpeg, tmp_path):
    folder = tmp_path / "2024-01-31/08/door"
    first = ffmpeg("color=s=32x32:r=5:d=10.4", "", folder / "00.00.mp4", "-f lavfi")
    for second in (10, 20, 31):
        shutil.copy(first, folder / f"00.{second}.mp4")
    assert starts(build_timeline([folder])) == {"door": [0, 10.4, 20.8, 31.2]}


def test_a_second_stream_of_the_same_time_is_left_out_with_a_note(lay):
    timeline = lay([f"N_ch1_{kind}_20240131080000_20240131080010.dav" for kind in ("main", "sub")])
    assert starts(timeline) == {"N_ch1": [0]}
    assert "is left out" in timeline.notes[0]


def test_one_broken_export_is_left_out_but_a_broken_camera_is_an_error(lay, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/ch1_20240131090000.mp4").touch()
    timeline = lay(["ch1_20240131080000.mp4"])
    assert starts(timeline) == {"ch1": [0]}
    assert "090000.mp4: it is empty" in timeline.unreadable[0]
    (tmp_path / "in/ch2_20240131090000.mp4").touch()
    with pytest.raises(PasserbyError, match=r"ch2.*empty"):
        lay([])


def test_too_many_cameras_are_refused_before_any_is_opened(tmp_path):
    for number in range(4097):
        (tmp_path / f"{number}.mp4").touch()
    with pytest.raises(PasserbyError, match="over 4096 cameras"):
        build_timeline([tmp_path])


@pytest.mark.parametrize(
    ("names", "layout", "camera"),
    [
        ("door/20240131_080000_tp00001.mp4|door/20240131_080100_tp00002.mp4", "Tapo", "door"),
        (
            "door/20240131_08/20240131_080000_CB36.mkv|door/20240131_08/20240131_080100_AFD1.mkv",
            "Axis",
            "door",
        ),
        (
            "20240131/08/20240131_080000_1A2B_ACCC8E01/20240131_08/20240131_080000_CB36.mkv|"
            "20240131/08/20240131_080100_77F0_ACCC8E01/20240131_08/20240131_080100_D012.mkv",
            "Axis",
            "ACCC8E01",
        ),
        (
            "door_20240131_080000-20240131_080100_d2k.mp4|"
            "door_20240131_080100-20240131_080200_c4xq9a.mp4",
            "Frigate export",
            "door",
        ),
        (
            "door/2024013116/00M00S_1706688000.mp4|door/2024013116/01M00S_1706688060.mp4",
            "Xiaomi",
            "door",
        ),
        ("door/record/20240131/08/00.mp4|door/record/20240131/08/01.mp4", "Wyze", "door"),
        (
            "Back Door 1-31-2024, 2.00.00am CST.mp4|"
            "Back Door 1-31-2024, 9.01.00am GMT+1 - 1-31-2024, 9.02.00am GMT+1.mp4",
            "UniFi",
            "Back Door",
        ),
        (
            "door/20240131/record000/A240131_080000_080010.264|"
            "door/20240131/record001/P240131_080100_080110.265",
            "HiP2P",
            "door",
        ),
        ("door/20240131_080000_9f3a1.mp4|door/20240131_080100_c4xq.mp4", "date and time", "door"),
    ],
)
def test_a_recorders_files_are_one_camera_under_a_named_layout(names, layout, camera, lay):
    timeline = lay(names.split("|"))
    assert (starts(timeline), timeline.layouts) == ({camera: [0, 60]}, {camera: layout})
    assert f" {layout} " in timeline_text(timeline)


def test_gopros_chapters_come_before_its_next_video(lay):
    names = ["GX010093", "GX020093", "GX010094"]
    timeline = lay([f"helmet/DCIM/100GOPRO/{name}.MP4" for name in names])
    assert [clip.path.stem for clip in timeline.cameras["helmet"]] == names
    assert starts(timeline) == {"helmet": [0, 10, 20]}


def test_zoneminders_events_are_numbers_and_no_times(lay):
    events = [f"{{}}/2024-01-31/{n}/{n}-video.mp4" for n in (999, 1001)]
    timeline = lay([event.format(1) for event in events])
    assert (starts(timeline), timeline.dated) == ({"1": [0, 10]}, False)
    with pytest.raises(PasserbyError, match="neither has a time"):
        lay([event.format(2) for event in events])


def test_zoneminders_events_are_placed_by_their_creation_times(lay):
    timeline = lay({f"{n % 2}/2024-01-31/{n}/{n}-video.mp4": 30 * (n - 10) for n in range(10, 14)})
    assert starts(timeline) == {"0": [0, 60], "1": [30, 90]}


@pytest.mark.parametrize("names", ["1-31-2024 2-1-2024", "31-1-2024 1-2-2024"])
def test_one_date_settles_whether_the_others_are_day_or_month_first(names, lay):
    timeline = lay([f"Door {day}, 8.00.00am.mp4" for day in names.split()])
    assert starts(timeline) == {"Door": [0, 86400]}


@pytest.mark.parametrize(
    "names",
    [
        "20240131_080000_motion 20240131_080100_person",
        "1001_20240131080000 1002_20240131080100",
        "event0001-20240131-080000 event0002-20240131-080100",
    ],
)
def test_a_word_or_number_that_may_only_describe_the_file_is_not_made_a_camera(names, lay):
    names = [f"door/{name}.mp4" for name in names.split()]
    with pytest.raises(PasserbyError, match="--pattern"):
        lay(names)
    assert starts(lay(names, layout="parts")) == {"door": [0, 60]}


def test_words_after_the_time_are_cameras_when_they_record_at_once(lay):
    timeline = lay(["20240131_080000_door.mp4", "20240131_080002_hall.mp4"])
    assert starts(timeline) == {"door": [0], "hall": [2]}


def test_a_pattern_reads_what_no_layout_does(lay):
    names = [f"{camera}/x{m}_31012024@08h0{m}.mp4" for camera in ("a", "b") for m in (0, 1)]
    for pattern in ("{camera}/*_%d%m%Y@%Hh%M", "{camera}\\x{number}_%d%m%Y@%Hh%M.mp4"):
        assert starts(lay(names, pattern=pattern)) == {"a": [0, 60], "b": [0, 60]}


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{camera}_%H%M%S", "door.mp4 does not fit"),
        ("{kamera}", "{kamera}, which is none of"),
        ("%Q", "%Q, which is none of"),
        ("%m%d_%H", "needs its year"),
        ("*", "needs a time"),
        ("*a" * 9 + "%H", "at most 6"),
    ],
)
def test_a_pattern_that_cannot_work_is_refused_with_its_cause(pattern, cause, lay):
    with pytest.raises(PasserbyError, match=cause):
        lay(["door.mp4"], pattern=pattern)


def test_every_video_that_is_skipped_is_named(lay, ffmpeg, clip, tmp_path):
    ffmpeg(clip, "", tmp_path / "in/hall.gif")
    (tmp_path / "in/index.unknown").write_text("no video")
    timeline = lay(["door.mp4", "yard.unknown", "clips/previews/door.mp4"])
    assert list(timeline.cameras) == ["door"]
    named = sorted(Path(note.split(" is skipped")[0]).name for note in timeline.notes)
    assert named == ["hall.gif", "previews", "yard.unknown"]
