"""Converts public ImageNet and DINOv2 weights to our networks' layouts and BGR input."""

from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor

from passerby_edge.detection.detector import GREY
from training.fitting import save
from training.layers import SPREAD
from training.transformer import CROP_SIZE, DEPTH

State = dict[str, Tensor]


def convert(source: Path, out: Path, size: tuple[int, int] = CROP_SIZE) -> None:
    """Convert a publisher's model.safetensors. SIZE is a transformer's input, height first."""
    state = load_file(source)
    save(_resnet18(state) if "conv1.weight" in state else _transformer(state, size), out)


def _resnet18(source: State) -> State:
    """From timm/resnet18.a1_in1k."""
    names = {"stem": ("conv1", "bn1")}
    for i in range(7):
        old = f"layer{i // 2 + 1}.{i % 2}"
        names[f"blocks.{i}.a"] = f"{old}.conv1", f"{old}.bn1"
        names[f"blocks.{i}.b"] = f"{old}.conv2", f"{old}.bn2"
        if f"{old}.downsample.0.weight" in source:
            names[f"blocks.{i}.skip"] = f"{old}.downsample.0", f"{old}.downsample.1"
    state = {}
    for new, (conv, bn) in names.items():
        weight = source[f"{conv}.weight"]
        shrink = 0.04 / weight.std()  # batch norm undoes it; one learning rate then suits all
        state[f"{new}.conv.weight"] = shrink * (weight.flip(1) if new == "stem" else weight)
        for key, power in (("weight", 0), ("bias", 0), ("running_mean", 1), ("running_var", 2)):
            state[f"{new}.bn.{key}"] = source[f"{bn}.{key}"] * shrink**power
    return state


def _transformer(source: State, size: tuple[int, int]) -> State:
    """From facebook/dinov2-small or google/vit-base-patch16-224."""
    dino = "embeddings.mask_token" in source
    source = {key.removeprefix("vit."): value for key, value in source.items()}
    weight = source["embeddings.patch_embeddings.projection.weight"]
    bias = source["embeddings.patch_embeddings.projection.bias"]
    mean, spread = ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]) if dino else ([0.5] * 3,) * 2
    weight = weight / torch.tensor(spread).view(3, 1, 1)
    bias = bias + (weight * (GREY / 255 - torch.tensor(mean)).view(3, 1, 1)).sum((1, 2, 3))
    position = source["embeddings.position_embeddings"]
    side = round((position.shape[1] - 1) ** 0.5)
    cells = [length // weight.shape[-1] for length in size]
    grid = position[:, 1:].transpose(1, 2).unflatten(2, (side, side))
    state = {
        "embed.weight": (weight * SPREAD).flip(1).flatten(1),
        "embed.bias": bias,
        "token": source["embeddings.cls_token"] + position[:, :1],
        "position": F.interpolate(grid, cells, mode="bicubic").flatten(2).transpose(1, 2),
        "norm.weight": source["layernorm.weight"],
        "norm.bias": source["layernorm.bias"],
    }
    names = {
        "proj": "attention.output.dense",
        "norm1": "norm1" if dino else "layernorm_before",
        "norm2": "norm2" if dino else "layernorm_after",
        "fc1": "mlp.fc1" if dino else "intermediate.dense",
        "fc2": "mlp.fc2" if dino else "output.dense",
    }
    for i in range(DEPTH):
        old, new = f"encoder.layer.{i}", f"blocks.{i}"
        for kind in ("weight", "bias"):
            parts = [f"{old}.attention.attention.{p}.{kind}" for p in ("query", "key", "value")]
            state[f"{new}.qkv.{kind}"] = torch.cat([source[part] for part in parts])
            for ours, theirs in names.items():
                state[f"{new}.{ours}.{kind}"] = source[f"{old}.{theirs}.{kind}"]
        for n in (1, 2) if dino else ():
            state[f"{new}.gain{n}"] = source[f"{old}.layer_scale{n}.lambda1"]
    return state
