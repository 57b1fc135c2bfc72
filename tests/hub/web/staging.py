"""A real hub behind the real page, fed with made-up people."""

import io
import json
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path

import httpx
import numpy as np
from PIL import Image

from passerby.browsing.serving import serve
from passerby.browsing.viewing import ReplayHost, open_replay
from passerby_hub.host import CameraHealth, Still
from passerby_hub.server.store_owner import StoreOwner
from passerby_hub.tokens import Tokens
from passerby_shared.config.outputs import Web
from passerby_shared.config.settings import Site
from passerby_shared.protocol.features import DESCRIPTOR_BYTES
from passerby_shared.protocol.messages import Heartbeat, Message, Sighting, TrackEnd

BOX = (0.4, 0.2, 0.5, 0.8)


@cache
def appearance_of(who):
    """Descriptors, embedding and thumbnail of a made-up person."""
    random = np.random.default_rng(who)
    embedding = random.normal(size=384).astype("<f4")
    jpeg = io.BytesIO()
    Image.new("RGB", (32, 64), tuple(random.integers(256, size=3))).save(jpeg, "JPEG")
    descriptors = random.integers(64, size=DESCRIPTOR_BYTES, dtype=np.uint8)
    return descriptors.tobytes(), (embedding / np.linalg.norm(embedding)).tobytes(), jpeg.getvalue()


class StagedHub(ReplayHost):
    """People walk past its cameras when a test says so."""

    def __init__(self, owner):
        super().__init__(owner)
        self.health, self.stills, self.fault = {}, {}, ""
        self.time = time.time() - 3000
        self._numbers = count(1)

    def walk(self, who, camera, seconds=6.0, after=4.0, leaves=True, embedding=None):
        """Someone appears `after` seconds after the last one left. Returns their track."""
        start, number = self.time + after, next(self._numbers)
        self.time = start + seconds
        seen = dict(zip(("descriptors", "embedding", "thumbnail"), appearance_of(who), strict=True))
        if embedding is not None:
            seen["embedding"] = (embedding / np.linalg.norm(embedding)).astype("<f4").tobytes()
        seen |= {"track": number, "started": start, "origin": BOX, "box": BOX, "quality": 1}
        bodies = [(t, Sighting(taken=t, **seen)) for t in np.linspace(start, self.time, 4).tolist()]
        end = TrackEnd(track=number, last_seen=self.time, box=BOX)
        bodies += [(self.time, end if leaves else Heartbeat())]
        messages = [
            Message(camera=camera, spool="s", number=next(self._numbers), time=at, body=body)
            for at, body in bodies
        ]
        self.health.setdefault(camera, CameraHealth(camera, True, "", time.time(), 12.0))
        events = self.call(lambda hub, _: [e for m in messages for e in hub.receive([m])])
        return next(event.track for event in events if event.type == "appeared")

    def doubt(self, track, other, probability, timing=-0.5):
        """Stores a candidate, as the matcher does for a link that falls short."""

        def store(hub, _):
            with hub.db:
                row = (track, other, probability, json.dumps({"embedding": 1.5, "timing": timing}))
                hub.db.execute("REPLACE INTO candidates VALUES (?, ?, ?, ?)", row)

        self.call(store)

    def see(self, camera):
        self.stills[camera] = Still(time.time(), appearance_of(0)[2])

    def cameras(self):
        return list(self.health.values())

    def still(self, camera):
        return self.stills.get(camera)

    def counters(self):
        return {"refused_messages": 3}

    def trouble(self):
        return self.fault


@dataclass
class Served:
    hub: StagedHub
    folder: Path
    link: str
    address: str
    api: httpx.Client  # an operator's

    def get(self, path, **params):
        return self.api.get(path, params=params).raise_for_status().json()

    def person_of(self, track):
        return self.get(f"api/tracks/{track}")["person"]

    def read_only_token(self, name="program"):
        return Tokens(self.folder).issue("program", name)


@contextmanager
def staged_hub(folder):
    with StoreOwner(Site(data=folder)) as owner:
        yield StagedHub(owner)


@contextmanager
def serving(hub, folder, web=None, **outputs):
    with serve(hub, folder, web or Web(port=0), **outputs) as link:
        address, _, secret = link.partition("?token=")
        headers = {"Authorization": f"Bearer {secret}"}
        with httpx.Client(base_url=address, headers=headers, timeout=30) as api:
            yield Served(hub, folder, link, address, api)


@contextmanager
def viewing(results):
    with open_replay(results) as hub, serving(hub, results, recorded=True) as served:
        yield served


def move_footage(results):
    """Has the replay look for its files where they are not."""
    manifest = results / "replay.json"
    manifest.write_text(manifest.read_text().replace("/footage/", "/gone/footage/"))


def eventually(claim, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := claim()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return result
