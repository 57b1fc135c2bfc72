"""Middleware that requires a token, signs browsers in and out, and refuses cross-site requests."""

import hashlib
from pathlib import Path
from urllib.parse import urlsplit

from jinja2 import Template
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from passerby_hub.tokens import LIFETIMES, Token, Tokens
from passerby_shared.config.outputs import Web

OPEN_PATH, SIGN_OUT_PATH = "/health", "/sign-out"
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
SIGN_IN_PAGE = Template(
    Path(__file__).with_name("sign-in.html").read_text("utf-8"), autoescape=True
)
REFUSED = "That token or address is wrong, has run out, or was revoked."
ENDED = "This browser's sign-in has run out, or was revoked."
LONGEST_COOKIE = 400 * 86400  # seconds, as browsers allow; an open page renews it each day


class Guard:
    def __init__(self, app: ASGIApp, settings: Web, tokens: Tokens, store: str) -> None:
        self._app, self._settings, self._tokens = app, settings, tokens
        # Cookies know no ports, so two hubs on one machine must name theirs apart.
        self._cookie = f"passerby-{hashlib.sha256(store.encode()).hexdigest()[:8]}"
        self._proxy_name = settings.proxy and urlsplit(str(settings.proxy)).hostname

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
                if renewal := getattr(request.state, "renewal", None):
                    headers.append("Set-Cookie", renewal)
            await send(message)

        request = Request(scope)
        answer = None if scope["path"] == OPEN_PATH else self._intercept(request)
        await (answer or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        """The response, if the request is refused or is a sign-in or a sign-out."""
        path, reads = request.scope["path"], request.method in ("GET", "HEAD")
        opens_page, cookie = reads and path == "/", request.cookies.get(self._cookie, "")
        if not self._knows_host(request):
            return _refusal(403, "unknown host name: open the address that the hub printed")
        if not opens_page and self._is_from_another_site(request):
            return _refusal(403, "other web sites may not use this hub")
        if opens_page and "token" in request.query_params:
            return self._sign_in(request.query_params["token"].strip(), cookie)
        if request.method == "POST" and path == SIGN_OUT_PATH:
            return self._replace_session(cookie, "", 0)
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else cookie
        if (token := self._tokens.check(secret)) is None:
            if opens_page:
                return _sign_in_page(ENDED if cookie else "")
            return _refusal(
                401, "send 'Authorization: Bearer TOKEN'; `passerby tokens add` makes one"
            )
        if not (reads or token.may_write or path.startswith(SEARCH_PATHS)):
            return _refusal(403, "this token can only read")
        if opens_page and secret == cookie and token.expires is None:
            request.state.renewal = self._cookie_header(cookie, LONGEST_COOKIE)
        request.state.token, request.state.secret = token, secret
        return None

    def _knows_host(self, request: Request) -> bool:
        """Against DNS rebinding. Beyond loopback, TLS vouches for the name."""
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

    def _sign_in(self, secret: str, cookie: str) -> Response:
        """Moves the secret out of the address bar."""
        if (token := self._tokens.check(secret)) is None:
            return _sign_in_page(REFUSED, self._tokens.check(cookie))
        session = self._tokens.issue("browser") if token.kind == "link" else secret
        seconds = LONGEST_COOKIE if token.expires is None else LIFETIMES["browser"]
        return self._replace_session("" if cookie == session else cookie, session, seconds)

    def _replace_session(self, old: str, new: str, seconds: int | None) -> Response:
        """A program's token outlives the session, since other displays may use it too."""
        if (token := self._tokens.check(old)) and token.kind == "browser":
            self._tokens.revoke(token.name)
        return RedirectResponse("./", 303, {"Set-Cookie": self._cookie_header(new, seconds)})

    def _cookie_header(self, secret: str, seconds: int | None) -> str:
        """It has no Path, so the browser takes the page's own, which a proxy may have moved."""
        secure = "; Secure" if self._settings.certificate or self._settings.proxy else ""
        return f"{self._cookie}={secret}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"


def _refusal(status: int, detail: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"detail": detail}, status, headers)


def _sign_in_page(trouble: str, session: Token | None = None) -> Response:
    """It has its own styles, since the page's files need a token too."""
    policy = f"{POLICY} 'none'; style-src 'unsafe-inline'; img-src data:"
    headers = {"WWW-Authenticate": "Bearer", "Content-Security-Policy": policy}
    return HTMLResponse(SIGN_IN_PAGE.render(trouble=trouble, session=session), 401, headers)
