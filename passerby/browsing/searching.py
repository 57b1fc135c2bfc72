"""Searches a site's database from outside, whether or not its hub is running."""

from contextlib import closing
from pathlib import Path

from passerby.browsing.folders import database_in
from passerby_hub.hub import Hub
from passerby_hub.learning.model import Model
from passerby_hub.web.queries.likeness import Likeness, likenesses
from passerby_shared.features import Features
from passerby_shared.settings import Site


def find_alike(site: Site, sought: Path | int, limit: int, embedder: Path | None) -> list[Likeness]:
    """The persons most like a photo, or like a track."""
    database, model = database_in(site.data), Model.load(site.model_path)
    probe: Features | int
    if isinstance(sought, Path):
        from passerby.browsing.photo import describe_photo

        probe = describe_photo(sought, model, embedder or site.embedder)
    else:
        probe = sought
    with closing(Hub(database, model, site.matching, writable=False)) as hub:
        return likenesses(hub.db, hub.search(probe, limit))
