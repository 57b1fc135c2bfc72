"""The retained MQTT topics: the site's states, and the discovery messages that describe them to
Home Assistant."""

import hashlib
import json
import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import NamedTuple

from passerby_hub.analytics.periods import Range, midnight
from passerby_hub.host import CameraHealth
from passerby_hub.store.passages import read_shapes
from passerby_hub.store.queries.presence import entrance_cameras, read_now
from passerby_hub.store.shapes import publishes_arrivals
from passerby_hub.store.totals import VISITORS, Measure, count_periods, site_zone
from passerby_hub.store.visitors import people_in_view
from passerby_shared.config.outputs import Mqtt

ORIGIN = {"name": "passerby", "sw_version": version("passerby")}
# An event entity wants the key "event_type", and makes attributes of the rest.
AS_EVENT = "{{ dict(value_json, event_type=value_json.type) | tojson }}"
PRESENT = {"state_class": "measurement", "icon": "mdi:walk"}
# Not total_increasing, which takes a count that a correction lowered for a new day's.
DAILY = {"state_class": "measurement", "icon": "mdi:counter"}
CONNECTIVITY = {"device_class": "connectivity", "entity_category": "diagnostic"}
COUNTING_SHARE = 0.02  # of the time, at most, goes into counting afresh


class Entity(NamedTuple):
    camera: str | None  # None for the site as a whole
    component: str
    topic: str  # below the camera's or the site's
    name: str
    fields: dict
    state: object = None  # None where it is not known, and for events
    needs: Sequence[str] = ()  # the cameras without which it is unavailable


def slug(name: str) -> str:
    """A name that is safe as one level of a topic and as a discovery id, and no other's."""
    plain = re.sub(r"[^a-zA-Z0-9_-]+", "_", name)
    if plain == name:
        return name
    return f"{plain[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


class RetainedTopics:
    def __init__(self, settings: Mqtt) -> None:
        self._settings = settings
        self._counts: list[Entity] = []
        self._count_after = 0.0
        self._configs: dict[str, tuple[Entity, str]] = {}

    def read(self, db: sqlite3.Connection, cameras: Sequence[CameraHealth]) -> dict[str, str]:
        """Topic -> payload. An empty payload removes an entity whose line or zone is gone."""
        if (began := time.monotonic()) >= self._count_after:
            self._counts = list(_counts(db, cameras))
            self._count_after = began + (time.monotonic() - began) / COUNTING_SHARE
        entities = [*_camera_states(db, cameras), *self._counts]
        topics = {
            self._topic(e.camera, e.topic): str(e.state) for e in entities if e.state is not None
        }
        if self._settings.discovery:
            topics = dict.fromkeys(self._configs, "") | dict(map(self._config, entities)) | topics
        return topics

    def _topic(self, camera: str | None, topic: str) -> str:
        return f"{self._settings.topic}/{f'cameras/{slug(camera)}/' if camera else ''}{topic}"

    def _config(self, entity: Entity) -> tuple[str, str]:
        root, key = self._settings.topic, entity.topic.replace("/", "_")
        node = f"{slug(root)}_{slug(entity.camera)}" if entity.camera else slug(root)
        topic = f"{self._settings.discovery}/{entity.component}/{node}/{key}/config"
        described = entity._replace(state=None)
        if self._configs.get(topic, (None,))[0] != described:
            up = {"payload_available": "ON", "payload_not_available": "OFF"}
            needs = [{"topic": self._topic(camera, "up")} | up for camera in entity.needs]
            device = {"identifiers": [node], "name": entity.camera or root}
            config = entity.fields | {
                "name": entity.name,
                "state_topic": self._topic(entity.camera, entity.topic),
                "availability": [{"topic": f"{root}/status"}, *needs],
                "availability_mode": "all",
                "device": device | {"manufacturer": "passerby"},
                "origin": ORIGIN,
                "unique_id": f"{node}_{key}",
            }
            self._configs[topic] = described, json.dumps(config)
        return topic, self._configs[topic][1]


def _camera_states(db: sqlite3.Connection, cameras: Sequence[CameraHealth]) -> Iterator[Entity]:
    people, arrivals = people_in_view(db), publishes_arrivals(db)
    for camera in cameras:
        name, in_view = camera.name, people.get(camera.name, 0) if camera.up else None
        yield Entity(
            name, "binary_sensor", "up", "Camera", CONNECTIVITY, "ON" if camera.up else "OFF"
        )
        yield Entity(name, "sensor", "people", "People", PRESENT, in_view, [name])
        yield _event(name, "match")
        if arrivals:
            yield _event(name, "arrived")


def _counts(db: sqlite3.Connection, cameras: Sequence[CameraHealth]) -> Iterator[Entity]:
    """Staff are left out."""
    now, zone, shapes = time.time(), site_zone(db), read_shapes(db).values()
    working = {camera.name for camera in cameras if camera.up}
    today = Range(now, now, False, zone).moment(now).date()
    by_hour = count_periods(db, Range(midnight(today, zone), now, False, zone), "hour")
    totals = {measure: round(hours[hours > 0].sum()) for measure, hours in by_hour.items()}
    present = read_now(db, now, working, staff=False)
    yield Entity(None, "sensor", "visitors", "Visitors today", DAILY, totals[VISITORS])
    if entrances := sorted(entrance_cameras(db)):
        yield Entity(None, "sensor", "inside", "Inside", PRESENT, present.inside, entrances)
    for camera, name in ((s.camera, s.name) for s in shapes if s.kind == "line"):
        yield _event(camera, "crossed")
        for way in "in", "out":
            topic, count = f"lines/{slug(name)}/{way}", totals.get(Measure(way, camera, name))
            yield Entity(camera, "sensor", topic, f"{name} {way} today", DAILY, count, [camera])
    for area in present.zones:
        yield from (_event(area.camera, kind) for kind in ("entered", "exited"))
        count = None if area.persons is None else len(area.persons)
        topic = f"zones/{slug(area.name)}/people"
        yield Entity(area.camera, "sensor", topic, area.name, PRESENT, count, [area.camera])


def _event(camera: str, kind: str) -> Entity:
    fields = {"event_types": [kind], "value_template": AS_EVENT}
    return Entity(camera, "event", kind, kind.capitalize(), fields)
