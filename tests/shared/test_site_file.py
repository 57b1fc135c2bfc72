import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby_shared.config.secret import reveal
from passerby_shared.config.site_file import MAX_FILE_BYTES, load_site
from passerby_shared.errors import PasserbyError

CLEAN = """\
data = "state"

[[camera]]
name = "Tür"
url = "rtsp://admin:hunter2@cam/1"
masks = [[[0, 0], [0.5, 0], [0, 0.5]]]

[[camera]]
name = "hall"
url = "hall.mp4"
password = "${file:word}"

[keep]
events_days = 14
"""


def loaded(folder, content):
    path = folder / "site.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_site(path)


def test_paths_start_at_the_files_folder(tmp_path):
    (tmp_path / "word").write_text("secret\n")
    site = loaded(tmp_path, CLEAN)
    assert site.data == tmp_path / "state"
    assert reveal(site.camera[1].url) == str(tmp_path / "hall.mp4")
    assert reveal(site.camera[1].password) == "secret"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" = ", "\t=").replace("\n", "  \n").rstrip(),
        CLEAN.replace("14", '"14"').replace('"rtsp', '" rtsp'),
        CLEAN.replace("[[camera]]", "[[cameras]]"),
    ],
)
def test_a_file_as_people_save_it_is_the_same_site(tmp_path, content):
    assert loaded(tmp_path, content) == loaded(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('url = "hall', 'URL = "hall', r"camera\[2\].URL: no such key; did you mean url\?"),
        ("events_days", "zzz", "keep.zzz: no such key; the keys here are pictures_days"),
        ('name = "hall"', "", r"camera\[2\].name: missing"),
        ('"hall"', '"Tür"', "two cameras have the name 'Tür'"),
        ('"hall"', "7", r'camera\[2\].name: put text in "quotes"'),
        (
            '"rtsp://admin:hunter2@cam/1"',
            "rtsp://admin:hunter2@cam/1",
            'line 5.*url: put text in "',
        ),
        ('"rtsp://admin:hunter2@cam/1"', "“rtsp://admin:hunter2@cam/1”", "straight quotes"),
        ("rtsp://", "rtps://", r"camera\[1\].url: start it with one of rtsp://"),
        ("rtsp://", "", r"camera\[1\].url: write a URL"),
        ('"hall.mp4"', r'"C:\Users\hall.mp4"', "url: put text that has a backslash in 'single"),
        ('"hall.mp4"', r'"C:\temp\new.mp4"', "backslash in 'single"),
        ("[[camera]]", "[camera]", r"two brackets, as \[\[camera\]\]"),
        ("0.5", "320", r"camera\[1\].masks.*from 0 to 1"),
        ("[0, 0.5]", "[1, 0]", "a mask covers nothing"),
        ("14", "1,5", "events_days: write a decimal point"),
        ("14", "-1", "keep.events_days: should be greater than 0"),
        (
            "[keep]\nevents_days = 14",
            '[hub]\nlisten = "a:b"',
            "hub.listen: write HOST or HOST:PORT",
        ),
        ("[keep]\nevents_days = 14", '[[matching.routes]]\nbetween = ["hall", "yard"]', "'yard'"),
    ],
)
def test_a_mistake_names_its_key_and_its_fix_but_no_password(tmp_path, old, new, complaint):
    with pytest.raises(PasserbyError, match=complaint) as caught:
        loaded(tmp_path, CLEAN.replace(old, new))
    assert "hunter2" not in str(caught.value) and "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        (CLEAN.encode("cp1252"), "save it as UTF-8"),
        (b"#" * (MAX_FILE_BYTES + 1), "is over 4 MB"),
        (b"a = " + b"[" * 100_000, "too deeply"),
    ],
    ids=["utf-16", "cp1252", "huge", "deep"],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, content, complaint):
    with pytest.raises(PasserbyError, match=complaint):
        loaded(tmp_path, content)


@given(
    st.lists(
        st.tuples(st.integers(0, len(CLEAN)), st.text("[]{}=.,\"'~\\ \n0a"), st.integers(0, 9))
    )
)
def test_no_slip_of_the_hand_ends_in_a_traceback(tmp_path_factory, slips):
    text = CLEAN
    for at, typed, deleted in slips[:2]:
        text = text[:at] + typed + text[at + deleted :]
    try:
        assert loaded(tmp_path_factory.getbasetemp(), text).data.is_absolute()
    except PasserbyError as error:
        assert "site.toml" in str(error)
