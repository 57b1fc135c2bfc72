"""Reads the people out of an ultralytics export."""

import ast
from pathlib import Path
from typing import Any

import numpy as np

from passerby_edge.runtime import Network
from passerby_shared.errors import PasserbyError

PERSON = {"person", "persons", "people", "pedestrian", "pedestrians", "human", "humans"}
UNNAMED = {"item", "0", "class0"}  # what ultralytics calls the only class when it is not told
TASKS = ("detect", "segment", "pose")  # these begin with upright boxes; masks and joints follow
TRIAL_SIZE = (256, 256)
TRAINED_SIZE = (640, 640)  # RT-DETR's
COCO_CLASSES = 80  # the first is the person
MAX_LISTED = 1000  # more rows than this are anchors, in a layout that we do not know


class Yolo:
    """Proposes boxes from one of three layouts of the first output:

    - YOLOv8 and YOLO11: (batch, 4 + classes, anchors); centre and size, then a score per class;
    - YOLO26, YOLOv10 and `nms=True`: (batch, 300, 6); corners, score, class;
    - RT-DETR: the same, but with centre and size as shares of the input.
    """

    def __init__(self, network: Network, source: Path) -> None:
        self._network, self._source = network, source
        task = network.metadata.get("task", "detect")
        if task not in TASKS:
            raise PasserbyError(f"{source} is a model for {task!r:.30}; name one that detects")
        self._shares = network.metadata.get("head") == "RTDETRDecoder"
        self.size = network.size or (TRAINED_SIZE if self._shares else None)
        self.stride = min(max(self._read("stride", int), 32), 128)
        names = self._read("names", dict)
        trial = network(np.zeros((1, *(self.size or TRIAL_SIZE)[::-1], 3), np.uint8))[0]
        _, rows, columns = trial.shape if np.ndim(trial) == 3 else (0, 0, 0)
        declared = self._read("end2end", bool) or self._read("args", dict).get("nms") is True
        extras = task != "detect"
        classes = len(names) or COCO_CLASSES
        if not declared and (rows == 4 + classes or (extras and 4 + classes < rows < columns)):
            self._listed = False
        elif (columns == 6 or (extras and columns > 6)) and (declared or rows <= MAX_LISTED):
            self._listed = True
        else:
            raise PasserbyError(
                f"{source} is no detector that passerby can read: its first output has shape "
                f"{np.shape(trial)}; export it with `yolo export format=onnx dynamic=True`"
            )
        # A network that lists its best 300 fails with fewer anchors: 160 x 160 pixels have 525.
        self.least_side = 160 if self._listed else self.stride
        self._persons = self._find_persons(names) if names or self._listed else [0]

    def __call__(self, image: np.ndarray, least_score: float) -> tuple[np.ndarray, np.ndarray]:
        """Corners (n, 4) and scores (n), duplicates included."""
        output = self._network(image[None])[0][0]
        if self._listed:
            boxes, scores = output[:, :4], output[:, 4] * np.isin(output[:, 5], self._persons)
        else:
            boxes, scores = output[:4].T, output[4:][self._persons].max(0)
        hits = (scores > least_score) & np.isfinite(boxes).all(1)
        boxes = boxes[hits].astype(np.float32)
        if self._shares:
            boxes *= image.shape[1::-1] * 2
        if self._shares or not self._listed:
            boxes = np.hstack((boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2))
        return boxes, scores[hits]

    def _read(self, key: str, kind: type) -> Any:
        """A value of the metadata, which ultralytics writes with str(); empty if absent."""
        try:
            return kind(ast.literal_eval(self._network.metadata.get(key, repr(kind()))))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            raise PasserbyError(
                f"{self._source} has unreadable {key!r} in its metadata; export it again"
            ) from None

    def _find_persons(self, names: dict) -> list[int]:
        words = [str(name).strip().lower() for name in names.values()]
        wanted = PERSON | UNNAMED if len(words) == 1 else PERSON
        if persons := [number for number, word in enumerate(words) if word in wanted]:
            return persons
        raise PasserbyError(
            f"{self._source} has no class named person, pedestrian or human; "
            f"the `names` in its metadata are {words!r:.120}"
        )
