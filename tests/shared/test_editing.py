import stat
import tomllib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from passerby_shared.config.drawing import Drawing
from passerby_shared.config.editing import drawing_text, save_drawings
from passerby_shared.config.site_file import load_site
from passerby_shared.errors import PasserbyError

LINE, ZONE = [[0.1, 0.8], [0.9, 0.8]], [[0, 0], [0.5, 0], [0, 0.5]]
USUAL = """# The shop
[[camera]]
name = "door"  # by the street
url = "rtsp://me:${PASSWORD}@192.0.2.1/"

# The hall, upstairs
[[camera]]
name = "hall"
url = "rtsp://192.0.2.2/"
masks = [
    [[0, 0], [0.5, 0], [0, 0.5]],  # the window
]
[camera.lines]
stairs = [[0, 0.5], [1, 0.5]]  # up is in

[keep]  # less than usual
events_days = 7"""
INLINE = 'cameras = [{name = "door", url = "a.mp4"}, {name = "hall", url = "b.mp4"}]  # both\n'
DOTTED = '[[camera]]\nname = "door"\nlines.old = [[0, 0], [1, 1]]\nurl = "a.mp4"  # no newline'
names = st.text(min_size=1, max_size=8).filter(lambda name: name.isprintable() and name.strip())
drawings = st.builds(
    Drawing,
    masks=st.lists(st.just(ZONE), max_size=2),
    lines=st.dictionaries(names, st.just(LINE), max_size=3),
    zones=st.dictionaries(names, st.just(ZONE), max_size=3),
)


def drawn(camera):
    return Drawing(**{key: getattr(camera, key) for key in Drawing.model_fields})


def comments(text):
    return [
        line.partition("#")[2] for line in text.splitlines() if "# " in line and "=[" not in line
    ]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([USUAL, INLINE, DOTTED]), st.lists(drawings, min_size=1, max_size=3))
def test_whatever_is_saved_is_read_back_and_no_comment_is_lost(tmp_path, text, versions):
    (path := tmp_path / "site.toml").write_text(text, "utf-8")
    others = load_site(path).camera[1:]
    for drawing in versions:
        save_drawings(path, {"door": drawing})
        door, *rest = load_site(path).camera
        assert drawn(door) == drawing == Drawing(**tomllib.loads(drawing_text(drawing)))
        assert tuple(rest) == others
    assert all(comment in path.read_text("utf-8") for comment in comments(text))


def test_only_the_changed_lines_of_a_windows_file_change(tmp_path):
    (real := tmp_path / "real.toml").write_text(USUAL, "utf-8-sig", newline="\r\n")
    real.chmod(0o640)
    (path := tmp_path / "site.toml").symlink_to(real)
    door = Drawing(lines={"way in": LINE}, entrances=["way in"])
    save_drawings(path, {"door": door, "hall": drawn(load_site(path).camera[1])})
    added = 'lines = {"way in" = [[0.1, 0.8], [0.9, 0.8]]}\nentrances = ["way in"]\n'
    expected = USUAL.replace("\n# The hall", f"{added}\n# The hall").replace("\n", "\r\n")
    assert real.read_bytes() == expected.encode("utf-8-sig")
    assert path.is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o640


@pytest.mark.parametrize("text", ["password = hunter2", USUAL.replace("door", "gate")])
def test_a_file_that_cannot_take_the_drawing_is_left_alone(tmp_path, text):
    (path := tmp_path / "site.toml").write_text(text)
    with pytest.raises(PasserbyError, match=r"has a mistake, or has lost this camera$"):
        save_drawings(path, {"door": Drawing(lines={"a": LINE})})
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ("lines = { a = [[0, 0], [0, 0]] }", "lines.a: a line is two different points"),
        ("lines = { a = [[10, 20], [300, 20]] }", "from 0 to 1"),
        ("lines = [[0, 0], [1, 1]]", "write names and"),
        ("zones = { a = [[0, 0], [1, 1]] }", "three or more corners"),
        ('staff_zones = ["a"]', "staff_zones names 'a'"),
    ],
)
def test_a_mistake_in_a_drawing_is_named(tmp_path, keys, advice):
    (path := tmp_path / "site.toml").write_text(f'[[camera]]\nname = "a"\nurl = "a.mp4"\n{keys}')
    with pytest.raises(PasserbyError, match=advice):
        load_site(path)
