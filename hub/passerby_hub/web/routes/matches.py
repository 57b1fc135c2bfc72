"""Matches, the review queue, and an operator's answers."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field

from passerby_hub.hub import Hub
from passerby_hub.store.queries.pairs import Pair, latest_matches, review_queue
from passerby_hub.store.queries.tracks import tracks_by_id
from passerby_hub.web.context import MAX_ID, Given, Limit, Page, found
from passerby_shared.protocol.events import Event

router = APIRouter(prefix="/api", tags=["matches"])


class Answer(BaseModel, strict=True, extra="forbid"):
    track: int = Field(ge=1, le=MAX_ID)
    other: int = Field(ge=1, le=MAX_ID)
    same: bool


@router.get("/matches")
def matches(
    context: Given, before: Annotated[int, Query(ge=1, le=MAX_ID)] = MAX_ID, limit: Limit = 24
) -> Page[Pair]:
    """Newest first, with the reasons for each."""
    with context.reading() as db:
        pairs = latest_matches(db, before, limit + 1)
    return Page(items=pairs[:limit], next=str(pairs[limit - 1].seq) if pairs[limit:] else None)


@router.get("/review")
def review(context: Given, limit: Limit = 24) -> list[Pair]:
    """The doubtful pairs on which an answer would tell the most."""
    with context.reading() as db:
        return review_queue(db, limit)


@router.post("/answers")
def answer(context: Given, answer: Answer) -> list[Event]:
    """Says whether two tracks are one person. Returns the corrections that this published."""
    if answer.track == answer.other:
        raise HTTPException(400, "an answer needs two different tracks")

    def judge(hub: Hub, now: float) -> list[Event]:
        tracks = tracks_by_id(hub.db, (answer.track, answer.other))
        for track in (answer.track, answer.other):
            found(tracks.get(track), f"track {track}")
        return hub.judge(answer.track, answer.other, answer.same, now)

    return context.host.call(judge)
