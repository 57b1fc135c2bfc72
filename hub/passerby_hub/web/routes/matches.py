"""Matches, the review queue, and an operator's answers."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, Field

from passerby_hub.hub import Hub
from passerby_hub.store.answers import answer_by_id, answer_on, list_answers
from passerby_hub.store.queries.pairs import (
    AnsweredPair,
    Pair,
    answered_pairs,
    latest_matches,
    review_queue,
)
from passerby_hub.store.queries.tracks import tracks_by_id
from passerby_hub.web.context import MAX_ID, ContextDep, Id, Limit, Page, found
from passerby_shared.protocol.events import Event

router = APIRouter(prefix="/api", tags=["matches"])
Before = Annotated[int, Query(ge=1, le=MAX_ID)]


class NewAnswer(BaseModel, strict=True, extra="forbid"):
    track: int = Field(ge=1, le=MAX_ID)
    other: int = Field(ge=1, le=MAX_ID)
    same: bool
    displace: bool = False  # go on though it splits off tracks that were seen side by side


@router.get("/matches")
def matches(context: ContextDep, before: Before = MAX_ID, limit: Limit = 24) -> Page[Pair]:
    """Newest first, with the reasons for each."""
    with context.reading() as db:
        pairs = latest_matches(db, before, limit + 1)
    return Page(items=pairs[:limit], next=str(pairs[limit - 1].seq) if pairs[limit:] else None)


@router.get("/review")
def review(context: ContextDep, limit: Limit = 24) -> list[Pair]:
    """The doubtful pairs on which an answer would tell the most."""
    with context.reading() as db:
        return review_queue(db, limit)


@router.get("/answers")
def answers(context: ContextDep, before: Before = MAX_ID, limit: Limit = 24) -> Page[AnsweredPair]:
    """The operators' answers, newest first."""
    with context.reading() as db:
        pairs = answered_pairs(db, list_answers(db, before, limit + 1))
    return Page(items=pairs[:limit], next=str(pairs[limit - 1].id) if pairs[limit:] else None)


@router.post("/answers")
def answer(context: ContextDep, answer: NewAnswer, response: Response) -> list[Event]:
    """Says whether two tracks are one person. Returns the corrections that this published, and in
    the Location header what to DELETE to undo it."""
    pair = answer.track, answer.other
    if answer.track == answer.other:
        raise HTTPException(400, "an answer needs two different tracks")

    def judge(hub: Hub, now: float) -> list[Event]:
        tracks = tracks_by_id(hub.db, pair)
        for track in pair:
            found(tracks.get(track), f"track {track}")
        events = hub.judge(*pair, answer.same, now, answer.displace)
        response.headers["Location"] = f"answers/{found(answer_on(hub.db, *pair), 'answer').id}"
        return events

    with context.editing():
        return context.host.call(judge)


@router.delete("/answers/{answer}")
def undo(context: ContextDep, answer: Id) -> list[Event]:
    """Takes an answer back, as if it had never been given. Returns the corrections."""

    def take_back(hub: Hub, now: float) -> list[Event]:
        found(answer_by_id(hub.db, answer), f"answer {answer}")
        return hub.undo(answer, now)

    with context.editing():
        return context.host.call(take_back)
