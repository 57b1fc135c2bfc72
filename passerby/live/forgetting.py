"""Erases from a hub, running or not, from the spools on its machine, and from a replay's files."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from pydantic import ValidationError

from passerby.browsing.folders import Timekeeping
from passerby.replay.folder import UNFINISHED, discard_unfinished
from passerby.replay.outputs import refresh
from passerby_edge.transport.backlog import spool_folder
from passerby_edge.transport.scrubbing import scrub_spools, with_spooled_tracks
from passerby_hub.forgetting import erase
from passerby_hub.server.store_owner import HubRunning, StoreOwner
from passerby_hub.store.database import DATABASE_NAME, open_for_reading
from passerby_hub.store.erasure import erasures_of
from passerby_shared.config.settings import Site
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.client import Client
from passerby_shared.protocol.requests import Forget, Receipt

ERASING_SECONDS = 600.0  # for a hub to erase a long range


def request_for(
    persons: Sequence[int],
    start: str | None,
    end: str | None,
    camera: str | None,
    times: Timekeeping,
) -> Forget:
    if (start is None) != (end is None) or (camera and start is None):
        raise PasserbyError('a time range needs both --from and --to (which may be "now")')
    if not persons and start is None:
        raise PasserbyError("say what to forget: person numbers, or --from TIME --to TIME")
    between = (
        (times.read(start, False), times.read(end, True))
        if start is not None and end is not None
        else None
    )
    try:
        return Forget(persons=tuple(persons), between=between, camera=camera)
    except ValidationError:
        raise PasserbyError("person numbers start at 1, and a camera has a name") from None


def forget(site: Site, request: Forget) -> Receipt:
    database = site.data / DATABASE_NAME
    if not database.exists():
        if (site.data / UNFINISHED).exists():  # a first replay, cut short
            return Receipt(persons=0, tracks=0, unreached=_forget_in_files(site.data))
        raise PasserbyError(f"no hub has its data in {site.data}: give --site or --data")
    request = with_spooled_tracks(site.data, request)
    with ExitStack() as stack:  # on a full disk, the owner has made room for the spools' sake too
        try:
            owner = stack.enter_context(StoreOwner(site))
            receipt = owner.run(lambda hub: erase(hub, request, time.time()))
            elsewhere = ["the spools of workers with another data folder"]
        except HubRunning:
            with Client(site.locally()) as client:
                receipt = client.ask(request, Receipt, ERASING_SECONDS)
            elsewhere = []
        with closing(open_for_reading(database)) as db:
            scrubbed = scrub_spools(site.data, erasures_of(db))
    spools = tuple(name for name in receipt.spools if spool_folder(site.data, name) not in scrubbed)
    unreached = (*receipt.unreached, *elsewhere, *_forget_in_files(site.data))
    return receipt.model_copy(update={"unreached": unreached, "spools": spools})


def _forget_in_files(folder: Path) -> tuple[str, ...]:
    """Rewrites a replay's other files. Returns a line for each copy that is out of reach."""
    return (
        *map(str, discard_unfinished(folder) + refresh(folder)),
        "what subscribers, MQTT brokers and webhooks have kept",
        "backups, exports, and the cameras' own recordings",
    )
