"""Stands before every request: lets in holders of a token, and keeps other web sites out."""

import hashlib
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from passerby_hub.tokens import LIFETIMES, Tokens
from passerby_shared.config.outputs import Web

OPEN_PATH = "/health"
SEARCH_PATHS = "/api/search/"  # some take a POST, but none changes anything
LOOPBACK_NAMES = {"localhost", "127.0.0.1", "::1"}
POLICY = "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; default-src"
HEADERS = {
    "Content-Security-Policy": f"{POLICY} 'self'; img-src 'self' blob: data:",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # a forgotten person's picture must not live on in a browser
}
SIGN_IN_PAGE = Path(__file__).with_name("sign-in.html")


class Guard:
    def __init__(self, app: ASGIApp, settings: Web, tokens: Tokens, store: str) -> None:
        self._app, self._settings, self._tokens = app, settings, tokens
        # Cookies know no ports, so two hubs on one machine must name theirs apart.
        self._cookie = f"passerby-{hashlib.sha256(store.encode()).hexdigest()[:8]}"
        self._proxy_name = settings.proxy and urlsplit(str(settings.proxy)).hostname

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        answer = None if scope["path"] == OPEN_PATH else self._stop(Request(scope))
        await (answer or self._app)(scope, receive, send_with_headers)

    def _stop(self, request: Request) -> Response | None:
        """The answer to a request that goes no further."""
        path, reads = request.scope["path"], request.method in ("GET", "HEAD")
        opens_page = reads and path == "/"
        if not self._knows_host(request):
            return _refusal(403, "unknown host name: open the address that the hub printed")
        if not opens_page and self._is_from_another_site(request):
            return _refusal(403, "other web sites may not use this hub")
        if opens_page and "token" in request.query_params:
            return self._sign_in(request.query_params["token"].strip())
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            secret = request.cookies.get(self._cookie, "")
        token = self._tokens.check(secret.strip())
        if token is None:
            message = "send 'Authorization: Bearer TOKEN'; `passerby tokens add` makes one"
            return _sign_in_page() if opens_page else _refusal(401, message)
        if not (reads or token.may_write or path.startswith(SEARCH_PATHS)):
            return _refusal(403, "this token can only read")
        request.state.token, request.state.secret = token, secret.strip()
        return None

    def _knows_host(self, request: Request) -> bool:
        """A site can point its own name at loopback. Elsewhere, TLS vouches for the name."""
        if self._settings.certificate or not self._settings.on_loopback:
            return True
        name = request.headers.get("Host", "").lower()
        name = name[1:].partition("]")[0] if name.startswith("[") else name.partition(":")[0]
        return name in {*LOOPBACK_NAMES, self._settings.host, self._proxy_name}

    def _is_from_another_site(self, request: Request) -> bool:
        """Another port of this machine counts as another site, though it shares our cookies."""
        if site := request.headers.get("Sec-Fetch-Site"):
            return site not in ("same-origin", "none")
        origin = request.headers.get("Origin")
        ours = {f"{request.scope['scheme']}://{request.headers.get('Host')}"}
        if proxy := self._settings.proxy:
            ours.add(f"https://{urlsplit(str(proxy)).netloc}")
        return origin is not None and origin not in ours

    def _sign_in(self, secret: str) -> Response:
        """Moves the secret out of the address bar. A link that has run out falls back on the
        cookie, so that it still works as a bookmark."""
        answer = RedirectResponse("./", 303)
        if token := self._tokens.check(secret):
            answer.set_cookie(
                self._cookie,
                self._tokens.issue("browser") if token.kind == "link" else secret,
                max_age=LIFETIMES["browser"],
                secure=bool(self._settings.certificate or self._settings.proxy),
                path=None,  # so the browser takes the page's own, which a proxy may have moved
                httponly=True,
                samesite="lax",
            )
        return answer


def _refusal(status: int, detail: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"detail": detail}, status, headers)


def _sign_in_page() -> Response:
    """It has its own styles, since the page's files need a token too."""
    policy = f"{POLICY} 'none'; style-src 'unsafe-inline'; img-src data:"
    headers = {"WWW-Authenticate": "Bearer", "Content-Security-Policy": policy}
    return HTMLResponse(SIGN_IN_PAGE.read_bytes(), 401, headers)
