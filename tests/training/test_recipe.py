"""train.sh from end to end, a step or two at a time, from random weights of the published forms."""

import os
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="needs the training extra")
safetensors = pytest.importorskip("safetensors.torch", reason="needs the training extra")

from passerby_edge.detection.detector import Detector  # noqa: E402
from passerby_edge.features.embedder import Embedder, resize  # noqa: E402
from passerby_edge.runtime import Network  # noqa: E402
from training.__main__ import app  # noqa: E402
from training.detector.network import DetectorNet  # noqa: E402
from training.detector.photos import Photo  # noqa: E402
from training.detector.store import Store  # noqa: E402
from training.detector.views import arrange, place_boxes, render  # noqa: E402
from training.embedder.network import EmbedderNet  # noqa: E402
from training.export import convert  # noqa: E402

BRIEF = {
    "train-teacher": "--steps 1 --people 2",
    "train-embedder": "--steps 2 --batch 4 --fresh 4 --memory 2",
    "train-detector": "--steps 2 --batch 2",
}


def transformer(dino, width=192):
    patch, norms = (
        (14, ("norm1", "norm2")) if dino else (16, ("layernorm_before", "layernorm_after"))
    )
    first, second = ("mlp.fc1", "mlp.fc2") if dino else ("intermediate.dense", "output.dense")
    block = {f"attention.attention.{part}": (width, width) for part in ("query", "key", "value")}
    block |= {"attention.output.dense": (width, width)} | dict.fromkeys(norms, (width,))
    block |= {first: (4 * width, width), second: (width, 4 * width)}
    layers = {f"encoder.layer.{i}.{name}": size for i in range(12) for name, size in block.items()}
    layers["layernorm"] = (width,)
    layers["embeddings.patch_embeddings.projection"] = (width, 3, patch, patch)
    shapes = {f"{name}.weight": size for name, size in layers.items()}
    shapes |= {f"{name}.bias": size[:1] for name, size in layers.items()}
    shapes["embeddings.cls_token"] = (1, 1, width)
    shapes["embeddings.position_embeddings"] = (1, 17, width)
    if dino:
        shapes["embeddings.mask_token"] = (1, width)
        for i in range(12):
            shapes |= {f"encoder.layer.{i}.layer_scale{n}.lambda1": (width,) for n in (1, 2)}
    return {name: 0.2 * torch.randn(size) for name, size in shapes.items()}


def resnet():
    layers, width = {("conv1", "bn1"): (64, 3, 7, 7)}, 64
    for i in range(7):
        name, wider = f"layer{i // 2 + 1}.{i % 2}", 64 << i // 2
        layers[f"{name}.conv1", f"{name}.bn1"] = (wider, width, 3, 3)
        layers[f"{name}.conv2", f"{name}.bn2"] = (wider, wider, 3, 3)
        if wider != width:
            layers[f"{name}.downsample.0", f"{name}.downsample.1"] = (wider, width, 1, 1)
        width = wider
    state = {}
    for (conv, norm), size in layers.items():
        state[f"{conv}.weight"] = torch.randn(size) / np.prod(size[1:]) ** 0.5
        state |= {f"{norm}.{k}": v for k, v in torch.nn.BatchNorm2d(size[0]).state_dict().items()}
    return state


@pytest.fixture(scope="module")
def trained(drawn_sets, tmp_path_factory):
    """Has train.sh list its commands, and runs them here: importing torch for each is slow."""
    torch.manual_seed(0)
    out = tmp_path_factory.mktemp("trained")
    published = {"a": transformer(dino=True), "b": transformer(dino=False), "c": resnet()}
    for name, state in published.items():
        safetensors.save_file(state, out / name)
    (out / "python").write_text('#!/bin/sh\nshift 2\nprintf "%s\\t" "$@"\necho\n')
    (out / "python").chmod(0o755)
    script = Path(__file__).parents[2] / "training/train.sh"
    data = [drawn_sets / "stills", drawn_sets / "photos", *(out / name for name in published)]
    listing = subprocess.check_output([script, *data, out], env={"PATH": f"{out}:{os.defpath}"})
    for line in listing.decode().splitlines():
        words = line.rstrip().split("\t")
        if words[0] == "train-embedder":
            words += ["--watch", str(drawn_sets / "stills/drawn")]
        app(words + BRIEF.get(words[0], "").split(), standalone_mode=False)
    return out


@pytest.fixture(scope="module")
def picture(drawn_sets):
    return cv2.imread(drawn_sets / "photos/drawn/hall150.jpg")[:352]


def in_torch(model, checkpoint, image):
    model.load_state_dict(safetensors.load_file(checkpoint))
    with torch.no_grad():
        return model.eval()(torch.from_numpy(image[None]).permute(0, 3, 1, 2) / 255)


def test_the_exported_detector_agrees_with_its_checkpoint(trained, picture):
    expected = in_torch(DetectorNet(), trained / "detector.safetensors", picture)
    maps = Network(trained / "person-detector.onnx")(picture[None])
    for ours, theirs in zip(maps, expected, strict=True):
        assert abs(ours - theirs.permute(0, 2, 3, 1).numpy()).max() < 0.1
    assert len(Detector(trained / "person-detector.onnx")(picture, 0.001)) > 0


def test_the_exported_embedder_agrees_with_its_checkpoint(trained, picture):
    (expected,) = in_torch(
        EmbedderNet(), trained / "embedder.safetensors", resize(picture, 80, 160)
    )
    (vector,) = Embedder(trained / "person-embedder.onnx")([picture])
    assert vector @ (expected / expected.norm()).numpy() > 0.98


def test_streamlining_changes_no_bit(picture, tmp_path, monkeypatch):
    torch.manual_seed(0)
    model = DetectorNet()
    for layer in model.modules():
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(layer.weight)
    streamline = convert.streamline
    monkeypatch.setattr(convert, "streamline", lambda model: None)
    graph = convert.convert(model, [picture[None]], int8=True)
    (tmp_path / "plain.onnx").write_bytes(graph.SerializeToString())
    streamline(graph)
    (tmp_path / "fast.onnx").write_bytes(graph.SerializeToString())
    plain, fast = (Network(tmp_path / name)(picture[None]) for name in ("plain.onnx", "fast.onnx"))
    assert "Resize" not in {node.op_type for node in graph.graph.node}
    assert len(np.unique(plain[0])) > 100
    assert all(map(np.array_equal, plain, fast))


def test_boxes_move_with_the_pixels(tmp_path):
    torch.manual_seed(0)
    image = np.zeros((300, 400, 3), np.uint8)
    image[80:240, 60:130] = 255
    cv2.imwrite(tmp_path / "a.png", image)
    people, crowds = np.array([[60, 80, 130, 240]]), np.empty((0, 4))
    store = Store([Photo(tmp_path / "a.png", (400, 300), people, crowds, 1)])
    layout, boxes = store.draw(6)
    tiles = arrange(layout, boxes, torch.tensor(0.5))
    views, targets = render(store.pixels, layout, tiles), place_boxes(layout, boxes, tiles)
    assert targets.real.sum() >= 6
    for view, rows, real in zip(views.cpu(), targets.people, targets.real, strict=True):
        for left, top, right, bottom in rows[real].round().int().tolist():
            assert view[:, top:bottom, left:right].mean() > 0.7
