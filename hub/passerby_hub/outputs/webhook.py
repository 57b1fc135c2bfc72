"""POSTs events, signed as the Standard Webhooks specification says."""

import hmac
import json
import logging
import sqlite3
import threading
import time
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from email.utils import parsedate_to_datetime

import httpx
from pydantic import HttpUrl, SecretStr, ValidationError

from passerby_hub.outputs.follower import Rejected, Row, Undelivered
from passerby_hub.store.log import store_id
from passerby_shared.config.outputs import Webhook
from passerby_shared.config.secret import reveal
from passerby_shared.errors import PasserbyError

TIMEOUT_SECONDS = 15
LEAST_KEY_BYTES = 16
LONGEST_WAIT = 86400.0  # seconds, whatever Retry-After says
BUSY = (429, 502, 503, 504)  # statuses that say nothing about the event
DEFAULT_IDENTITY = ("correction", "forgotten", "match")  # names cursor files, so it never changes
logging.getLogger("httpx").setLevel(logging.WARNING)  # below that it logs each whole address


class WebhookOutput:
    kind, warning = "webhook", ""

    def __init__(self, settings: Webhook, number: int) -> None:
        url = _address(settings.url, f"webhook[{number}].url")
        proxy = settings.proxy and str(_address(settings.proxy, f"webhook[{number}].proxy"))
        self._key = _key(reveal(settings.secret), number)
        self.name = f"webhook {number} ({url.host})"
        chosen = settings.types if "types" in settings.model_fields_set else DEFAULT_IDENTITY
        self.identity = f"{url} {sorted(chosen)}"
        self._url, self._settings = str(url), settings
        # Given a transport, httpx takes no proxy from the environment, but still SSL_CERT_FILE.
        transport = httpx.HTTPTransport(proxy=proxy or None)
        self._client = httpx.Client(timeout=TIMEOUT_SECONDS, transport=transport)

    def wants(self, event: str) -> bool:
        return json.loads(event)["type"] in self._settings.types

    def deliver(self, db: sqlite3.Connection, events: Sequence[Row]) -> Iterator[int]:
        for seq, text in events:
            if self.wants(text):
                self._post(f"{store_id(db)}-{seq}", text.encode())
            yield seq

    def close(self) -> None:
        self._client.close()

    def _post(self, name: str, body: bytes) -> None:
        now = str(int(time.time()))
        signature = hmac.digest(self._key, f"{name}.{now}.".encode() + body, "sha256")
        headers = {
            "Content-Type": "application/json",
            "Webhook-Id": name,
            "Webhook-Timestamp": now,
            "Webhook-Signature": f"v1,{b64encode(signature).decode()}",
        }
        try:
            answer = self._client.post(self._url, content=body, headers=headers)
        except httpx.HTTPError as error:
            # A receiver that hangs up may be crashing on this one event.
            failure = Rejected if isinstance(error, httpx.RemoteProtocolError) else Undelivered
            raise failure(f"no answer ({str(error) or type(error).__name__})") from None
        if answer.is_success:
            return
        reason = f"the receiver answers {answer.status_code}"
        if answer.status_code == httpx.codes.GONE:
            advice = "nothing more is sent until its url is changed or the hub is restarted"
            raise Undelivered(f"{reason}: {advice}", threading.TIMEOUT_MAX)
        if (wait := _retry_after(answer)) or answer.status_code in BUSY:
            raise Undelivered(reason, wait)
        raise Rejected(reason)


def _retry_after(answer: httpx.Response) -> float:
    """Seconds. The header holds a number of them, or a date."""
    text = answer.headers.get("Retry-After", "")
    try:
        wait = (
            int(text) if text.isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
        )
    except (ValueError, OverflowError):
        return 0
    return min(max(wait, 0), LONGEST_WAIT)


def _address(secret: SecretStr, key: str) -> HttpUrl:
    try:
        return HttpUrl(reveal(secret))
    except ValidationError:
        raise PasserbyError(f"{key}: write an http or https address") from None


def _key(secret: str, number: int) -> bytes:
    """The specification's libraries hand out secrets as "whsec_" and base64."""
    try:
        key = b64decode(secret[6:] + "==") if secret.startswith("whsec_") else secret.encode()
    except ValueError:
        raise PasserbyError(f"webhook[{number}].secret: write base64 after whsec_") from None
    if len(key) < LEAST_KEY_BYTES:
        raise PasserbyError(f"webhook[{number}].secret: use {LEAST_KEY_BYTES} or more random bytes")
    return key
