"""Refits a site's model from its store, and installs it if it is better."""

from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from passerby.datasets.site_links import read_links
from passerby_hub.reid.model import Model
from passerby_hub.reid.refit import Refit, refit
from passerby_hub.store.database import DATABASE_NAME, open_for_reading
from passerby_shared.config.settings import BASE_MODEL_NAME, MODEL_NAME
from passerby_shared.errors import PasserbyError

LEAST_PEOPLE = 30  # with fewer, chance decides the comparison, and averages hide nobody
LEAST_FRESH = 15  # linked since the last refit, to compare on
SITE = "this site's links"  # what a refitted model says it was trained on


@dataclass(frozen=True)
class Calibrated:
    people: int
    held_out: int
    answers: int
    refit: Refit | None  # None if too few people are new since the last one
    written: Path | None


def calibrate(folder: Path, model: Path | None, write: bool = True) -> Calibrated:
    """`folder` holds the store, and `model` is the one in use, or None for the default."""
    if not (folder / DATABASE_NAME).is_file():
        raise PasserbyError(
            f"{folder} holds no {DATABASE_NAME}: name a hub's data folder, or a replay's output."
        )
    current = base = Model.load(model)
    own_base = folder / BASE_MODEL_NAME
    if SITE in current.trained_on:
        # Never from an earlier refit, which would carry its people along for ever.
        base = Model.load(own_base if own_base.exists() else None)
        if reason := base.refusal(current.signature):
            raise PasserbyError(f"{model} was not refitted from {own_base}: {reason}.")
    with closing(open_for_reading(folder / DATABASE_NAME)) as db:
        links = read_links(db, base)
    linked = links.labels.paired() if len(links.labels) else np.empty(0)
    if len(linked) < LEAST_PEOPLE:
        raise PasserbyError(
            f"Too few people to calibrate on: {len(linked)} are linked across cameras and still "
            f"have their crops, and it takes {LEAST_PEOPLE}. Gather more, or confirm candidates."
        )
    fresh = ~np.isin(links.keys, current.fingerprints)
    held_out = len(np.intersect1d(linked, links.labels.persons[fresh]))
    if held_out < LEAST_FRESH:
        return Calibrated(len(linked), held_out, links.answers, None, None)
    result = refit(base, current, links.features, links.labels, fresh)
    if not (result.better and write):
        return Calibrated(len(linked), held_out, links.answers, result, None)
    if model is None:
        own_base.unlink(missing_ok=True)
    elif base is current:
        base.save(own_base)
    people = np.unique(links.keys[np.isin(links.labels.persons, linked)])
    refitted = replace(result.model, trained_on=(*base.trained_on, SITE), fingerprints=people)
    refitted.save(folder / MODEL_NAME)
    return Calibrated(len(linked), held_out, links.answers, result, folder / MODEL_NAME)
