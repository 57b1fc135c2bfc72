"""Precision and recall of the hub on streams of stills, half of them strangers.

    python -m bench.open_set STILLS [--diagram FILE.png]

A gallery of people passes one camera. Then as many pass another, in random order and at random
times, so that timing says nothing. Each set meets a model trained on the other five.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from bench.staging import Visit, guesses, link_counts, persons_given, played, precision_recall
from bench.unseen import model_without
from passerby.datasets.api import describe
from passerby_hub.reid.labels import Labels
from passerby_hub.reid.model import Model

SETS = ("prid2011", "viper", "cuhk01")
REPEATS = {10: 60, 100: 8, None: 2}  # by gallery size; None is as many as the set allows
MEAN_GAP = 20.0  # seconds between two people
BINS = (0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 1.0)


def stream(labels: Labels, size: int | None, random: np.random.Generator) -> list[Visit]:
    trial = labels.draw_trial(random)
    order = random.permutation(len(trial.probes))
    pairs = [(trial.probes[i], trial.gallery[i]) for i in order]
    unseen = set(labels.persons) - set(labels.persons[trial.gallery])
    strangers = list(random.permutation([r for r, p in enumerate(labels.persons) if p in unseen]))
    half = (
        size // 2
        if size
        else min((len(pairs) + len(strangers)) // 2, len(pairs) if strangers else len(pairs) // 3)
    )
    while len(strangers) < half:
        strangers.append(pairs.pop()[0])
    others = [match for _, match in pairs[half:]] + list(trial.gallery[len(trial.probes) :])
    gallery = ([match for _, match in pairs[:half]] + list(random.permutation(others)))[:size]
    probes = [probe for probe, _ in pairs[:half]] + strangers[:half]
    rows = [*random.permutation(gallery), *random.permutation(probes)]
    times = np.cumsum(random.exponential(MEAN_GAP, len(rows)))
    return [
        Visit(time, "ab"[i >= len(gallery)], labels.persons[row], row)
        for i, (time, row) in enumerate(zip(times.tolist(), rows, strict=True))
    ]


def measure(
    folder: Path, model: Model, size: int | None
) -> tuple[Counter, list[tuple[float, bool]]]:
    stills, counts, said = describe(folder), Counter(), []
    for seed in range(REPEATS[size]):
        visits = stream(stills.labels, size, np.random.default_rng(seed))
        with played(model, stills.features, visits) as hub:
            counts += link_counts(visits, persons_given(hub))
            said += guesses(hub, visits)
    return counts, said


def reliability(said: list[tuple[float, bool]]) -> list[tuple[float, float, int]]:
    """For each bin: the mean probability, the share that was right, and the count."""
    probability, right = np.array(said).T
    bins = np.digitize(probability, BINS[1:-1])
    return [
        (probability[m].mean(), right[m].mean(), m.sum())
        for b in np.unique(bins)
        for m in [bins == b]
    ]


def draw(curves: dict[str, list[tuple[float, float, int]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.6, 4.4), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    for name, curve in curves.items():
        axes.plot(*np.array(curve).T[:2], marker="o", label=f"gallery of {name}")
    axes.set(xlabel="probability given", ylabel="share that was right", xlim=(0, 1), ylim=(0, 1))
    axes.legend(frameon=False)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stills", type=Path)
    parser.add_argument("--diagram", type=Path)
    args = parser.parse_args()
    print("| precision / recall |", " | ".join(SETS), "| pooled |\n" + "| --- " * 5 + "|")
    curves = {}
    for size in REPEATS:
        results = [measure(args.stills / s, model_without(s, args.stills), size) for s in SETS]
        counts = [counts for counts, _ in results]
        cells = " | ".join(map(precision_recall, [*counts, sum(counts, Counter())]))
        print(f"| gallery of {size or 'all'} | {cells} |", flush=True)
        curves[str(size or "all")] = reliability([guess for _, said in results for guess in said])
    for name, curve in curves.items():
        print(f"{name}:", ", ".join(f"{p:.2f} -> {right:.2f} ({n})" for p, right, n in curve))
    if args.diagram:
        draw(curves, args.diagram)


if __name__ == "__main__":
    main()
