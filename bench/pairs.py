"""How well calibrated the probability is that two crops show one person.

    python -m bench.pairs DATA ...

Each DATA is a folder of labelled crops, or one with a tracks.csv of `person`, `camera` and `crops`.
Same and different pairs weigh alike, and half of the different pairs are from one camera. The last
line gives the factor and offset that would fit all these sets best, for `reidentifier.UNCENTRED`.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from scipy import optimize, special

import passerby
from passerby.datasets.reidentifier import UNCENTRED

PEOPLE = 200


def log_odds(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Of the pairs that are one person, and of those that are not."""
    if (folder / "tracks.csv").exists():
        with (folder / "tracks.csv").open() as file:
            rows = [
                (folder / r["crops"].split()[0], r["person"], r["camera"])
                for r in csv.DictReader(file)
            ]
        data = passerby.describe(
            passerby.Stills(folder.name, folder, tuple(passerby.Still(*row) for row in rows))
        )
    else:
        data = passerby.describe(folder)
    trial = data.labels.draw_trial(np.random.default_rng(0))
    probes = trial.probes[:PEOPLE]
    others = np.append(trial.gallery[: len(probes)], probes)
    table = passerby.Reidentifier.load().probabilities(data.features[probes], data.features[others])
    same = data.labels.persons[probes, None] == data.labels.persons[others]
    return special.logit(np.diag(table)), special.logit(table[~same])


def log_loss(same: np.ndarray, different: np.ndarray) -> float:
    return (np.logaddexp(0, -same).mean() + np.logaddexp(0, different).mean()) / 2


def main(folders: list[Path]) -> None:
    sets = {folder.name: log_odds(folder) for folder in folders}
    print("| set | log loss | right at 0.9 or more | right at 0.1 or less |\n" + "| --- " * 4 + "|")
    sure = special.logit(0.9)
    for name, (same, different) in sets.items():
        high = np.mean(same >= sure), np.mean(different >= sure)
        low = np.mean(different <= -sure), np.mean(same <= -sure)
        shares = (f"{right / (right + wrong):.1%}" for right, wrong in (high, low))
        print(f"| {name} | {log_loss(same, different):.2f} |", " | ".join(shares), "|")
    factor, offset = optimize.minimize(
        lambda line: sum(
            log_loss(*(line[0] * x + line[1] for x in pair)) for pair in sets.values()
        ),
        (1, 0),
    ).x
    print(f"best: {factor * UNCENTRED[0]:.2f}, {factor * UNCENTRED[1] + offset:.1f}")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
