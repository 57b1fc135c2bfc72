"""Publishes events, and the cameras' states, to an MQTT broker."""

import json
import sqlite3
import ssl
from collections.abc import Callable, Iterator, Mapping, Sequence
from time import monotonic
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from passerby_hub.analytics.visitors import people_in_view
from passerby_hub.host import Host
from passerby_hub.outputs.follower import Undelivered
from passerby_hub.outputs.home_assistant import discovery, slug
from passerby_hub.store.log import store_id
from passerby_shared.config.outputs import Mqtt
from passerby_shared.config.secret import reveal
from passerby_shared.errors import PasserbyError

TIMEOUT_SECONDS = 10  # for the broker to accept us, or to acknowledge a batch
KEEPALIVE_SECONDS = 30
IN_FLIGHT = 10  # paho ignores the limit that a broker states, and some state no more than this
STATE_SECONDS = 0.5  # between looks at the cameras: less is prompter, and costs more at large sites


class MqttOutput:
    """Runs paho's loop in the caller's thread, and starts afresh after any failure, so that the
    event log is the only queue."""

    def __init__(self, settings: Mqtt, host: Host) -> None:
        self._port = settings.port or (8883 if settings.tls else 1883)
        self.name = f"mqtt ({settings.host})"
        self.identity = f"{settings.host} {self._port} {settings.topic}"
        self._settings, self._host = settings, host
        self._password = reveal(settings.password) if settings.password else None
        self._status = f"{settings.topic}/status"
        self._client: paho.Client | None = None
        self._retained: dict[str, str] = {}  # what the broker has had since we connected
        self._stated_at = -STATE_SECONDS
        self._unacknowledged = 0
        self._refusal = ""
        try:
            self._tls = ssl.create_default_context(cafile=settings.authority)
        except OSError as error:
            cause = f"{settings.authority} ({error.strerror})"
            raise PasserbyError(f"cannot use {cause}: [mqtt] authority is a PEM file") from None

    def deliver(self, db: sqlite3.Connection, events: Sequence[tuple[int, str]]) -> Iterator[int]:
        try:
            client = self._client or self._connect(store_id(db))
            for _, text in events:
                self._publish(client, self._topic_of(json.loads(text)), text, retain=False)
            if monotonic() - self._stated_at >= STATE_SECONDS:
                self._publish_states(client, people_in_view(db))
            self._run(client, lambda: not self._unacknowledged)
        except (Undelivered, OSError, UnicodeError) as error:
            self._client = None
            cause = getattr(error, "strerror", None) or error
            raise Undelivered(self._refusal or f"cannot reach the broker ({cause})") from None
        if events:
            yield events[-1][0]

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
        client = paho.Client(CallbackAPIVersion.VERSION2, name, protocol=paho.MQTTv5)
        client.max_inflight_messages = IN_FLIGHT
        client.on_connect, client.on_publish = self._on_connect, self._on_publish
        client.username_pw_set(settings.username, self._password)
        client.will_set(self._status, "offline", qos=1, retain=True)
        if settings.tls:
            client.tls_set_context(self._tls)
        self._retained, self._stated_at = {}, -STATE_SECONDS
        self._unacknowledged, self._refusal = 0, ""
        client.connect(settings.host, self._port, KEEPALIVE_SECONDS)
        self._run(client, client.is_connected)
        self._client = client
        return client

    def _topic_of(self, event: dict[str, Any]) -> str:
        place = f"cameras/{slug(event['camera'])}/" if event.get("camera") else ""
        return f"{self._settings.topic}/{place}{event['type']}"

    def _publish_states(self, client: paho.Client, people: Mapping[str, int]) -> None:
        topic = self._settings.topic
        states: dict[str, str] = {}
        for camera in self._host.cameras():
            base = f"{topic}/cameras/{slug(camera.name)}"
            if self._settings.discovery and f"{base}/up" not in self._retained:
                states |= discovery(self._settings.discovery, topic, camera.name)
            states[f"{base}/up"] = "ON" if camera.up else "OFF"
            states[f"{base}/people"] = str(people.get(camera.name, 0) if camera.up else 0)
        for name, state in (states | {self._status: "online"}).items():
            if self._retained.get(name) != state:
                self._publish(client, name, state, retain=True)
                self._retained[name] = state
        self._stated_at = monotonic()

    def _publish(self, client: paho.Client, topic: str, payload: str, retain: bool) -> None:
        self._unacknowledged += 1
        client.publish(topic, payload, qos=1, retain=retain)

    def _run(self, client: paho.Client, is_done: Callable[[], bool]) -> None:
        """Turns the network loop at least once, since it also keeps the connection alive."""
        deadline = monotonic() + TIMEOUT_SECONDS
        while True:
            fault = client.loop(0 if is_done() else 0.2)
            if fault or self._refusal:
                raise Undelivered(paho.error_string(fault).rstrip(".").lower())
            if is_done():
                return
            if monotonic() > deadline:
                raise Undelivered("it does not answer")

    def _on_connect(self, client: Any, data: Any, flags: Any, reason: ReasonCode, _: Any) -> None:
        if reason.is_failure:
            self._refusal = f"the broker refuses the connection ({reason})"

    def _on_publish(self, client: Any, data: Any, number: int, reason: ReasonCode, _: Any) -> None:
        self._unacknowledged -= 1
        if reason.is_failure:
            self._refusal = f"the broker refuses a message ({reason})"
