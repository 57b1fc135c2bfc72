"""Puts the routes, the page's files and the guard together."""

import json
from importlib.metadata import version
from pathlib import Path

from anyio import CapacityLimiter
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response

from passerby_hub.matching.edits import Contradiction, Displacement
from passerby_hub.store.log import CursorError, store_id
from passerby_hub.web.context import Context
from passerby_hub.web.guard import Guard
from passerby_hub.web.routes import (
    drawing,
    events,
    footage,
    matches,
    persons,
    search,
    site,
    status,
    tables,
)
from passerby_shared.config.outputs import Web
from passerby_shared.errors import FootageMoved, PasserbyError

MAX_UPLOAD_BYTES = 32 << 20  # above a 50-megapixel JPEG
REFUSALS = {
    400: "The request cannot be met; `detail` says why",
    401: "No valid token",
    403: "The token can only read, or the request is from another site",
    404: "It has expired, was forgotten, or never was",
    409: "It goes against what is known; `detail` says what",
    413: "The body is too large",
}


def build_app(context: Context, settings: Web) -> FastAPI:
    app = FastAPI(
        title="passerby",
        version=version("passerby"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # both of FastAPI's viewers load their scripts from a CDN
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        max_body_size=MAX_UPLOAD_BYTES,
        responses={code: {"description": text} for code, text in REFUSALS.items()},
        exception_handlers={PasserbyError: _explain, RequestValidationError: _explain_fields},
    )
    app.state.context = context
    app.state.photo_limiter = CapacityLimiter(1)  # a large photo takes much memory to read
    for routes in (drawing, events, footage, matches, persons, search, site, status, tables):
        app.include_router(routes.router)
    app.frontend("/", directory=Path(__file__).with_name("page"), fallback=None)
    with context.reading() as db:
        app.add_middleware(Guard, settings, context.tokens, store_id(db))

    describe = app.openapi

    def describe_with_tokens() -> dict:
        """The guard is middleware, so FastAPI cannot know of it."""
        schema = describe()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return schema | {"security": [{"token": []}]}

    app.openapi = describe_with_tokens  # type: ignore[method-assign]
    return app


async def _explain(request: Request, error: PasserbyError) -> JSONResponse:
    body: dict[str, object] = {"detail": str(error)}
    if isinstance(error, Displacement):
        body["displaced"] = error.tracks
    if isinstance(error, FootageMoved):
        body["moved"] = True
    conflict = isinstance(error, Displacement | Contradiction)
    return JSONResponse(body, 410 if isinstance(error, CursorError) else 409 if conflict else 400)


async def _explain_fields(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer repeats the input, and fails on one that JSON cannot hold."""
    faults = [{key: fault[key] for key in ("loc", "msg", "type")} for fault in error.errors()]
    return Response(json.dumps({"detail": faults}), 422, media_type="application/json")
