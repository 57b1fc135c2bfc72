"""Describes the cameras to Home Assistant, in its MQTT discovery messages."""

import hashlib
import json
import re
from importlib.metadata import version

ORIGIN = {"name": "passerby", "sw_version": version("passerby")}
# An event entity wants the key "event_type", and makes attributes of the rest.
AS_EVENT = "{{ dict(value_json, event_type=value_json.type) | tojson }}"


def slug(camera: str) -> str:
    """A name that is safe as one level of a topic and as a discovery id, and no other camera's."""
    plain = re.sub(r"[^a-zA-Z0-9_-]+", "_", camera)
    if plain == camera:
        return camera
    return f"{plain[:40]}-{hashlib.sha256(camera.encode()).hexdigest()[:8]}"


def discovery(prefix: str, topic: str, camera: str) -> dict[str, str]:
    """Topics and their retained payloads: one device with three entities."""
    node, base = f"{slug(topic)}_{slug(camera)}", f"{topic}/cameras/{slug(camera)}"
    entities: dict[tuple[str, str], dict] = {
        ("event", "match"): {
            "name": "Match",
            "state_topic": f"{base}/match",
            "event_types": ["match"],
            "value_template": AS_EVENT,
        },
        ("sensor", "people"): {
            "name": "People",
            "state_topic": f"{base}/people",
            "state_class": "measurement",
            "icon": "mdi:walk",
        },
        ("binary_sensor", "up"): {
            "name": "Camera",
            "state_topic": f"{base}/up",
            "device_class": "connectivity",
            "entity_category": "diagnostic",
        },
    }
    shared = {
        "availability_topic": f"{topic}/status",
        "device": {"identifiers": [node], "name": camera, "manufacturer": "passerby"},
        "origin": ORIGIN,
    }
    return {
        f"{prefix}/{component}/{node}/{name}/config": json.dumps(
            {**entity, **shared, "unique_id": f"{node}_{name}"}
        )
        for (component, name), entity in entities.items()
    }
