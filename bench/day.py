"""A simulated day on five cameras, built from CUHK01, with a model that has not seen that set.

    python -m bench.day STILLS

Each visitor passes one to four cameras, a different picture of them at each. The set has only two
real cameras, so the five take turns at showing one or the other.
"""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.staging import STAY_SECONDS, Visit, link_counts, persons_given, played, precision_recall
from bench.unseen import model_without
from passerby.datasets.api import describe
from passerby_hub.analytics.visitors import count_visitors
from passerby_hub.reid.labels import Labels, groups
from passerby_hub.reid.model import Model
from passerby_shared.protocol.features import Features

VISITORS, HOURS, SEEDS = 500, 10, 3
SIDES = {"door": 0, "hall": 1, "shop": 0, "cafe": 0, "exit": 1}  # the real camera that each shows
WALKS = {("door", "hall"): 12, ("hall", "shop"): 25, ("hall", "cafe"): 40}  # median seconds
WALKS |= {("shop", "exit"): 300, ("cafe", "exit"): 900}
JOURNEYS = {
    ("door",): 0.1,
    ("door", "hall"): 0.15,
    ("door", "hall", "shop"): 0.1,
    ("door", "hall", "shop", "exit"): 0.4,
    ("door", "hall", "cafe", "exit"): 0.25,
}


def day(labels: Labels, random: np.random.Generator) -> list[Visit]:
    people, sides, visits = groups(labels.persons), np.unique(labels.cameras), []
    for index in random.permutation(len(people))[:VISITORS]:
        rows = random.permutation(people[index])
        unused = [[row for row in rows if labels.cameras[row] == side] for side in sides]
        journey = list(JOURNEYS)[random.choice(len(JOURNEYS), p=list(JOURNEYS.values()))]
        time = random.uniform(0, HOURS * 3600)
        for step, camera in enumerate(journey):
            if step:
                time += STAY_SECONDS + WALKS[journey[step - 1], camera] * random.lognormal(0, 0.4)
            visits.append(Visit(time, camera, index, unused[SIDES[camera]].pop()))
    return visits


def measure(model: Model, features: Features, visits: list[Visit]) -> tuple[Counter, str]:
    with played(model, features, visits) as hub:
        given, visitors = persons_given(hub), count_visitors(hub.db)
    truth, counts = np.array([visit.person for visit in visits]), link_counts(visits, given)
    for rows in groups(truth):
        if len(rows) > 1:
            alone = (given == given[rows[0]]).sum() == len(rows)
            counts.update(journeys=1, whole=int(alone and np.ptp(given[rows]) == 0))
    count = f"{visitors.estimate:.0f} ({visitors.low} to {visitors.high}; {visitors.ids} ids)"
    return counts, count


def main(stills: Path) -> None:
    model, cuhk = model_without("cuhk01", stills), describe(stills / "cuhk01")
    print(f"| | link precision / recall | journeys whole | visitors, of {VISITORS} |")
    print("| --- " * 4 + "|")
    for name, delay in (("on time", 0), ("hall an hour late", 3600)):
        counts, estimates = Counter(), []
        for seed in range(SEEDS):
            visits = day(cuhk.labels, np.random.default_rng(seed))
            visits = [replace(v, delay=delay) if v.camera == "hall" else v for v in visits]
            more, estimate = measure(model, cuhk.features, visits)
            counts += more
            estimates.append(estimate)
        whole = f"{100 * counts['whole'] / counts['journeys']:.1f}%"
        print(f"| {name} | {precision_recall(counts)} | {whole} | {', '.join(estimates)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
