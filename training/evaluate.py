"""Scores ONNX networks by themselves, through the classes that workers use. Needs no torch."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import av
import cv2
import numpy as np
import typer

from passerby.datasets.box_matching import iou
from passerby.datasets.layouts import Still, load_stills
from passerby.datasets.mot import read_boxes
from passerby.datasets.tracking_scores import LEAST_IOU
from passerby_edge.detection.detector import Detector
from passerby_edge.features.embedder import Embedder
from passerby_edge.video.photos import read_photo
from passerby_hub.reid.labels import Labels

LEAST_SCORE = 0.02  # the lowest that counts towards AP
THRESHOLD = 0.4  # at which recall and precision are given
SHORT_CLIP = 900  # frames; every 5th is scored up to this, and every 15th beyond
SPLITS = 50

app = typer.Typer(add_completion=False, no_args_is_help=True)


@app.command()
def detector(scenes: list[Path], network: Path | None = None, side: int = 640) -> None:
    """AP50, recall and precision on SCENES: <camera>.mp4, with MOT truth in gt/<camera>.txt."""
    detect = Detector(network)
    for scene in scenes:
        people = 0
        results: list[tuple[float, bool]] = []
        for image, truth in _frames(scene):
            scale = side / max(image.shape[:2])
            rows = detect(cv2.resize(image, None, fx=scale, fy=scale), LEAST_SCORE)
            boxes = (rows[:, :4] / scale).clip(0, image.shape[1::-1] * 2)
            results += zip(rows[:, 4], _matched(boxes, truth), strict=True)
            people += len(truth)
        scores, right = np.reshape(sorted(results, key=lambda row: -row[0]), (-1, 2)).T
        precision = right.cumsum() / np.arange(1, len(right) + 1)
        ap = (np.maximum.accumulate(precision[::-1])[::-1] * right).sum() / people
        kept = right[scores > THRESHOLD]
        print(
            f"{scene.name:20} {people:5} boxes  AP50 {ap:.1%}  recall {kept.sum() / people:.1%}",
            f" precision {kept.sum() / max(len(kept), 1):.1%}",
        )


@app.command()
def embedder(stills: list[Path], network: Path | None = None) -> None:
    """Rank-1 and mAP by cosine alone, on sets of STILLS that `passerby evaluate` can read."""
    embed = Embedder(network)
    for data in map(load_stills, stills):
        vectors = np.concatenate([embed([read_photo(still.path)]) for still in data.images])
        rank1, mean_ap = rank_scores(vectors, labels_of([data.images]))
        print(f"{data.name:20} rank-1 {rank1:.1f}  mAP {mean_ap:.1f}")


def labels_of(sets: Sequence[Sequence[Still]]) -> Labels:
    rows = [
        (f"{site}/{still.person}", f"{site}/{still.camera}", str(site))
        for site, stills in enumerate(sets)
        for still in stills
    ]
    return Labels(*(np.unique(column, return_inverse=True)[1] for column in np.array(rows).T))


def rank_scores(vectors: np.ndarray, labels: Labels) -> tuple[float, float]:
    """Single-shot rank-1 and mAP in percent, over seeded splits that test half of the pairs."""
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    chance, paired, ranks = np.random.default_rng(0), labels.paired(), []
    for _ in range(SPLITS):
        tested = ~np.isin(labels.persons, chance.permutation(paired)[: len(paired) // 2])
        trial, among = labels[tested].draw_trial(chance), vectors[tested]
        table = among[trial.probes] @ among[trial.gallery].T
        ranks.append((table >= table.diagonal()[:, None]).sum(1))
    return 100 * float(np.mean(np.equal(ranks, 1))), 100 * float(np.mean(1 / np.array(ranks)))


def _frames(scene: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for path in sorted(scene.glob("*.mp4")):
        truth = read_boxes(scene / "gt" / f"{path.stem}.txt")
        with av.open(path) as video:
            every = 15 if video.streams.video[0].frames > SHORT_CLIP else 5
            for index, frame in enumerate(video.decode(video=0)):
                if index % every == 0:
                    yield frame.to_ndarray(format="bgr24"), truth.xyxy[truth.frame == index + 1]


def _matched(boxes: np.ndarray, truth: np.ndarray) -> Iterator[bool]:
    """Whether each box, best first, fits a true one that no better box has taken."""
    table = iou(boxes[:, None], truth)
    table[table < LEAST_IOU] = 0
    for fit in table:
        yield (found := bool(fit.any()))
        if found:
            table[:, fit.argmax()] = 0


if __name__ == "__main__":
    app()
