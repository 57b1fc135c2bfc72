"""Search by time and camera, by a track, or by a photo."""

from typing import Annotated, Literal

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Request, Response

from passerby_hub.store.queries.likeness import Likeness, likenesses, search_earlier
from passerby_hub.store.queries.tracks import StoredTrack, best_picture, find_tracks, tracks_by_id
from passerby_hub.web.context import Context, Given, Id, Limit, Moment, Page, found
from passerby_shared.protocol.features import Features
from passerby_shared.protocol.messages import LATEST_TIME

router = APIRouter(prefix="/api", tags=["search"])
BINARY = {"schema": {"type": "string", "format": "binary"}}
Among = Annotated[
    Literal["all", "gallery", "earlier"],
    Query(description="The gallery is searched at once; earlier persons are read from disk"),
]
JPEG: dict = {200: {"content": {"image/jpeg": BINARY}}}


@router.get("/tracks")
def tracks(
    context: Given,
    camera: str | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    before: Annotated[str | None, Query(pattern=r"^[0-9]{1,12}\.[0-9]{1,30}_[0-9]{1,15}$")] = None,
    limit: Limit = 60,
) -> Page[StoredTrack]:
    """The tracks in view at some time in the range, latest first."""
    started, _, last = (before or f"{LATEST_TIME}_0").partition("_")
    times = since.timestamp() if since else 0, until.timestamp() if until else LATEST_TIME
    with context.reading() as db:
        items = find_tracks(db, limit + 1, camera, *times, (float(started), int(last)))
        if not items[limit:]:
            return Page(items=items, next=None)
        # The stored start is finer than a datetime, and the cursor must be exact.
        query = "SELECT started, id FROM tracks WHERE id = ?"
        [(started, last)] = db.execute(query, (items[limit - 1].id,))
    return Page(items=items[:limit], next=f"{started:.20f}_{last}")


@router.get("/tracks/{track}")
def one_track(context: Given, track: Id) -> StoredTrack:
    with context.reading() as db:
        return found(tracks_by_id(db, [track]).get(track), f"track {track}")


@router.get("/tracks/{track}/picture", response_class=Response, responses=JPEG)
def picture(context: Given, track: Id) -> Response:
    """The track's best crop."""
    with context.reading() as db:
        jpeg = found(best_picture(db, track), f"picture of track {track}")
    return Response(jpeg, media_type="image/jpeg")


@router.get("/search/track/{track}")
def like_track(
    context: Given, track: Id, among: Among = "all", limit: Limit = 20
) -> list[Likeness]:
    """The persons who look most like a track."""
    one_track(context, track)
    return _search(context, track, among, limit)


@router.post(
    "/search/photo",
    openapi_extra={"requestBody": {"required": True, "content": {"image/*": BINARY}}},
)
async def like_photo(
    request: Request, context: Given, among: Among = "all", limit: Limit = 20
) -> list[Likeness]:
    """The persons who look most like the largest person in a photo. The body is
    the picture's bytes; it is not kept."""
    photo = await request.body()
    turn: CapacityLimiter = request.app.state.photo_turn
    return await to_thread.run_sync(
        lambda: _search(context, context.describe_photo(photo), among, limit), limiter=turn
    )


def _search(context: Context, probe: Features | int, among: str, limit: int) -> list[Likeness]:
    hits, model = context.host.call(
        lambda hub, _: ([] if among == "earlier" else hub.search(probe, limit), hub.model)
    )
    with context.reading() as db:
        if among != "gallery":
            hits += search_earlier(db, model, probe, limit)
        return likenesses(db, hits, limit)
