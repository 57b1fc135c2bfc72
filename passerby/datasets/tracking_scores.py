"""Scores multi-camera tracks against truth: IDF1, HOTA, and the links between cameras.

IDF1 (Ristani and others, 2016) and HOTA (Luiten and others, 2021) are taken over all cameras at
once, as if their footage were one sequence. A visit is one person's unbroken stay in one camera,
and takes the id that covers most of it. Each pair of visits in two cameras is a link to find, or
one to avoid.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from math import comb
from pathlib import Path

import numpy as np

from passerby.datasets.box_matching import Overlaps, assign, find_overlaps
from passerby.datasets.mot import TrackedBoxes, read_boxes
from passerby.paths import PathLike, as_path
from passerby_shared.errors import PasserbyError

LEAST_IOU = 0.5  # for IDF1, box F1 and links
HOTA_IOUS = np.arange(1, 20) / 20
VISIT_GAP_FRAMES = 50  # a longer absence ends a visit
LEAST_VISIT_FRAMES = 25


def score(truth: PathLike, results: PathLike) -> dict[str, float | None]:
    """Percentages, by the names that `passerby score --json` gives. None where nothing counts.

    Args:
        truth: A folder with a <camera>.txt in MOT format for each camera, or one such file. An id
            must mean one person in all cameras.
        results: The same for the tracks to score, or a replay's output folder.

    Example:
        print(passerby.score("scene/gt", "result")["idf1"])
    """
    return figures(count_scene(as_path(truth), as_path(results)))


def count_scene(truth: Path, results: Path) -> Counter:
    """Counts that can be added over scenes, for `figures`."""
    cameras = [_read_camera(*files) for files in _pair_files(truth, results)]
    counts: Counter = Counter()
    shared, visits = [], []
    for index, (people, found, overlaps) in enumerate(cameras):
        close = overlaps[overlaps.iou >= LEAST_IOU]
        matched = close[assign(close.truth, close.found, close.iou)]
        ids = people.person[close.truth], found.person[close.found]
        shared.append(_distinct(np.array([people.frame[close.truth], *ids]))[0][1:])
        visits += [(index, *visit) for visit in _visits(people, found, matched)]
        counts.update(
            boxes=len(people) + len(found),
            matched=len(matched.iou),
            identified_locally=_identified(shared[-1]),
        )
    counts["identified"] = _identified(np.hstack(shared))
    linked = [visit for visit in visits if visit[2] is not None]
    counts["links_true"] = _links([(camera, person) for camera, person, _ in visits])
    counts["links_made"] = _links([(camera, given) for camera, _, given in linked])
    counts["links_right"] = _links([(camera, tuple(ids)) for camera, *ids in linked])
    counts.update(_hota_counts(cameras))
    return counts


def figures(counts: Counter) -> dict[str, float | None]:
    boxes, right = counts["boxes"], counts["links_right"]
    hits, associated = (
        np.array([counts[f"{name}@{iou}"] for iou in HOTA_IOUS]) for name in ("hits", "associated")
    )
    deta, assa = hits / np.maximum(boxes - hits, 1), associated / np.maximum(hits, 1)
    ratios = {
        "idf1": (2 * counts["identified"], boxes),
        "hota": (np.sqrt(deta * assa).mean(), bool(boxes)),
        "deta": (deta.mean(), bool(boxes)),
        "assa": (assa.mean(), bool(boxes)),
        "idf1_local": (2 * counts["identified_locally"], boxes),
        "box_f1": (2 * counts["matched"], boxes),
        "link_precision": (right, counts["links_made"]),
        "link_recall": (right, counts["links_true"]),
        "link_f1": (2 * right, counts["links_made"] + counts["links_true"]),
    }
    return {name: round(float(100 * a / b), 1) if b else None for name, (a, b) in ratios.items()}


def _pair_files(truth: Path, results: Path) -> Iterator[tuple[Path, Path, Path]]:
    """For each camera, the files of its truth, of its results, and of the boxes to ignore."""
    for path in (truth, results):
        if not path.exists():
            raise PasserbyError(f"there is no {path}")
    truth = truth / "gt" if (truth / "gt").is_dir() else truth
    results = results / "tracks" if (results / "tracks").is_dir() else results
    files = sorted(truth.glob("[!.]*.txt")) if truth.is_dir() else [truth]
    if not files:
        raise PasserbyError(f"{truth} holds no truth: it needs a <camera>.txt for each camera")
    offered = sorted(results.glob("[!.]*.txt")) if results.is_dir() else [results]
    for file in files:
        found = offered[0] if len(files) == len(offered) == 1 else results / file.name
        if not found.is_file():
            raise PasserbyError(
                f"{results} has no {file.name}: each camera of the truth needs a file of its name, "
                "even an empty one"
            )
        yield file, found, file.resolve().parent.parent / "ignore" / file.name


def _read_camera(
    truth: Path, results: Path, ignore: Path
) -> tuple[TrackedBoxes, TrackedBoxes, Overlaps]:
    """Leaves out the found boxes that cover a box to ignore, and nobody in the truth."""
    people, found = read_boxes(truth), read_boxes(results)
    excused = np.zeros(len(found), bool)
    unscored = (people.score == 0) & people.score.any()  # MOT16 and later mark them so
    people, marked = people[~unscored], people[unscored]
    for ignored in (marked, read_boxes(ignore if ignore.is_file() else None)):
        overlaps = find_overlaps(ignored, found)
        excused[overlaps.found[overlaps.iou >= LEAST_IOU]] = True
    overlaps = find_overlaps(people, found)
    excused[overlaps.found[overlaps.iou >= LEAST_IOU]] = False
    overlaps, renumbered = overlaps[~excused[overlaps.found]], (~excused).cumsum() - 1
    return (
        people,
        found[~excused],
        Overlaps(overlaps.truth, renumbered[overlaps.found], overlaps.iou),
    )


def _identified(shared: np.ndarray) -> int:
    """The boxes that the best one-to-one map of persons to ids explains. `shared` is (2, boxes)."""
    pairs, boxes = _distinct(shared)
    return int(boxes[assign(pairs[0], pairs[1], boxes)].sum())


def _distinct(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct columns, and how often each occurs; many times as fast as `np.unique`."""
    columns = columns[:, np.lexsort(columns)]
    firsts = np.flatnonzero(np.diff(columns, prepend=columns[:, :1] - 1).any(axis=0))
    return columns[:, firsts], np.diff(firsts, append=columns.shape[1])


def _visits(
    people: TrackedBoxes, found: TrackedBoxes, matched: Overlaps
) -> Iterator[tuple[int, int | None]]:
    """Each visit's person, and the id that it was given, if any."""
    partner = np.full(len(people), -1)
    partner[matched.truth] = matched.found
    order = people.person.argsort(kind="stable")
    ends = (np.diff(people.person[order]) != 0) | (np.diff(people.frame[order]) > VISIT_GAP_FRAMES)
    for rows in np.split(order, np.flatnonzero(ends) + 1):
        if len(rows) >= LEAST_VISIT_FRAMES:
            votes = Counter(found.person[partner[rows][partner[rows] >= 0]].tolist())
            yield int(people.person[rows[0]]), votes.most_common(1)[0][0] if votes else None


def _links(visits: Sequence[tuple[int, Hashable]]) -> int:
    """The pairs of (camera, label) that share their label and not their camera."""
    anywhere, within = Counter(label for _, label in visits), Counter(visits)
    return sum(comb(n, 2) for n in anywhere.values()) - sum(comb(n, 2) for n in within.values())


def _hota_counts(cameras: list[tuple[TrackedBoxes, TrackedBoxes, Overlaps]]) -> dict[str, float]:
    """At each IoU threshold: the true positives, and the sum of their association scores.

    The association score of a true id and a found id is the Jaccard index of their boxes:
    shared / (the true id's + the found id's - shared).
    """
    people, found, overlaps = zip(*cameras, strict=True)
    # Each of these has an entry for each overlap.
    true_box, true_id, true_sizes = _pooled(people, [each.truth for each in overlaps])
    found_box, found_id, found_sizes = _pooled(found, [each.found for each in overlaps])
    ious = np.concatenate([each.iou for each in overlaps])
    keys = true_id * len(found_sizes) + found_id
    _, first, id_pair = np.unique(keys, return_index=True, return_inverse=True)
    sizes = true_sizes[true_id[first]] + found_sizes[found_id[first]]  # of each pair of ids
    # Boxes are assigned by IoU times their ids' alignment: the same index, with each overlap
    # counted by its share among those that compete for its two boxes.
    competing = np.bincount(true_box, ious)[true_box] + np.bincount(found_box, ious)[found_box]
    shared = np.bincount(id_pair, ious / (competing - ious))
    alignment = shared / (sizes - shared)
    matches = assign(true_box, found_box, alignment[id_pair] * ious)
    counts: dict[str, float] = {}
    for least in HOTA_IOUS:
        close = matches[ious[matches] >= least - 1e-12]
        hits = np.bincount(id_pair[close], minlength=len(sizes))
        counts[f"hits@{least}"] = int(hits.sum())
        counts[f"associated@{least}"] = float(hits @ (hits / (sizes - hits)))
    return counts


def _pooled(
    cameras: Sequence[TrackedBoxes], rows: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each camera's rows as rows of all the cameras, their ids from 0, and each id's boxes."""
    starts = np.cumsum([0, *map(len, cameras)])
    pooled = np.concatenate([own + start for own, start in zip(rows, starts, strict=False)])
    everyone = np.concatenate([boxes.person for boxes in cameras])
    _, ids, sizes = np.unique(everyone, return_inverse=True, return_counts=True)
    return pooled, ids[pooled], sizes
