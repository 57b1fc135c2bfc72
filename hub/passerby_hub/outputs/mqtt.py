"""Publishes events, and the cameras' states, to an MQTT broker."""

import json
import select
import sqlite3
import ssl
from collections.abc import Callable, Iterable, Iterator, Sequence
from time import monotonic
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from passerby_hub.host import Host
from passerby_hub.outputs.follower import Rejected, Row, Undelivered
from passerby_hub.outputs.home_assistant import RetainedTopics, slug
from passerby_hub.store.log import store_id
from passerby_shared.config.outputs import Mqtt
from passerby_shared.config.secret import reveal
from passerby_shared.errors import PasserbyError

TIMEOUT_SECONDS = 10  # for the broker to accept us, or to acknowledge a batch
KEEPALIVE_SECONDS = 30
IN_FLIGHT = 10  # paho ignores the limit that a broker states, and some state no more than this
STATE_SECONDS = 0.5  # between two readings: less is prompter, and costs more at large sites


class MqttOutput:
    """Runs paho's loop in the caller's thread, and starts afresh after any failure, so that the
    event log is the only queue."""

    kind = "mqtt"

    def __init__(self, settings: Mqtt, host: Host) -> None:
        self._port = settings.port or (8883 if settings.tls else 1883)
        self.name = f"mqtt ({settings.host})"
        self.identity = f"{settings.host} {self._port} {settings.topic}"
        self._settings, self._host = settings, host
        self._password = reveal(settings.password) if settings.password else None
        self._topics = RetainedTopics(settings)
        self._status = f"{settings.topic}/status"
        self._client: paho.Client | None = None
        self._retained: dict[str, str] = {}  # what the broker has had since we connected
        self._stated_at = -STATE_SECONDS
        self._answers: dict[int, str] = {}  # by message id
        self._singly = False
        self._refusal = self.warning = ""
        try:
            self._tls = ssl.create_default_context(cafile=settings.authority)
        except OSError as error:
            cause = f"{settings.authority} ({error.strerror})"
            raise PasserbyError(f"cannot use {cause}: [mqtt] authority is a PEM file") from None

    def wants(self, event: str) -> bool:
        return True

    def deliver(self, db: sqlite3.Connection, events: Sequence[Row]) -> Iterator[int]:
        try:
            client = self._client or self._connect(store_id(db))
            # States go first: Home Assistant drops the events of a device that is not online.
            if monotonic() - self._stated_at >= STATE_SECONDS:
                self._publish_states(client, db)
            # After a refusal events go singly, or those behind it would be sent at every retry.
            for rows in ([row] for row in events) if self._singly else [events]:
                messages = [(self._topic_of(json.loads(text)), text) for _, text in rows]
                refusals = self._publish(client, messages, retain=False)
                self._singly = any(refusals)
                for (seq, _), refusal in zip(rows, refusals, strict=True):
                    if refusal:
                        raise Rejected(f"the broker refuses a message ({refusal})")
                    yield seq
        except (OSError, UnicodeError) as error:
            self._client = None
            cause = getattr(error, "strerror", None) or error
            raise Undelivered(self._refusal or f"cannot reach the broker ({cause})") from None

    def close(self) -> None:
        if client := self._client:  # a clean goodbye cancels the will, so say it ourselves
            client.publish(self._status, "offline", retain=True)
            client.disconnect()

    def _connect(self, store: str) -> paho.Client:
        settings = self._settings
        # Under one name, a new connection ends the old one first. Otherwise the old one's will
        # could say "offline" after the new one has said "online".
        name = f"passerby{store[:15]}"  # every broker must accept 23 letters and digits
        # Version 3.1.1 acknowledges even what an access list makes the broker drop.
        client = _DirectClient(CallbackAPIVersion.VERSION2, name, protocol=paho.MQTTv5)
        client.max_inflight_messages = IN_FLIGHT
        client.on_connect, client.on_publish = self._on_connect, self._on_publish
        client.username_pw_set(settings.username, self._password)
        client.will_set(self._status, "offline", qos=1, retain=True)
        if settings.tls:
            client.tls_set_context(self._tls)
        self._retained, self._stated_at = {}, -STATE_SECONDS
        self._refusal = self.warning = ""
        client.connect(settings.host, self._port, KEEPALIVE_SECONDS)
        self._run(client, client.is_connected)
        self._client = client
        return client

    def _topic_of(self, event: dict[str, Any]) -> str:
        place = f"cameras/{slug(event['camera'])}/" if event.get("camera") else ""
        return f"{self._settings.topic}/{place}{event['type']}"

    def _publish_states(self, client: paho.Client, db: sqlite3.Connection) -> None:
        states = self._topics.read(db, self._host.cameras())
        states[self._status] = "online"
        changed = [
            (name, text) for name, text in states.items() if self._retained.get(name) != text
        ]
        refusals = self._publish(client, changed, retain=True)
        if refused := [name for (name, _), why in zip(changed, refusals, strict=True) if why]:
            advice = "allow it in the broker's access list, or see `discovery` under [mqtt]"
            self.warning = self.warning or f"the broker refuses {refused[0]}: {advice}"
        self._retained.update(changed)
        self._stated_at = monotonic()

    def _publish(
        self, client: paho.Client, messages: Iterable[tuple[str, str]], retain: bool
    ) -> list[str]:
        """Waits for the broker. Returns for each (topic, payload) why it was refused, or ""."""
        self._answers = {}
        ids = [client.publish(*message, qos=1, retain=retain).mid for message in messages]
        self._run(client, lambda: len(self._answers) >= len(ids))
        return [self._answers[id] for id in ids]

    def _run(self, client: paho.Client, is_done: Callable[[], bool]) -> None:
        """Turns the network loop at least once, since it also keeps the connection alive."""
        deadline = monotonic() + TIMEOUT_SECONDS
        while True:
            if fault := _turn(client, 0 if is_done() else 0.2):
                raise ConnectionError(paho.error_string(fault).rstrip(".").lower())
            if is_done():
                return
            if monotonic() > deadline:
                raise TimeoutError("it does not answer")

    def _on_connect(self, client: Any, data: Any, flags: Any, reason: ReasonCode, _: Any) -> None:
        if reason.is_failure:
            self._refusal = f"the broker refuses the connection ({reason})"

    def _on_publish(self, client: Any, data: Any, number: int, reason: ReasonCode, _: Any) -> None:
        self._answers[number] = str(reason) if reason.is_failure else ""


class _DirectClient(paho.Client):
    def _get_proxy(self) -> None:
        """With PySocks installed, paho would take a proxy from the environment."""


def _turn(client: paho.Client, timeout: float) -> MQTTErrorCode:
    """As `client.loop`, whose select() fails once a hub has 1,024 files open."""
    if (connection := client.socket()) is None:
        return MQTTErrorCode.MQTT_ERR_CONN_LOST
    decrypted = isinstance(connection, ssl.SSLSocket) and connection.pending()
    poller = select.poll()
    poller.register(connection, select.POLLIN | (select.POLLOUT if client.want_write() else 0))
    poller.poll(0 if decrypted else 1000 * timeout)
    return client.loop_read() or client.loop_write() or client.loop_misc()
