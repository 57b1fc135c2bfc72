"""Checks that the two int8 networks give the same answers on other processors.

python bench/portability.py [--video FILE] NAME=COMMAND...

Each COMMAND starts a Python that can import passerby and shares this machine's files, such as
"qemu-x86_64 -cpu Haswell .venv/bin/python". bench/portability.sh sets up the usual ones.
"""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from passerby_edge.detection.detector import Detector
from passerby_edge.features.embedder import Embedder
from passerby_edge.runtime import WEIGHTS, Network

FRAMES = 3  # an emulator takes seconds for each
SIZE = (384, 288)
LEAST_SCORE = 0.4
MAX_SHIFT, MIN_COSINE = 2.0, 0.995  # pixels; beyond these, answers are not the same
CONTROL_SUM = 64 * 255 * 127


def write_questions(folder: Path, video: Path | None) -> None:
    # Imported here, so that the emulated Pythons need not load them.
    import av
    import onnx.parser

    from passerby.demo.site import draw_site

    if not video:
        draw_site(folder)
    with av.open(video or folder / "hall.mp4") as clip:
        every = clip.streams.video[0].frames // (FRAMES + 1)
        chosen = (frame for i, frame in enumerate(clip.decode(video=0)) if i and i % every == 0)
        images = [cv2.resize(next(chosen).to_ndarray(format="bgr24"), SIZE) for _ in range(FRAMES)]
    detector = Detector()
    crops = [
        cv2.resize(image[top:bottom, left:right], (80, 160))
        for image in images
        for left, top, right, bottom, _ in detector(image, LEAST_SCORE)[:3].clip(0).astype(int)
    ]
    np.savez(folder / "questions.npz", images=images, crops=crops)
    # The control has full 8-bit weights. Where it goes wrong, the emulator really lacks VNNI.
    control = f"""<ir_version: 7, opset_import: ["": 13]>
        control (uint8[1, 4, 16, 3] image) => (int32[3, 1] sums)
        <int64[2] shape = {{3, 64}}, int8[64, 1] weights = {{{",".join(["127"] * 64)}}}>
        {{ rows = Reshape(image, shape)  sums = MatMulInteger(rows, weights) }}"""
    onnx.save(onnx.parser.parse_model(control), folder / "control.onnx")


def answer(folder: Path) -> dict[str, np.ndarray]:
    questions = np.load(folder / "questions.npz")
    detector, images = Detector(), questions["images"]
    return {
        "cells": np.concatenate(Network(WEIGHTS / "person-detector.onnx")(images[:1]), axis=None),
        "boxes": np.concatenate([detector(image, LEAST_SCORE) for image in images]),
        "vectors": Embedder()(list(questions["crops"])),
        "control": Network(folder / "control.onnx")(np.full((1, 4, 16, 3), 255, np.uint8))[0],
    }


def compare(name: str, ours: dict[str, np.ndarray], theirs: dict[str, np.ndarray]) -> bool:
    shifts = abs(ours["boxes"][:, None, :4] - theirs["boxes"][:, :4]).max(2).min(1, initial=np.inf)
    cosine = (ours["vectors"] * theirs["vectors"]).sum(1).min()
    print(
        f"{name}: {np.mean(ours['cells'] == theirs['cells']):.2%} of the detector's outputs equal;",
        f"{len(theirs['boxes'])} boxes for {len(shifts)}, within {shifts.max():.2f} px;",
        f"least cosine of {len(ours['vectors'])} crops {cosine:.5f};",
        f"8-bit weights {'are safe' if theirs['control'].item() == CONTROL_SUM else 'saturate'}",
        flush=True,
    )
    return len(theirs["boxes"]) == len(shifts) and shifts.max() <= MAX_SHIFT and cosine > MIN_COSINE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("others", nargs="*", metavar="NAME=COMMAND")
    parser.add_argument("--video", type=Path, help="footage with people; drawn if left out")
    parser.add_argument("--answer", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.answer:
        np.savez(args.answer / "answers.npz", allow_pickle=False, **answer(args.answer))
        return
    agreed = []
    with TemporaryDirectory() as name:
        write_questions(folder := Path(name), args.video)
        ours = answer(folder)
        for other in args.others:
            label, _, command = other.partition("=")
            subprocess.run([*shlex.split(command), __file__, "--answer", folder], check=True)
            agreed.append(compare(label, ours, dict(np.load(folder / "answers.npz"))))
    sys.exit(0 if all(agreed) else "the answers differ")


if __name__ == "__main__":
    main()
