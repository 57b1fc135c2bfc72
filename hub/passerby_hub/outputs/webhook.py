"""POSTs events, signed as the Standard Webhooks specification says."""

import hmac
import json
import logging
import sqlite3
import time
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence

import httpx
from pydantic import HttpUrl, ValidationError

from passerby_hub.outputs.follower import Undelivered
from passerby_hub.store.log import store_id
from passerby_shared.config.outputs import Webhook
from passerby_shared.config.secret import reveal
from passerby_shared.errors import PasserbyError

TIMEOUT_SECONDS = 15
LEAST_KEY_BYTES = 16
logging.getLogger("httpx").setLevel(logging.WARNING)  # below that it logs each whole address


class WebhookOutput:
    def __init__(self, settings: Webhook, number: int) -> None:
        try:
            url = HttpUrl(reveal(settings.url))
        except ValidationError:
            raise PasserbyError(f"webhook[{number}].url: write an http or https address") from None
        self._key = _key(reveal(settings.secret), number)
        self.name = f"webhook {number} ({url.host})"
        self.identity = f"{url} {sorted(settings.types)}"
        self._url, self._settings = str(url), settings
        self._client = httpx.Client(timeout=TIMEOUT_SECONDS)

    def deliver(self, db: sqlite3.Connection, events: Sequence[tuple[int, str]]) -> Iterator[int]:
        for seq, text in events:
            if json.loads(text)["type"] in self._settings.types:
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
            raise Undelivered(f"no answer ({str(error) or type(error).__name__})") from None
        if not answer.is_success:
            raise Undelivered(f"the receiver answers {answer.status_code}")


def _key(secret: str, number: int) -> bytes:
    """The specification's libraries hand out secrets as "whsec_" and base64."""
    try:
        key = b64decode(secret[6:] + "==") if secret.startswith("whsec_") else secret.encode()
    except ValueError:
        raise PasserbyError(f"webhook[{number}].secret: write base64 after whsec_") from None
    if len(key) < LEAST_KEY_BYTES:
        raise PasserbyError(f"webhook[{number}].secret: use {LEAST_KEY_BYTES} or more random bytes")
    return key
