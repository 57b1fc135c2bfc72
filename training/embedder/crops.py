"""Person crops, held in the GPU's memory as uint8 NCHW."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from passerby.datasets.layouts import Still, load_stills
from passerby_edge.features.embedder import resize
from passerby_edge.video.photos import read_photo
from passerby_hub.reid.labels import Labels
from training.detector.photos import Photo
from training.device import DEVICE, autocast
from training.embedder.network import HEIGHT, WIDTH
from training.evaluate import labels_of, rank_scores

LEAST_HEIGHT = 56  # pixels, below which a crop shows too little of the clothes


@dataclass(frozen=True)
class Crops:
    images: Tensor
    labels: Labels


def list_people(folder: Path) -> list[Still]:
    """A data set's images, less Market-1501's distractors, which share a number."""
    return [s for s in load_stills(folder).images if not (s.part and s.person == "0000")]


def read_crop(still: Still) -> np.ndarray:
    return resize(read_photo(still.path), WIDTH, HEIGHT)


def load_crops(folders: Sequence[Path]) -> Crops:
    """Each folder is a site of its own."""
    sets = [list_people(folder) for folder in folders]
    with ThreadPoolExecutor() as pool:
        images = list(pool.map(read_crop, [still for stills in sets for still in stills]))
    return Crops(upload(images), labels_of(sets))


def upload(images: Sequence[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(images)).to(DEVICE).permute(0, 3, 1, 2).contiguous()


def cut_people(photo: Photo) -> list[np.ndarray]:
    """The upright people of a detection photo; whole bodies are given twice."""
    image, found = photo.read(), []
    for left, top, right, bottom in photo.people:
        width, height = max(right - left, 1), bottom - top
        if height >= LEAST_HEIGHT and 1.2 < height / width < 5:
            rows = slice(max(int(top - 0.02 * height), 0), int(bottom + 0.02 * height))
            columns = slice(max(int(left - 0.08 * width), 0), int(right + 0.08 * width))
            if (part := image[rows, columns]).size:
                found += [resize(part, WIDTH, HEIGHT)] * (2 if height > 2 * width else 1)
    return found


class Watched:
    """Data sets that a run is scored on for its log, and never trained on."""

    def __init__(self, folders: Sequence[Path] | None) -> None:
        self._sets = {folder.name: load_crops([folder]) for folder in folders or ()}

    @torch.no_grad()
    def report(self, model: Callable[[Tensor], Tensor]) -> str:
        cells = []
        for name, crops in self._sets.items():
            with autocast(), torch.compiler.set_stance("force_eager"):
                vectors = torch.cat([model(part / 255) for part in crops.images.split(512)])
            rank1, _ = rank_scores(vectors.float().cpu().numpy(), crops.labels)
            cells.append(f"{name} rank-1 {rank1:.1f}")
        return ", ".join(cells)
