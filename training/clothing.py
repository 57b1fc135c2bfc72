"""Fits the linear head behind search by clothes, and scores it with each set left out in turn.

    python -m training.clothing LABELS.csv STILLS [--out FILE]

LABELS has the columns set, person, upper, lower and backpack; a garment may have several colours,
with spaces between. STILLS has a folder for each set, whose files' names begin with the person's
number. It needs no torch, and takes about 20 s.
"""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import typer
from scipy.optimize import minimize

from passerby_edge.features.embedder import Embedder
from passerby_edge.video.photos import SUFFIXES, read_photo
from passerby_hub.search.clothing import ATTRIBUTES, COLOURS, SHIPPED_HEAD, ClothingHead

RIDGE = 1.0
TOP = 20  # precision is taken at this rank, for attributes that have as many right answers
# Few people wear orange trousers, so each person is also shown with a garment dyed.
DYED_PER_PERSON, DYED_WEIGHT = 3, 0.1
CROP_SIZE = 48, 128  # width and height, in which these are the garments' rows:
GARMENT_ROWS = {"upper": slice(22, 68), "lower": slice(64, 118)}
DYES = {  # BGR
    "black": (30, 28, 28),
    "grey": (125, 125, 125),
    "white": (225, 225, 225),
    "brown": (60, 90, 125),
    "red": (45, 40, 185),
    "orange": (35, 120, 230),
    "yellow": (65, 205, 225),
    "green": (70, 130, 60),
    "blue": (150, 85, 45),
    "purple": (135, 60, 105),
    "pink": (190, 160, 235),
}


@dataclass(frozen=True)
class Examples:
    embeddings: np.ndarray  # (n, embedding size)
    labels: np.ndarray  # (n, attributes)
    persons: np.ndarray  # (n,) from 0, or -1 for a dyed crop
    weights: np.ndarray  # (n,) a person's real crops sum to 1


def read_set(folder: Path, rows: list[dict[str, str]], embedder: Embedder) -> Examples:
    index = {int(row["person"]): at for at, row in enumerate(rows)}
    crops, persons = [], []
    for path in sorted(folder.rglob("*")):
        number = re.match(r"\d+", path.name)
        if path.suffix.lower() in SUFFIXES and number and int(number[0]) in index:
            crops.append(read_photo(path))
            persons.append(index[int(number[0])])
    labels = [_attributes(rows[person]) for person in persons]
    weights = 1 / np.bincount(persons)[persons]
    random, dyed = np.random.default_rng(0), DYED_PER_PERSON * len(set(persons))
    for at in random.choice(len(crops), dyed, p=weights / weights.sum()):
        part, colour = random.choice(list(GARMENT_ROWS)), random.choice(COLOURS)
        crops.append(dye(crops[at], part, colour, random))
        labels.append(_attributes(rows[persons[at]] | {part: colour}))
    return Examples(
        embedder(crops),
        np.array(labels),
        np.r_[persons, np.full(dyed, -1)],
        np.r_[weights, np.full(dyed, DYED_WEIGHT)],
    )


def dye(crop: np.ndarray, part: str, colour: str, random: np.random.Generator) -> np.ndarray:
    """Shifts, in CIELAB, the pixels that are near the garment's median colour."""
    image = cv2.resize(crop, CROP_SIZE).astype(np.float32) / 255
    garment = image[GARMENT_ROWS[part]]
    lab, quarter = cv2.cvtColor(garment, cv2.COLOR_BGR2Lab), len(garment) // 4
    median = np.median(lab[quarter:-quarter, 16:32], axis=(0, 1))
    distance = ((lab - median) ** 2 * (0.25, 1, 1)).sum(axis=2)
    central = np.clip((22 - abs(np.arange(48) - 23.5)) / 6, 0, 1)
    mask = cv2.GaussianBlur(np.exp(-((distance / 250) ** 2)) * central, (3, 3), 0)[..., None]
    shade = np.array(DYES[colour]) / 255 * random.uniform(0.7, 1.15) * random.uniform(0.92, 1.08, 3)
    target = cv2.cvtColor(np.float32([[shade.clip(0, 1)]]), cv2.COLOR_BGR2Lab)[0, 0]
    target[1:] *= random.uniform(0.6, 1)
    garment += mask * (cv2.cvtColor(lab - median + target, cv2.COLOR_Lab2BGR) - garment)
    return (255 * image).clip(0, 255).astype(np.uint8)


def ridge(sets: list[Examples]) -> tuple[np.ndarray, np.ndarray]:
    """Weights and intercepts. It ranks better than logistic regression on a set it never saw."""
    x, y, _, weights = (np.concatenate(part) for part in zip(*map(_fields, sets), strict=True))
    x_mean, y_mean = np.average(x, 0, weights), np.average(y, 0, weights)
    weighted = (x - x_mean).T * weights
    matrix = np.linalg.solve(weighted @ (x - x_mean) + RIDGE * np.eye(x.shape[1]), weighted @ y)
    return matrix, y_mean - x_mean @ matrix


def platt(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The slope and intercept that turn one attribute's scores into log odds."""

    def loss(line: np.ndarray) -> float:
        logits = line[0] * scores + line[1]
        return weights @ (np.logaddexp(0, logits) - labels * logits)

    return minimize(loss, np.array([6.0, -3.0])).x


def precision(scores: np.ndarray, labels: np.ndarray) -> float:
    asked = np.flatnonzero(labels.sum(axis=0) >= TOP)
    return float(np.mean([labels[np.argsort(-scores[:, at])[:TOP], at].mean() for at in asked]))


def main(labels: Path, stills: Path, out: Path = SHIPPED_HEAD) -> None:
    with labels.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    embedder = Embedder()
    sets = {
        name: read_set(stills / name, [row for row in rows if row["set"] == name], embedder)
        for name in sorted({row["set"] for row in rows})
    }
    print(f"{f'precision at {TOP}, left out':28} persons   crops")
    left_out, figures = [], []
    for name, test in sets.items():
        matrix, intercepts = ridge([other for other in sets.values() if other is not test])
        left_out.append(scores := test.embeddings @ matrix + intercepts)
        real = test.persons >= 0
        pooling = (test.persons == np.unique(test.persons[real])[:, None]) * test.weights
        by_person = precision(pooling @ scores, pooling @ test.labels > 0.5)
        figures.append((by_person, precision(scores[real], test.labels[real])))
        print(f"{name:28} {figures[-1][0]:7.1%} {figures[-1][1]:7.1%}")
    print("{:28} {:7.1%} {:7.1%}".format("mean", *np.mean(figures, axis=0)))
    _, truth, _, weights = map(np.concatenate, zip(*map(_fields, sets.values()), strict=True))
    columns = zip(np.concatenate(left_out).T, truth.T, strict=True)
    slopes, offsets = np.array([platt(*column, weights) for column in columns]).T
    matrix, intercepts = ridge(list(sets.values()))
    ClothingHead(embedder.signature, matrix * slopes, intercepts * slopes + offsets).save(out)


def _attributes(row: dict[str, str]) -> list[bool]:
    worn = {f"{part} {colour}" for part in GARMENT_ROWS for colour in row[part].split()}
    return [name in worn or (name == "backpack" and row[name] == "1") for name in ATTRIBUTES]


def _fields(examples: Examples) -> tuple[np.ndarray, ...]:
    return tuple(vars(examples).values())


if __name__ == "__main__":
    typer.run(main)
