"""Serves the app from a thread of the hub's process."""

import asyncio
import socket
import ssl
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

import uvicorn

from passerby_hub.web.app import build_app
from passerby_hub.web.context import Context
from passerby_shared.config.outputs import Web
from passerby_shared.errors import PasserbyError

GRACE_SECONDS = 2  # for requests under way when the hub stops
DATE_SECONDS = 5


class _Server(uvicorn.Server):
    """uvicorn wakes ten times a second to see whether it should stop; this one is told."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self._stopping = Future[None]()

    async def main_loop(self) -> None:
        stopping = asyncio.wrap_future(self._stopping)
        while not (stopping.done() or await self.on_tick(0)):  # a tick renews the Date header
            await asyncio.wait([stopping], timeout=DATE_SECONDS)

    def stop(self) -> None:
        self._stopping.set_result(None)


@contextmanager
def serve_page(context: Context, settings: Web) -> Iterator[str]:
    """Yields the address at which users open the page."""
    config = uvicorn.Config(
        build_app(context, settings),
        ssl_certfile=settings.certificate,
        ssl_keyfile=settings.key,
        ssl_keyfile_password="-",  # or else OpenSSL asks the terminal for one
        log_config=None,
        log_level="error",
        access_log=False,  # the sign-in address holds a secret
        proxy_headers=False,
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    try:
        config.load()
    except (ssl.SSLError, OSError) as error:
        raise PasserbyError(
            f"cannot use the certificate {settings.certificate} ({error.strerror}): under [web], "
            "certificate and key must be a matching pair of PEM files, with no passphrase"
        ) from None
    server = _Server(config)
    with _listen(settings) as listener:
        address = _address(settings, listener.getsockname()[1])
        thread = threading.Thread(target=server.run, args=([listener],), name="page", daemon=True)
        thread.start()
        try:
            yield address
        finally:
            context.stopping.set()
            server.stop()
            thread.join()


def _listen(settings: Web) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise PasserbyError(
            f"cannot serve the page: {error.strerror}. Choose another port or host: "
            "under [web] in site.toml, or with --port for `view` and `demo`"
        ) from None
    # Connections inherit this. asyncio sets it only on sockets that were made as IPPROTO_TCP,
    # and without it each answer waits 40 ms for an acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address(settings: Web, port: int) -> str:
    if settings.proxy:
        return str(settings.proxy).rstrip("/") + "/"
    name = socket.gethostname() if settings.host in ("0.0.0.0", "::") else settings.host
    scheme = "https" if settings.certificate else "http"
    return f"{scheme}://{f'[{name}]' if ':' in name else name}:{port}/"
