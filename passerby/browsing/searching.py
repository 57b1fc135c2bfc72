"""Searches a data folder from outside, whether or not its hub is running."""

from contextlib import closing
from pathlib import Path

from passerby.browsing.folders import database_in, timekeeping_of
from passerby_hub.search import FITS, Hit
from passerby_hub.search.clothing import Clothes, find_dressed
from passerby_hub.store.database import open_for_reading
from passerby_hub.store.queries.tracks import Scope, StoredTrack, camera_names, find_tracks
from passerby_shared.config.settings import Site
from passerby_shared.errors import PasserbyError


class Search:
    """One search within a camera and a time range. `remarks` are for the user, beside results."""

    def __init__(
        self, site: Site, camera: str | None, start: str | None, end: str | None, limit: int
    ) -> None:
        self._site, self._limit, self._database = site, limit, database_in(site.data)
        self._times = timekeeping_of(site.data)
        self._scope = Scope(camera or None, *self._times.read_range(start, end))
        self.remarks: list[str] = []
        with closing(open_for_reading(self._database)) as db:
            if camera and camera not in (names := camera_names(db)):
                listed = ", ".join(names[:20]) or "none"
                raise PasserbyError(
                    f"no camera named {camera!r} has seen anybody; these have: {listed}"
                )

    def everyone(self) -> list[StoredTrack]:
        with closing(open_for_reading(self._database)) as db:
            return find_tracks(db, self._scope, self._limit)

    def dressed(self, clothes: Clothes) -> list[Hit]:
        from passerby_hub.reid.model import Model  # numba, which a search by time does not need

        embedder = Model.load(self._site.model_path).signature
        with closing(open_for_reading(self._database)) as db:
            return find_dressed(db, embedder, clothes, self._scope, self._limit)

    def alike(self, sought: Path | int, pick: int, embedder: Path | None) -> list[Hit]:
        """The persons most like the `pick`th person in a photo, or like a track."""
        from passerby.browsing.photo import Photo
        from passerby_hub.reid.model import Model
        from passerby_hub.search.appearance import find_alike

        model = Model.load(self._site.model_path)
        with closing(open_for_reading(self._database)) as db:
            if isinstance(sought, int):
                hits = find_alike(db, model, sought, self._scope, self._limit)
            else:
                photo = Photo(sought)
                features = photo.describe(pick, model, embedder or self._site.embedder)
                hits = find_alike(db, model, features, self._scope, self._limit)
                for number in range(1, len(photo.people) + 1) if photo.people[1:] else ():
                    left, top, right, bottom = photo.pixels(number)
                    self.remarks.append(
                        f"--pick {number}: at x {left} to {right}, y {top} to {bottom}"
                        + (" (searched for)" if number == pick else "")
                    )
        if hits and hits[0].probability < FITS:
            self.remarks.append("Nobody fits. These come nearest:")
        return hits

    def line(self, found: Hit | StoredTrack) -> str:
        if isinstance(found, Hit):
            return f"{found.probability:5.3f}  {self.line(found.track)}"
        seconds = (found.last_seen - found.started).total_seconds()
        names = f"person {found.person:<6} track {found.id:<6} {found.camera}"
        return f"{self._times.write(found.started)} {seconds:6.1f} s  {names}"
