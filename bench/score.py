"""Scores multi-camera tracks against truth, both as one MOT file per camera with global ids.

IDF1 is that of Ristani et al. (2016), over all cameras at once, at IoU 0.5. A visit is one
person's unbroken stay in one camera, and takes the id that covers most of it; every pair of visits
in two cameras is a link to find or to avoid. Boxes in a scene's `ignore` folder count neither way.
"""

from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

LEAST_IOU = 0.5
BREAK_FRAMES = 50  # a longer absence ends a visit
LEAST_VISIT_FRAMES = 25
NOBODY = np.empty((0, 6))


def by_frame(path: Path) -> dict[int, np.ndarray]:
    """Frame -> rows of (frame, id, left, top, width, height)."""
    if not path.exists() or not path.stat().st_size:
        return {}
    rows = np.loadtxt(path, delimiter=",", usecols=range(6), ndmin=2)
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    frames, starts = np.unique(rows[:, 0].astype(int), return_index=True)
    return dict(zip(frames.tolist(), np.split(rows, starts[1:]), strict=True))


def fits(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """IoU of each pair of rows, or 0 where it is too small to count."""
    a, b = these[:, None, 2:], those[None, :, 2:]
    far = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    common = np.maximum(far - np.maximum(a[..., :2], b[..., :2]), 0).prod(axis=2)
    iou = common / (a[..., 2:].prod(axis=2) + b[..., 2:].prod(axis=2) - common + 1e-9)
    return np.where(iou >= LEAST_IOU, iou, 0)


def count_scene(truth_dir: Path, result_dir: Path) -> Counter:
    counts: Counter = Counter()
    shared_boxes: Counter = Counter()
    visits = []
    for path in sorted(truth_dir.glob("*.txt")):
        truth, result = by_frame(path), by_frame(result_dir / path.name)
        ignored = by_frame(truth_dir.parent / "ignore" / path.name)
        seen: dict[float, list[tuple[int, float | None]]] = {}
        for frame in sorted(truth.keys() | result.keys()):
            people, found = truth.get(frame, NOBODY), result.get(frame, NOBODY)
            iou = fits(people, found)
            excused = fits(ignored.get(frame, NOBODY), found).any(axis=0) & ~iou.any(axis=0)
            counts["boxes"] += len(people) + int((~excused).sum())
            shared_boxes.update({(people[i, 1], found[j, 1]) for i, j in np.argwhere(iou)})
            partner = dict(zip(*linear_sum_assignment(iou, maximize=True), strict=True))
            for i, person in enumerate(people[:, 1]):
                given = found[partner[i], 1] if i in partner and iou[i, partner[i]] else None
                seen.setdefault(person, []).append((frame, given))
        for person, history in seen.items():
            visits += [(path.stem, person, given) for given in _visit_ids(history)]
    counts["identified"] = _best_mapping(shared_boxes)
    for (camera, person, given), (camera_2, person_2, given_2) in combinations(visits, 2):
        true, made = person == person_2, given is not None and given == given_2
        if camera != camera_2:
            counts.update(
                links_true=int(true), links_made=int(made), links_right=int(true and made)
            )
    return counts


def figures(counts: Counter) -> dict[str, float | None]:
    right, made, true = counts["links_right"], counts["links_made"], counts["links_true"]
    ratios = {
        "idf1": (2 * counts["identified"], counts["boxes"]),
        "link_precision": (right, made),
        "link_recall": (right, true),
        "link_f1": (2 * right, made + true),
    }
    return {name: round(100 * a / b, 1) if b else None for name, (a, b) in ratios.items()}


def _visit_ids(history: list[tuple[int, float | None]]) -> list[float | None]:
    breaks = np.flatnonzero(np.diff([frame for frame, _ in history]) > BREAK_FRAMES) + 1
    ids = []
    for start, end in zip([0, *breaks], [*breaks, len(history)], strict=True):
        if end - start >= LEAST_VISIT_FRAMES:
            votes = Counter(given for _, given in history[start:end] if given is not None)
            ids.append(votes.most_common(1)[0][0] if votes else None)
    return ids


def _best_mapping(shared_boxes: Counter) -> int:
    if not shared_boxes:
        return 0
    rows, columns = (
        np.unique(ids, return_inverse=True)[1] for ids in zip(*shared_boxes, strict=True)
    )
    table = np.zeros((rows.max() + 1, columns.max() + 1))
    table[rows, columns] = list(shared_boxes.values())
    return int(table[linear_sum_assignment(table, maximize=True)].sum())
