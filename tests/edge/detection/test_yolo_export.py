import pickle
from importlib.util import find_spec
from pathlib import Path

import pytest

from passerby_edge.detection import yolo_export
from passerby_edge.detection.detector import Detector
from passerby_shared.errors import PasserbyError

needs_ultralytics = pytest.mark.skipif(
    not find_spec("ultralytics"), reason="needs the ultralytics extra"
)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (folder := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    return folder


def test_without_the_extra_the_message_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setattr(yolo_export, "find_spec", lambda name: None)
    (tmp_path / "best.pt").write_bytes(b"weights")
    with pytest.raises(PasserbyError, match=r"pip install '\.\[ultralytics\]'"):
        Detector(tmp_path / "best.pt")


@needs_ultralytics
def test_weights_are_exported_once_and_nothing_else_is_left(
    published_weights, street, home, monkeypatch
):
    image, _ = street
    expected = Detector(published_weights / "yolo11n.onnx")(image, 0.4)
    assert Detector(published_weights / "yolo11n.pt")(image, 0.4) == pytest.approx(expected, abs=1)
    assert {path.suffix for path in home.rglob("*") if path.is_file()} <= {".onnx", ".lock"}
    monkeypatch.setattr(yolo_export, "find_spec", lambda name: None)
    assert len(Detector(published_weights / "yolo11n.pt")(image, 0.4)) == len(expected)


@needs_ultralytics
def test_a_pickle_that_is_no_network_is_refused_without_being_run(tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "best.pt").write_bytes(pickle.dumps(Marker(), protocol=2))
    with pytest.raises(PasserbyError, match=r"^ultralytics cannot export .*best\.pt: .+$"):
        Detector(tmp_path / "best.pt")
    assert not (tmp_path / "ran").exists()
