"""Searches a site's database by looks, whether or not its hub is running."""

from contextlib import closing
from pathlib import Path

from passerby.browsing.folders import database_in
from passerby.browsing.photo import describe_photo
from passerby_hub.hub import Hub
from passerby_hub.reid.model import Model
from passerby_hub.store.queries.likeness import Likeness, likenesses, search_earlier
from passerby_shared.config.settings import Site
from passerby_shared.protocol.features import Features


def find_alike(site: Site, sought: Path | int, limit: int, embedder: Path | None) -> list[Likeness]:
    """The persons most like a photo, or like a track."""
    database, model = database_in(site.data), Model.load(site.model_path)
    probe: Features | int = (
        sought
        if isinstance(sought, int)
        else describe_photo(sought, model, embedder or site.embedder)
    )
    with closing(Hub(database, model, site.matching, writable=False)) as hub:
        hits = hub.search(probe, limit) + search_earlier(hub.db, model, probe, limit)
        return likenesses(hub.db, hits, limit)
