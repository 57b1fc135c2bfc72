"""Merges site.toml with the caller's arguments, which take precedence."""

from collections.abc import Iterable
from pathlib import Path

from passerby.replay.parts import Setup
from passerby.replay.timeline.cameras import check_names
from passerby.replay.watching import networks
from passerby_hub.reid.model import Model
from passerby_shared.config.rules import Rules
from passerby_shared.config.settings import Site
from passerby_shared.errors import PasserbyError


def rules_for(site: Site, cameras: Iterable[str] | None, least_probability: float | None) -> Rules:
    rules = site.matching
    # With [[camera]] tables, the footage may be of only some of them.
    if cameras is not None and not site.camera:
        routed = [name for route in rules.routes for name in route.between]
        check_names(dict.fromkeys(cameras), routed, "matching.routes")
    if least_probability is None:
        return rules
    if not 0.5 <= least_probability < 1:
        raise PasserbyError("the least probability must be at least 0.5 and below 1, such as 0.9")
    return rules.model_copy(update={"least_probability": least_probability})


def setups_for(site: Site, cameras: Iterable[str], chosen: Setup) -> dict[str, Setup]:
    tables, cameras = {camera.name: camera for camera in site.camera}, list(cameras)
    unmatched = [name for name in cameras if name not in tables]
    unused = [table for name, table in tables.items() if name not in cameras]
    if unmatched and any(table.masks or table.lines or table.zones for table in unused):
        raise PasserbyError(
            f"the site has masks, lines or zones, but no [[camera]] named {unmatched[0]!r}, as the "
            "footage is: rename the one or the other, so that none is missed"
        )
    setups = {}
    for name in cameras:
        table = tables.get(name) or Setup()
        setups[name] = Setup(
            table.masks,
            _absolute(chosen.detector or table.detector),
            _absolute(chosen.embedder or site.embedder),
            chosen.providers or table.providers,
            chosen.hardware or table.hardware,
            table.rotate,
        )
    return setups


def model_for(path: Path | None, setup: Setup) -> Model:
    """Refuses now, before hours of work, an embedder that the model does not know."""
    model = Model.load(path)
    if refusal := model.refusal(networks(setup)[1].signature):
        raise PasserbyError(f"this replay cannot use the model: {refusal}")
    return model


def _absolute(path: Path | None) -> Path | None:
    return path and path.absolute()
