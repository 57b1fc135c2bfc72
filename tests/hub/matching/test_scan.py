import numpy as np
import pytest

from passerby_hub.matching.scan import Scan


@pytest.mark.parametrize(
    "blocks",
    [
        {"lead": (704, 1)},
        {"rest": (320, 0.1), "lead": (384, 0.9)},
        {"before": (64, 0.3), "lead": (100, 0.4), "after": (33, 0.3)},
    ],
)
def test_the_scan_finds_what_exact_search_does_and_never_a_dropped_row(blocks):
    random, parts, slices = np.random.default_rng(0), [], {}
    for name, (size, weight) in blocks.items():
        start = sum(part.shape[1] for part in parts)
        part = random.standard_normal((3000, 12)) @ random.standard_normal((12, size))
        parts.append(weight**0.5 * part / np.linalg.norm(part, axis=1, keepdims=True))
        slices[name] = slice(start, start + size)
    templates = np.hstack(parts).astype(np.float32)
    scan = Scan(slices, {name: weight for name, (_, weight) in blocks.items()})
    for row, template in enumerate(templates):
        if row % 1000 == 0:
            scan.grow(row + 1100)
        scan.put(row, template)
    for row in range(50):
        scan.drop(row)
    exact = templates[:50] @ templates[50:].T
    for cosines, rows in zip(exact, scan.nearest(templates[:50], 24), strict=True):
        assert len(set(rows)) == 24 and rows.min() >= 50
        assert cosines[rows - 50].min() > np.sort(cosines)[-24] - 0.002
