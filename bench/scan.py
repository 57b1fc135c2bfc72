"""What the gallery's scan of bytes misses, against an exact search of the same real crops.

    python -m bench.scan STILLS

STILLS holds data sets that `passerby train` reads, a folder each. All their crops make one gallery,
and every tenth is a probe instead.
"""

import sys
from pathlib import Path

import numpy as np

from passerby.datasets.api import describe
from passerby_hub.matching.parameters import MatcherParameters
from passerby_hub.matching.scan import Scan
from passerby_hub.reid.model import Model

SHORTLIST = MatcherParameters().shortlist


def main(stills: Path) -> None:
    model, sets = Model.load(), sorted(path for path in stills.iterdir() if path.is_dir())
    units = np.vstack([model.unit(model.project(describe(folder).features)) for folder in sets])
    probes, gallery = units[::10], np.delete(units, np.s_[::10], axis=0)
    scan = Scan(model.blocks, model.weights)
    scan.grow(len(gallery))
    for row, template in enumerate(gallery):
        scan.put(row, template)
    exact = np.argsort(-probes @ gallery.T, axis=1)[:, :SHORTLIST]
    missed = ~(exact[:, :, None] == scan.nearest(probes, SHORTLIST)[:, None]).any(axis=2)
    print(f"{len(probes):,} probes, {len(gallery):,} templates")
    for best in (1, 10, SHORTLIST):
        print(f"missed of the exact best {best}: {missed[:, :best].mean():.2%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
