import pytest

from passerby.datasets import layouts
from passerby.datasets.layouts import load_stills
from passerby_shared.errors import PasserbyError


def read(folder, names):
    """Each name's (person, camera, part). No image is opened, so the files are empty."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return {
        still.path.relative_to(folder).as_posix(): (still.person, still.camera, still.part)
        for still in load_stills(folder).images
    }


CASES = {
    "viper": {
        "VIPeR/cam_a/000_45.bmp": ("000", "cam_a", ""),
        "VIPeR/cam_b/001_180.bmp": ("001", "cam_b", ""),
    },
    "prid2011": {
        "single_shot/cam_a/person_0200.png": ("0200", "cam_a", ""),
        "single_shot/cam_b/person_0200.png": ("0200", "cam_b", ""),
        "single_shot/cam_a/person_0201.png": ("0201cam_a", "cam_a", ""),
        "single_shot/cam_b/person_0201.png": ("0201cam_b", "cam_b", ""),
        "multi_shot/cam_a/person_0001/0001.png": None,
    },
    "prid2011, multi-shot": {
        "cam_a/person_0001/0001.png": ("0001", "cam_a", ""),
        "cam_b/person_0002/0001.png": ("0002", "cam_b", ""),
    },
    "3dpes": {
        "RGB/100_3_FRAME_26_RGB.bmp": ("100", "", ""),
        "RGB/9_895_FRAME_27_RGB.bmp": ("9", "", ""),
        "MASK/9_895_FRAME_27_MASK.bmp": None,
    },
    "ilids": {
        f"Persons/000{p}00{n}.jpg": (f"000{p}", "", "") for p in (1, 2) for n in range(1, p + 4)
    },
    "cuhk01": {
        f"campus/000{p}00{n}.png": (f"000{p}", "1122"[n - 1], "")
        for p in (1, 2)
        for n in (1, 2, 3, 4)
    },
    "caviar4reid": {
        f"000{p}{n:03}.jpg": (f"000{p}", "12"[n > 10], "") for p in (1, 2) for n in range(1, 21)
    },
    "market1501": {
        "bounding_box_train/0002_c1s1_000451_03.jpg": ("0002", "c1", "train"),
        "bounding_box_test/0000_c6s2_000151_01.jpg": ("0000", "c6", "gallery"),
        "bounding_box_test/-1_c1s1_000401_03.jpg": None,
        "query/1488_c2s3_065127_00.jpg.jpg": ("1488", "c2", "probe"),
        "gt_bbox/0001_c1s1_001051_00.jpg": None,
        "query/Thumbs.db": None,
    },
    "cuhk03-np": {
        "detected/bounding_box_train/0001_c1_1.png": ("0001", "c1", "train"),
        "detected/bounding_box_test/0003_c2_26.png": ("0003", "c2", "gallery"),
        "detected/query/0003_c1_21.png": ("0003", "c1", "probe"),
    },
    "dukemtmc-reid": {
        "bounding_box_train/0001_c2_f0046182.jpg": ("0001", "c2", "train"),
        "query/0005_c8_f0046985.jpg": ("0005", "c8", "probe"),
    },
    "a user's own": {
        "Zoë 1/front door/IMG 1.JPG": ("Zoë 1", "front door", ""),
        "Zoë 1/yard/monday/a.png": ("Zoë 1", "yard", ""),
        "Zoë 1/yard/._a.png": None,
        "Zoë 1/yard/@eaDir/a.png/thumb.jpg": None,
        "Zoë 1/notes.txt": None,
        "overview.png": None,
    },
    "a user's own, named like a published set": {
        "ann/cam_a/001_1.jpg": ("ann", "cam_a", ""),
        "ann/cam_b/002_1.jpg": ("ann", "cam_b", ""),
        "bob/cam_b/003_1.jpg": ("bob", "cam_b", ""),
    },
    "no cameras": {"ann/1.jpg": ("ann", "", ""), "bob/1.jpg": ("bob", "", "")},
}


@pytest.mark.parametrize("case", CASES)
def test_a_data_set_is_read_as_it_comes(tmp_path, case):
    assert read(tmp_path, CASES[case]) == {name: who for name, who in CASES[case].items() if who}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "<person>/<camera>/<image>"),
        (["a.jpg", "b.jpg"], "<person>/<camera>/<image>"),
        (["ann/door/1.jpg", "bob/door/1.jpg"], r"one camera only \(door\)"),
        (["cam_a/001_45.bmp", "cam_a/002_45.bmp"], r"one camera only \(cam_a\)"),
        (["ann/door/1.jpg", "ann/yard/1.jpg", "bob/1.jpg"], r"1\.jpg is in no camera's folder"),
        ([f"door/{n}/1.png" for n in range(10)], "1 people and 10 cameras"),
        (["bounding_box_train/a1.png", "query/b2.png"], "a1.png is in Market-1501's layout"),
        (
            [f"{kind}/bounding_box_test/000{n}_c{n}_1.png" for kind in "ab" for n in (1, 2)],
            "several data sets",
        ),
        ([f"{n}.png" for n in range(11)], "over 10"),
    ],
)
def test_a_folder_that_cannot_be_used_says_why(tmp_path, monkeypatch, names, message):
    monkeypatch.setattr(layouts, "MAX_STILLS", 10)
    with pytest.raises(PasserbyError, match=message):
        read(tmp_path, names)


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    read(tmp_path / "elsewhere", ["ann/door/1.jpg", "ann/yard/1.jpg"])
    (tmp_path / "set").mkdir()
    (tmp_path / "set/bob").symlink_to(tmp_path / "elsewhere/ann")
    (tmp_path / "elsewhere/ann/door/back").symlink_to(tmp_path / "set")
    assert [still.person for still in load_stills(tmp_path / "set").images] == ["bob", "bob"]


@pytest.mark.parametrize("name", ["viper", "prid2011", "ilids", "3dpes", "caviar4reid", "cuhk01"])
def test_a_published_set_is_known_under_any_name(tmp_path, data, name):
    (tmp_path / "download").mkdir()
    (tmp_path / "download/archive").symlink_to(data / "stills" / name)
    assert load_stills(tmp_path / "download").name == name
