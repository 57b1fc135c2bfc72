"""Search by time and camera, by clothes, by a track, or by a photo."""

from collections.abc import Callable
from typing import Annotated, Literal, TypeVar

from anyio import to_thread
from fastapi import APIRouter, Depends, Query, Request, Response

from passerby_hub.media import Photo
from passerby_hub.search import Hit
from passerby_hub.search.appearance import SHORTLIST_PERSONS, find_alike
from passerby_hub.search.clothing import Clothes, find_dressed
from passerby_hub.store.queries.persons import in_gallery
from passerby_hub.store.queries.tracks import (
    Scope,
    StoredTrack,
    best_picture,
    find_tracks,
    position_of,
    tracks_by_id,
)
from passerby_hub.web.context import (
    BINARY,
    JPEG,
    Context,
    ContextDep,
    Id,
    Limit,
    Moment,
    Page,
    found,
)
from passerby_shared.protocol.features import Features
from passerby_shared.protocol.messages import LATEST_TIME, Box

router = APIRouter(prefix="/api", tags=["search"])
T = TypeVar("T")
PHOTO_BODY = {"requestBody": {"required": True, "content": {"image/*": BINARY}}}
Among = Annotated[
    Literal["all", "gallery", "earlier"],
    Query(description="Keeps only the hits who can still be matched, or only the others"),
]


async def _scope(
    camera: str | None = None, since: Moment | None = None, until: Moment | None = None
) -> Scope:
    times = since.timestamp() if since else 0, until.timestamp() if until else LATEST_TIME
    return Scope(camera, *times)


ScopeDep = Annotated[Scope, Depends(_scope)]


@router.get("/tracks")
def tracks(
    context: ContextDep,
    scope: ScopeDep,
    before: Annotated[str | None, Query(pattern=r"^[0-9]{1,12}\.[0-9]{1,30}_[0-9]{1,15}$")] = None,
    limit: Limit = 60,
) -> Page[StoredTrack]:
    """The tracks in view at some time in the range, latest first."""
    started, _, last = (before or f"{LATEST_TIME}_0").partition("_")
    with context.reading() as db:
        items = find_tracks(db, scope, limit + 1, (float(started), int(last)))
        cursor = "{:.20f}_{}".format(*position_of(db, items[-2].id)) if items[limit:] else None
    return Page(items=items[:limit], next=cursor)


@router.get("/tracks/{track}")
def one_track(context: ContextDep, track: Id) -> StoredTrack:
    with context.reading() as db:
        return found(tracks_by_id(db, [track]).get(track), f"track {track}")


@router.get("/tracks/{track}/picture", response_class=Response, responses=JPEG)
def picture(context: ContextDep, track: Id) -> Response:
    """The track's best crop."""
    with context.reading() as db:
        jpeg = found(best_picture(db, track), f"picture of track {track}")
    return Response(jpeg, media_type="image/jpeg")


@router.get("/search/clothes")
def by_clothes(
    context: ContextDep, clothes: Annotated[Clothes, Depends()], scope: ScopeDep, limit: Limit = 20
) -> list[Hit]:
    """The persons most likely to wear all that is given, best first."""
    embedder = context.model.signature
    with context.reading() as db:
        return find_dressed(db, embedder, clothes, scope, limit)


@router.get("/search/track/{track}")
def by_track(
    context: ContextDep, track: Id, scope: ScopeDep, among: Among = "all", limit: Limit = 20
) -> list[Hit]:
    """The other persons who look most like a track, best first."""
    one_track(context, track)
    return _alike(context, track, scope, among, limit)


@router.post("/search/photo", openapi_extra=PHOTO_BODY)
async def by_photo(
    request: Request,
    context: ContextDep,
    scope: ScopeDep,
    pick: Annotated[int, Query(ge=1, description="As numbered by /api/search/people")] = 1,
    among: Among = "all",
    limit: Limit = 20,
) -> list[Hit]:
    """The persons who look most like someone in a photo, best first. The body is the picture's
    bytes; it is not kept."""

    def search(photo: Photo) -> list[Hit]:
        features = photo.describe(pick, context.model, context.embedder)
        return _alike(context, features, scope, among, limit)

    return await _with_photo(request, context, search)


@router.post("/search/people", openapi_extra=PHOTO_BODY)
async def people(request: Request, context: ContextDep) -> list[Box]:
    """The people in a photo, as left, top, right and bottom in shares. The most visible first."""
    return await _with_photo(request, context, lambda photo: photo.people)


async def _with_photo(request: Request, context: Context, use: Callable[[Photo], T]) -> T:
    content, limiter = await request.body(), request.app.state.photo_limiter
    return await to_thread.run_sync(lambda: use(context.open_photo(content)), limiter=limiter)


def _alike(
    context: Context, sought: Features | int, scope: Scope, among: str, limit: int
) -> list[Hit]:
    model = context.model
    with context.reading() as db:
        hits = find_alike(db, model, sought, scope, SHORTLIST_PERSONS)
        if among != "all":
            hits = [hit for hit in hits if in_gallery(db, hit.track.person) == (among == "gallery")]
    return hits[:limit]
