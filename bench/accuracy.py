"""Accuracy on every scene, variant, stream, simulated day and hard case.

    python -m bench.accuracy DATA [FOLDER...] [--only NAME...] [--parts | --choose] [--set JSON]

DATA holds video/, streams/, stills/ and rpifield_passages.csv. Each FOLDER holds further scenes,
such as hard cases. `--parts` leaves out each part of the matcher in turn. `--choose` chooses
constants with each site left out in turn, and measures that site with them.
"""

import argparse
import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from math import log
from pathlib import Path
from statistics import fmean

import numpy as np

from bench.simulated import open_set, rpifield_day, shop_day
from bench.sites import Outcome, Scene, Settings, Stream
from bench.variants import FILTERS, variant_of
from passerby.datasets.tracking_scores import figures

FIVE = ("wisenet_set1", "wisenet_set5_semi", "wisenet_set6", "wisenet_set8", "epfl_terrace1")
RATES = {"time_lapse": 2.333}  # what a user would give as --fps
BANDS = (0.3, 0.5, 0.7, 0.9, 0.97)
FEW = 50  # guesses, whose share right is mostly chance

# One recording, or one place, is one site: nothing is chosen on its other sets or variants.
SITES = {
    "WiseNET": [name for name in FIVE if name.startswith("wisenet")],
    "terrace": ["epfl_terrace1"],
    "NLPR": ["nlpr_mct3_semi"],
    "PETS": ["pets09_s2l2"],
    "station": ["station_early", "station_early_pairs"],
    "CUHK01": ["cuhk01 100", "shop day", "rpifield day", "rpifield rush"],
    "VIPeR": ["viper 100"],
    "PRID2011": ["prid2011 100"],
}
CHOICES = {  # beside the defaults
    "offset": (0.0, 1.2),
    "cohort": (3.0, 6.0),
    "camera_cohort": (2.5,),
    "knee": (8.0,),
    "same_view": (-1.0,),
    "slip_rate": (0.005,),
    "outlier_weight": (0.16,),
}
PARTS = {
    "nothing": {},
    "the five descriptors": {"blocks": ["embedding"]},
    "OL-MANS": {"olmans": "off"},
    "camera bias": {"bias_persons": 0, "bias_fewest_persons": 0},
    "cohort normalisation": {"cohort": 0, "camera_cohort_prior": 1e12},
    "learned routes": {"route_prior": 1e9},
    "motion and entry zones": {"longest_hidden": -1e9},
    "shared ground": {"fewest_correspondences": 10**6},
    "the second pass": {"passes": 0},
}

Cases = dict[str, Callable[[], Scene | Stream]]


def cases(data: Path, folders: Iterable[Path]) -> Cases:
    """Each is made when it is first run."""
    video, stills, found = data / "video", data / "stills", {}
    for folder in (video, *folders):
        for scene in sorted(path for path in folder.iterdir() if path.is_dir()):
            found[scene.name] = partial(Scene, scene, RATES.get(scene.name))
    for variant in FILTERS:
        for name in FIVE:
            found[f"{name} {variant}"] = lambda n=name, v=variant: Scene(variant_of(video / n, v))
    for stream in sorted((data / "streams").iterdir()):
        found[stream.name] = partial(Stream.read, stream)
    found["shop day"] = partial(shop_day, stills, 0)
    for name, first_frame in (("rpifield day", 70_000), ("rpifield rush", 230_000)):
        found[name] = partial(rpifield_day, stills, data / "rpifield_passages.csv", first_frame)
    for name in ("viper", "prid2011", "cuhk01"):
        found[f"{name} 100"] = partial(open_set, stills / name, 100, 0)
    return {name: cache(make) for name, make in found.items()}


def measure(every: Cases, names: Iterable[str], settings: Settings) -> dict[str, Outcome]:
    return {name: every[name]().run(settings) for name in names}


def pooled(outcomes: Iterable[Outcome]) -> dict[str, float | None]:
    return figures(sum((outcome.counts for outcome in outcomes), Counter()))


def merit(outcomes: Sequence[Outcome]) -> float:
    """The mean of link F1 and IDF1, less a point for every 4% of error in the visitors, and for
    every point by which doubtful guesses are overconfident. Too little confidence costs links."""
    scores = pooled(outcomes)
    ratio = sum(o.visitors.estimate for o in outcomes) / sum(o.people for o in outcomes)
    known = [scores[name] for name in ("link_f1", "idf1") if scores[name] is not None]
    excess = [p - right for o in outcomes for p, right in o.guesses if BANDS[0] < p <= BANDS[-1]]
    return fmean(known) - 25 * abs(log(ratio)) - 100 * max(sum(excess), 0) / (len(excess) + FEW)


def row(*cells: object) -> None:
    print("|", " | ".join("-" if cell is None else str(cell) for cell in cells), "|", flush=True)


def header(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def scores_of(outcomes: Iterable[Outcome]) -> list[float | None]:
    scores = pooled(outcomes)
    return [scores["idf1"], scores["link_precision"], scores["link_recall"]]


def report(outcomes: Iterable[tuple[str, Outcome]]) -> None:
    header("", "IDF1", "link precision", "link recall", "people", "visitors (interval)", "persons")
    done = {}
    for name, outcome in outcomes:
        done[name], count = outcome, outcome.visitors
        visitors = f"{count.estimate:.1f} ({count.low} to {count.high})"
        row(name, *scores_of([outcome]), outcome.people, visitors, count.ids)
    means = {}
    for variant in ("", *FILTERS):
        names = [f"{name} {variant}".strip() for name in FIVE]
        if done.keys() >= set(names):
            means[variant] = scores_of(done[name] for name in names)
    for variant, scores in means.items():
        row(f"the five scenes {variant}", *scores, None, None, None)
    if len(means) > 1:
        row("their mean", *np.mean(list(means.values()), axis=0).round(1), None, None, None)
    # A variant repeats its scene's guesses, and S2L1's truth gives whoever returns a new id.
    bands(o for name, o in done.items() if not name.endswith((*FILTERS, "s2l1")))


def bands(outcomes: Iterable[Outcome]) -> None:
    header("probability given", "its mean", "share right", "guesses")
    given, right = np.array([guess for o in outcomes for guess in o.guesses]).reshape(-1, 2).T
    for low, high in zip(BANDS, (*BANDS[1:], 1), strict=True):
        if (band := (low < given) & (given <= high)).any():
            shares = (f"{100 * values[band].mean():.1f}" for values in (given, right))
            row(f"{low} to {high}", *shares, band.sum())


def parts(every: Cases) -> None:
    columns = {"the five scenes": FIVE} | {s: SITES[s] for s in ("NLPR", "PETS", "station")}
    header("left out (IDF1, link precision, recall)", *columns)
    for part, settings in PARTS.items():
        scores = (scores_of(measure(every, names, settings).values()) for names in columns.values())
        row(part, *(" / ".join(f"{x:.0f}" for x in each if x is not None) for each in scores))


def choose(every: Cases) -> None:
    """Each constant is varied alone, and takes the value that does best on the other sites."""

    def merits(**settings: float) -> dict[str, float]:
        return {s: merit([*measure(every, names, settings).values()]) for s, names in SITES.items()}

    default = merits()
    tried = {name: {v: merits(**{name: v}) for v in values} for name, values in CHOICES.items()}
    header("gain in merit", *SITES)
    for name, values in tried.items():
        for value, scores in values.items():
            row(f"{name} = {value}", *(f"{scores[site] - default[site]:.1f}" for site in SITES))
    header("left out", "chosen without it, where not the default")
    outcomes = {}
    for site, names in SITES.items():
        chosen = {}
        for name, values in tried.items():
            gains = {
                v: sum(s[o] - default[o] for o in SITES if o != site) for v, s in values.items()
            }
            if gains[best := max(gains, key=gains.__getitem__)] > 0:
                chosen[name] = best
        row(site, chosen)
        outcomes |= measure(every, names, chosen)
    report(outcomes.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="cases whose names hold these")
    parser.add_argument("--set", type=json.loads, default={}, help="constants to change")
    parser.add_argument("--parts", action="store_true")
    parser.add_argument("--choose", action="store_true")
    args = parser.parse_args()
    every = cases(args.data, args.folders)
    if args.parts:
        parts(every)
    elif args.choose:
        choose(every)
    else:
        names = [name for name in every if any(part in name for part in args.only)]
        report((name, every[name]().run(args.set)) for name in names)


if __name__ == "__main__":
    main()
