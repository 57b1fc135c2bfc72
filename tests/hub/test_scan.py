import numpy as np

from passerby_hub.matching.scan import Scan


def test_the_scan_finds_what_exact_search_does_and_never_a_dropped_row():
    random = np.random.default_rng(0)
    templates = random.standard_normal((3000, 32)) @ random.standard_normal((32, 704))
    templates = (templates / np.linalg.norm(templates, axis=1, keepdims=True)).astype(np.float32)
    scan = Scan(704, slice(320, 704))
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
    assert np.allclose(scan.cosines(60, [61, 62]), templates[61:63] @ templates[60], atol=0.002)
