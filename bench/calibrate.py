"""Does `passerby calibrate` help? Stills go through a real hub, as a site's first day and second.

    python -m bench.calibrate STILLS [SET ...]

On day one, half of a set's people pass both cameras, and the model (which has not seen the set) is
refitted from the store. On day two the other half come, and half of the second camera's visitors
are strangers. People come every 8 s on average, and take about 25 s from camera to camera.
"""

import sys
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from bench.unseen import model_without
from passerby.datasets.api import describe
from passerby.datasets.calibrating import calibrate
from passerby.datasets.features import Described
from passerby_hub.hub import Hub
from passerby_hub.reid.folds import Fold
from passerby_hub.reid.model import Model
from passerby_hub.reid.training import score_trials
from passerby_hub.store.database import DATABASE_NAME
from passerby_shared.centring import centred
from passerby_shared.config.rules import Rules
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.events import Match
from passerby_shared.protocol.messages import WHOLE_PICTURE, Body, Message, Sighting, TrackEnd

MEAN_GAP, WALK_SECONDS = 8, 25
DAYS = 3  # drawn for each set
Visits = list[tuple[float, int]]  # time, and row of the features


def feed(hub: Hub, data: Described, visits: Visits, start: float = 0) -> list[bool]:
    """Returns whether each match was right."""
    events, spool = [], str(start)
    for visit, (seconds, row) in enumerate(visits, 1):
        time = start + seconds
        sighting = Sighting(
            track=row + 1,
            started=time,
            origin=WHOLE_PICTURE,
            taken=time,
            box=WHOLE_PICTURE,
            quality=1,
            descriptors=data.features.descriptors[row].tobytes(),
            embedding=data.features.embeddings[row].tobytes(),
            thumbnail=b"",
        )
        bodies: list[Body] = [
            sighting,
            TrackEnd(track=row + 1, last_seen=time + 1, box=WHOLE_PICTURE),
        ]
        camera = f"camera {data.labels.cameras[row]}"
        events += hub.receive(
            [
                Message(camera=camera, spool=spool, number=2 * visit + i, time=time + i, body=body)
                for i, body in enumerate(bodies)
            ]
        )
    events += hub.finish()
    truth = true_persons(hub, data)
    return [truth[e.track] == truth[e.previous_track] for e in events if isinstance(e, Match)]


def true_persons(hub: Hub, data: Described) -> dict[int, int]:
    tracks = hub.db.execute("SELECT id, number - 1 FROM tracks")
    return {track: data.labels.persons[row] for track, row in tracks}


def answer_candidates(hub: Hub, data: Described, now: float) -> None:
    """A faultless operator says yes or no to each track's likeliest candidate."""
    truth = true_persons(hub, data)
    query = "SELECT track, other, max(probability) FROM candidates GROUP BY track"
    for track, other, _ in hub.db.execute(query).fetchall():
        hub.judge(track, other, bool(truth[track] == truth[other]), now, displace=True)


def day(data: Described, people: np.ndarray, seed: int, strangers: bool) -> tuple[Visits, int]:
    """The visits in order, and how many matches there are to find."""
    random = np.random.default_rng(seed)
    rows = np.flatnonzero(np.isin(data.labels.persons, people))
    trial = data.labels[rows].draw_trial(random)
    pairs = rows[np.c_[trial.probes, trial.gallery]][random.permutation(len(people))]
    times = random.exponential(MEAN_GAP, len(pairs)).cumsum()
    later = times + WALK_SECONDS * random.lognormal(0, 0.35, len(pairs))
    known = slice(None, None, 2 if strangers else 1)
    times, rows = np.r_[times[known], later], np.r_[pairs[known, 0], pairs[:, 1]]
    return sorted(zip(times.tolist(), rows.tolist(), strict=True)), len(pairs[known])


def second_day(model: Model, data: Described, people: np.ndarray) -> str:
    """Precision / recall of the matches / rank-1 among all of these people."""
    right, possible = [], 0
    for seed in range(DAYS):
        visits, count = day(data, people, seed, strangers=True)
        with (
            tempfile.TemporaryDirectory() as folder,
            closing(Hub(Path(folder, DATABASE_NAME), model, Rules(), durable=False)) as hub,
        ):
            right += feed(hub, data, visits)
        possible += count
    visits = np.isin(data.labels.persons, people)
    r = centred(model.project(data.features[visits]), data.labels.cameras[visits])
    trial = data.labels[visits].draw_trial(np.random.default_rng(0))
    [table] = score_trials(Fold(model, r, [trial], model.negatives), model.weights, model.olmans)
    rank1 = (table.argmin(axis=1) == np.arange(len(table))).mean()
    return " / ".join(f"{100 * x:.0f}" for x in (np.mean(right), sum(right) / possible, rank1))


def main(stills: Path, names: Sequence[str]) -> None:
    print("| set | taught by | people | log loss | precision / recall / rank-1 before | after |")
    print("| --- " * 6 + "|")
    for name in names:
        data, model = describe(stills / name), model_without(name, stills)
        first, second = np.array_split(
            np.random.default_rng(0).permutation(data.labels.paired()), 2
        )
        before = second_day(model, data, second)
        with (
            tempfile.TemporaryDirectory() as temporary,
            closing(Hub(Path(temporary, DATABASE_NAME), model, Rules(), durable=False)) as hub,
        ):
            folder, (visits, _) = Path(temporary), day(data, first, 0, strangers=False)
            model.save(folder / "unseen.npz")
            feed(hub, data, visits)
            for teacher in ("its own links", "an operator too"):
                if teacher == "an operator too":
                    answer_candidates(hub, data, now=visits[-1][0] + 60)
                try:
                    result = calibrate(folder, folder / "unseen.npz", write=False)
                except PasserbyError:
                    print(f"| {name} | {teacher} | too few | | {before} | |")
                    continue
                refit = result.refit
                assert refit
                losses = f"{refit.before.log_loss:.3f} to {refit.after.log_loss:.3f}"
                after = second_day(refit.model, data, second) + " (not kept)" * (not refit.better)
                print(f"| {name} | {teacher} | {result.people} | {losses} | {before} | {after} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["viper", "prid2011", "cuhk01"])
