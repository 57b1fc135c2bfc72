"""Links Frigate's people across its cameras, and publishes passerby's events to its broker.

    python examples/frigate_bridge.py BROKER[:PORT] http://FRIGATE:5000

It needs `snapshots: {enabled: true, bounding_box: false}` in Frigate's configuration, with their
`crop` and `height` left unset. MQTT_USER and MQTT_PASSWORD hold the broker's login, if any.

Each snapshot is fetched by its event's id. Frigate's snapshot topic will not do: it names no
event, and carries only a camera's best person of the last minute.
"""

import json
import os
import sys
from urllib.parse import quote

import cv2
import httpx
import numpy as np
from paho.mqtt import client as mqtt

import passerby


def crop_of(frigate: httpx.Client, event: dict) -> np.ndarray:
    reply = frigate.get(f"/api/events/{quote(event['id'], safe='')}/snapshot.jpg")
    frame = cv2.imdecode(
        np.frombuffer(reply.raise_for_status().content, np.uint8), cv2.IMREAD_COLOR
    )
    left, top, right, bottom = event["snapshot"]["box"]
    return frame[top:bottom, left:right]


def main(broker: str, frigate_url: str) -> None:
    def on_message(client: mqtt.Client, _: object, message: mqtt.MQTTMessage) -> None:
        try:
            change = json.loads(message.payload)
            event = change["after"]
            if change["type"] != "end" or event["label"] != "person" or not event["has_snapshot"]:
                return
            crop = crop_of(frigate, event)
            track = tracker.add_track(
                event["camera"], [crop], event["start_time"], event["end_time"]
            )
        except (ValueError, KeyError, TypeError, httpx.HTTPError, passerby.PasserbyError) as error:
            print(f"skipped an event: {error!r}", file=sys.stderr)
            return
        client.publish("passerby/frigate/tracks", json.dumps({"track": track, "id": event["id"]}))
        for ours in tracker.events():
            client.publish("passerby/frigate/events", ours.model_dump_json())

    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    client.username_pw_set(os.environ.get("MQTT_USER"), os.environ.get("MQTT_PASSWORD"))
    client.on_connect = lambda *_: client.subscribe("frigate/events")
    client.on_subscribe = lambda *_: print("listening to Frigate", flush=True)
    client.on_disconnect = lambda _, data, flags, reason, properties: print(reason, file=sys.stderr)
    client.on_message = on_message
    host, _, port = broker.partition(":")
    with (
        passerby.Tracker() as tracker,
        httpx.Client(base_url=frigate_url, trust_env=False) as frigate,
    ):
        client.connect(host, int(port or 1883))
        client.loop_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
