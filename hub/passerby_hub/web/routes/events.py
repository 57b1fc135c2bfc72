"""The event log, by the page and as a stream."""

import json
from collections.abc import AsyncIterator
from dataclasses import dataclass
from time import monotonic
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from passerby_hub.store.log import CursorError, events_after, span, store_id
from passerby_hub.web.context import MAX_ID, Context, ContextDep
from passerby_shared.config.outputs import EventType
from passerby_shared.protocol.events import Event

router = APIRouter(prefix="/api", tags=["events"], responses={410: {"description": "Bad cursor"}})
BATCH = 1000
STREAM = "text/event-stream"
WAKE_SECONDS = 0.5  # how soon an idle stream notices a revoked token, or the hub's end
PING_SECONDS = 15  # proxies drop a connection that is silent for long


class EventPage(BaseModel):
    store: str  # pass it back as `store`
    items: list[Event]
    next: int  # pass it back as `after`
    more: bool  # whether there are events after `next` already


@dataclass(frozen=True)
class EventQuery:
    after: Annotated[int | None, Query(ge=0, le=MAX_ID, description="The last seq you have")] = None
    store: Annotated[str | None, Query(description="The store that `after` is from")] = None
    type: Annotated[list[EventType] | None, Query(description="Only these types")] = None

    def read(self, context: Context, after: int | None, limit: int) -> tuple[list, int]:
        """The wanted rows among the next `limit`, and the cursor after them."""
        with context.reading() as db:
            if self.store not in (None, store_id(db)):
                raise CursorError(f"the cursor is from another store: this is {store_id(db)}")
            after = span(db)[0] if after is None else after
            rows = events_after(db, after, limit)
        wanted = [row for row in rows if not self.type or json.loads(row[1])["type"] in self.type]
        return wanted, rows[-1][0] if rows else after


@router.get("/events", response_model=EventPage)
def events(
    context: ContextDep,
    query: Annotated[EventQuery, Depends()],
    limit: Annotated[int, Query(ge=1, le=BATCH)] = BATCH,
) -> Response:
    """The log in order, from the oldest event kept unless `after` says otherwise."""
    rows, cursor = query.read(context, query.after, limit)
    with context.reading() as db:
        rest = json.dumps({"store": store_id(db), "next": cursor, "more": cursor < span(db)[1]})
    items = ",".join(text for _, text in rows)  # exactly as they were published
    return Response(f'{{"items": [{items}], {rest[1:]}', media_type="application/json")


@router.get("/stream", response_class=StreamingResponse, responses={200: {"content": {STREAM: {}}}})
def stream(
    request: Request,
    context: ContextDep,
    query: Annotated[EventQuery, Depends()],
    last_event_id: Annotated[int | None, Header(ge=0, le=MAX_ID)] = None,
) -> Response:
    """Server-sent events, from now on unless Last-Event-ID or `after` says otherwise."""
    start = query.after if last_event_id is None else last_event_id
    if start is None:
        with context.reading() as db:
            start = span(db)[1]
    query.read(context, start, 1)  # so that a bad cursor raises before the headers are sent

    def next_batch(after: int) -> tuple[list, int]:
        context.host.wait(after, WAKE_SECONDS)
        return query.read(context, after, BATCH)

    async def chunks(cursor: int) -> AsyncIterator[str]:
        own_thread = CapacityLimiter(1)  # waiting must not use up the threads that routes share
        text, sent = f"retry: 2000\nid: {cursor}\n\n", 0.0
        while not context.stopping.is_set() and context.tokens.check(request.state.secret):
            if text or monotonic() - sent > PING_SECONDS:
                yield text or f"id: {cursor}\n\n"  # with no data, it only moves the cursor
                sent = monotonic()
            try:
                rows, cursor = await to_thread.run_sync(next_batch, cursor, limiter=own_thread)
            except CursorError:
                return  # the client comes back with its cursor, and is told why
            text = "".join(f"id: {seq}\ndata: {event}\n\n" for seq, event in rows)

    return StreamingResponse(chunks(start), 200, {"X-Accel-Buffering": "no"}, STREAM)
