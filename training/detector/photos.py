"""Reads detection data: folders that each hold an `annotations.json` in COCO's format."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from passerby_edge.video.photos import read_photo
from passerby_shared.errors import PasserbyError

LONGEST_SIDE = 640  # larger photos are shrunk: they would only fill the GPU's memory
# How often a folder's photos are drawn: surveillance and street scenes more than snapshots.
WEIGHTS = {
    "coco_train": 1.2, "coco_val": 1.2, "coco_small": 1.2, "coco_256": 0.5,
    "voc2007": 1.0, "voc2007_neg": 0.6,
    "ped_cctv_mix": 4.0, "ped_mot16": 4.0, "ped_office_lobby": 3.0, "ped_llvip": 3.0,
    "ped_pennfudan": 2.5, "ped_classroom": 2.0, "ped_inria_graz": 2.0, "ped_hazy": 2.0,
    "ped_workers": 2.0, "ped_fall": 1.5,
}  # fmt: skip


@dataclass(frozen=True)
class Photo:
    """Boxes are rows of (left, top, right, bottom), in the pixels of `size`."""

    path: Path
    size: tuple[int, int]  # width and height, once shrunk
    people: np.ndarray
    crowds: np.ndarray  # regions where a detection counts neither way
    weight: float

    def read(self) -> np.ndarray:
        return cv2.resize(read_photo(self.path), self.size, interpolation=cv2.INTER_AREA)


def list_photos(folders: Sequence[Path]) -> list[Photo]:
    return [photo for folder in folders for photo in _list_folder(folder)]


def _list_folder(folder: Path) -> list[Photo]:
    coco = json.loads((folder / "annotations.json").read_bytes())
    persons = {kind["id"] for kind in coco["categories"] if kind["name"].lower() == "person"}
    if not persons:
        raise PasserbyError(f"{folder / 'annotations.json'} has no category named person")
    boxes: dict[tuple[int, bool], list[tuple[float, ...]]] = {}
    for label in coco["annotations"]:
        if label["category_id"] in persons:
            x, y, width, height = label["bbox"]
            key = label["image_id"], bool(label.get("iscrowd"))
            boxes.setdefault(key, []).append((x, y, x + width, y + height))
    photos, weight = [], WEIGHTS.get(folder.name, 1.0)
    for image in coco["images"]:
        scale = min(1, LONGEST_SIDE / max(image["width"], image["height"]))
        size = round(image["width"] * scale), round(image["height"] * scale)
        people, crowds = (
            np.reshape(boxes.get((image["id"], crowd), []), (-1, 4)) * scale
            for crowd in (False, True)
        )
        photos.append(Photo(folder / image["file_name"], size, people, crowds, weight))
    return photos
