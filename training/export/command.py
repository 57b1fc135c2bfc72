"""Picks the images from which a checkpoint's int8 ranges are measured, and writes the file."""

import random
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from safetensors.torch import load_file

from training.detector.network import DetectorNet
from training.detector.photos import list_photos
from training.embedder.crops import list_people, read_crop
from training.embedder.network import EmbedderNet
from training.export.convert import convert

PHOTOS, PHOTO_SIZE = 160, (448, 352)
CROPS_PER_SET, CROP_BATCH = 400, 16


def export(data: list[Path], checkpoint: Path, out: Path, int8: bool = True) -> None:
    """Write a CHECKPOINT as ONNX. DATA is what it was trained on: photos, or sets of stills."""
    torch.manual_seed(0)
    state, chance = load_file(checkpoint), random.Random(0)
    embeds = "stem.conv.weight" in state
    model = EmbedderNet() if embeds else DetectorNet()
    model.load_state_dict(state)
    result = convert(model, (_crops if embeds else _photos)(data, chance), int8)
    onnx.checker.check_model(result, full_check=True)
    onnx.save(result, out)


def _photos(folders: list[Path], chance: random.Random) -> list[np.ndarray]:
    photos = list_photos(folders)
    chosen = chance.sample(photos, min(PHOTOS, len(photos)))
    return [cv2.resize(photo.read(), PHOTO_SIZE)[None] for photo in chosen]


def _crops(folders: list[Path], chance: random.Random) -> list[np.ndarray]:
    # Varied exposure and white balance, so that the ranges cover other cameras too.
    gains = [[chance.uniform(0.85, 1.15) * g for _ in range(3)] for g in np.linspace(0.6, 1.5, 9)]
    images = [
        (read_crop(still) * np.array(chance.choice(gains))).clip(0, 255).astype(np.uint8)
        for stills in map(list_people, folders)
        for still in chance.sample(stills, min(CROPS_PER_SET, len(stills)))
    ]
    return [np.stack(images[i : i + CROP_BATCH]) for i in range(0, len(images), CROP_BATCH)]
