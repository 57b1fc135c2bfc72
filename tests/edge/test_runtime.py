import os
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper

from passerby_edge.detection.detector import Detector
from passerby_edge.features.embedder import Embedder
from passerby_edge.runtime import MAX_FILE_BYTES, WEIGHTS, Network, fingerprint
from passerby_shared.errors import PasserbyError

COPY = [helper.make_node("Cast", ["x"], ["y"], to=TensorProto.FLOAT)]
BUILT_IN = WEIGHTS / "person-embedder.onnx"


@pytest.mark.parametrize("kind", [Detector, Embedder])
@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>", BUILT_IN.read_bytes()[:9999]])
def test_a_file_that_is_no_network_gets_one_line_and_prints_nothing(kind, content, tmp_path, capfd):
    (path := tmp_path / "mine.onnx").write_bytes(content)
    with pytest.raises(PasserbyError, match=r"^cannot open .*mine\.onnx as an ONNX network: .+$"):
        kind(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["absent.onnx", "absent.pt", "."])
def test_a_missing_file_is_named(name, tmp_path):
    with pytest.raises(PasserbyError, match="is not a file"):
        Detector(tmp_path / name)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (path := tmp_path / "huge.onnx").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(PasserbyError, match="over the 1 GiB"):
        Embedder(path)


@pytest.mark.parametrize("shape", [[1, 10], [1, 1, 32, 32], [1, 32, 32, 3]])
def test_an_input_that_is_no_colour_image_is_refused(shape, tiny_network):
    with pytest.raises(PasserbyError, match="export it with one input"):
        Network(tiny_network(shape, COPY))


@pytest.mark.parametrize("shape", [[1, 3, 90000, 90000], [90000, 3, 64, 64]])
def test_a_huge_input_is_refused_before_it_is_allocated(shape, tiny_network):
    with pytest.raises(PasserbyError, match="at most"):
        Network(tiny_network(shape, COPY))


@pytest.mark.parametrize("kind", [TensorProto.FLOAT, TensorProto.FLOAT16])
def test_a_float_network_gets_rgb_planes_from_zero_to_one(kind, tiny_network):
    network = Network(tiny_network([2, 3, 1, 1], COPY, kind=kind))
    (seen,) = network(np.array([[[[0, 51, 255]]]], np.uint8))
    assert seen.ravel() == pytest.approx([1, 0.2, 0], abs=1e-3)


def test_a_provider_may_be_named_in_short():
    assert Embedder(providers=["cpu"]).signature == Embedder().signature


def test_an_absent_provider_is_refused_with_those_that_exist():
    with pytest.raises(PasserbyError, match=r"no provider 'abacus', only .*CPUExecutionProvider"):
        Detector(providers=["abacus"])


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.skipif(onnxruntime.get_device() != "CPU", reason="needs a build without CUDA")
def test_a_provider_that_does_not_start_is_not_quietly_replaced(monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    with pytest.raises(PasserbyError, match="CUDAExecutionProvider"):
        Detector(providers=["cuda"])


def test_weights_kept_beside_the_graph_are_part_of_its_fingerprint(tmp_path):
    path = tmp_path / "split.onnx"
    onnx.save(onnx.load(BUILT_IN), path, save_as_external_data=True, location="split.onnx.data")
    before = Embedder(path).signature.embedder
    with (tmp_path / "split.onnx.data").open("r+b") as weights:
        weights.write(b"retrained")
    assert fingerprint(path) != before


def test_running_a_network_leaves_nothing_in_the_home_folder(tmp_path):
    code = "from passerby_edge.features.embedder import Embedder; Embedder()"
    env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    subprocess.run([sys.executable, "-c", code], env=env, check=True)
    assert not list(tmp_path.iterdir())
