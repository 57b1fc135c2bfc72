"""Loads `passerby hub`, held to one core, with simulated cameras over TCP and CURVE.

    python -m bench.hub_load [--cameras 1000 --persons 10000 --rate 1000 --seconds 20]

Each camera has its own connection and behaves as a worker does. A track has four sightings, and
half of all tracks are of someone in the gallery. Latency runs from when a sighting was due to be
sent to when a plain SUB socket has the event: a track's `appeared` from its first sighting, and its
first `match` from the last sighting that the hub had of it.

Links are pairs of tracks given one person. They are scored when the load ends, and again once the
hub has done what it deferred. The same messages then go to an unhurried hub, which defers nothing.
"""

import argparse
import gc
import heapq
import json
import os
import selectors
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import closing
from datetime import datetime
from itertools import groupby
from math import comb
from pathlib import Path

import msgpack
import numpy as np
import zmq

from bench.crowd import BOX, SIGHTINGS_PER_TRACK, Crowd
from bench.processes import PASSERBY, cpu_seconds, free_port, megabytes, running
from passerby import subscribe
from passerby_edge.transport.uplink import REPORT_SECONDS
from passerby_hub.hub import Hub
from passerby_hub.matching.topology import Departures
from passerby_hub.reid.model import Model
from passerby_hub.store.database import DATABASE_NAME
from passerby_hub.store.saving import save, save_vectors
from passerby_shared.config.rules import Rules
from passerby_shared.process import allow_many_open_files
from passerby_shared.protocol.addresses import local_endpoints
from passerby_shared.protocol.keys import ClientKey, Keyring, read_client_key
from passerby_shared.protocol.messages import Message, encode, features_of
from passerby_shared.protocol.requests import Deliver

WARM_SECONDS = 4
UNHURRIED_BATCH_SECONDS = 0.05
DEPARTURES = "SELECT camera, count(*), min(started), max(started) FROM tracks GROUP BY camera"


def fill_gallery(data: Path, model: Model, crowd: Crowd, persons: int, cameras: int) -> None:
    """One ended track each, over the last few hours."""
    hub, now, box = Hub(data / DATABASE_NAME, model, Rules()), time.time(), json.dumps(BOX)
    with hub.db as db:
        for ids in np.array_split(np.arange(1, persons + 1), persons // 500 + 1):
            rows = [(id, now - 60 - (persons - id) / persons * 6 * 3600) for id in ids.tolist()]
            db.executemany(
                "INSERT INTO persons (id, first_seen, last_seen, novelty) VALUES (?1, ?2, ?2, 1)",
                rows,
            )
            db.executemany(
                f"""INSERT INTO tracks (id, camera, spool, number, person, started, last_seen,
                                        ended, origin, box, sightings, weight, grey)
                    VALUES (?1, 'c' || (?1 % {cameras}), 'old', ?1, ?1, ?2, ?2, 1, '{box}', '{box}',
                            4, 2.6, 0)""",
                rows,
            )
            vectors = model.project(features_of([crowd.sighting(id, 1, 0, 0) for id, _ in rows]))
            save_vectors(db, dict(zip(ids.tolist(), vectors, strict=True)))
        state = hub.state
        for name, count, first, last in db.execute(DEPARTURES).fetchall():
            state.camera(name, first)
            state.routes.add_departures(name, Departures(count, 0, first, last))
        state.changes.last_track = state.changes.last_person = persons
        save(db, state, state.changes.take())
    hub.close()


class Camera:
    """One delivery in flight; what falls due meanwhile goes in the next."""

    def __init__(self, name: str, context: zmq.Context, port: int, key: ClientKey, crowd: Crowd):
        self.socket = context.socket(zmq.DEALER)
        self.socket.curve_serverkey = key.hub.encode()
        self.socket.curve_publickey = key.public.encode()
        self.socket.curve_secretkey = key.secret.encode()
        self.socket.connect(f"tcp://127.0.0.1:{port}")
        self.blank = Deliver(camera=name, spool="s", session="s", signature=crowd.signature)
        self.waiting, self.busy, self.number = [], False, 0
        self.person = self.track = self.started = 0
        self.count = SIGHTINGS_PER_TRACK
        self.sent: list[Message] = []
        self.truth: dict[tuple[str, int], int] = {}  # (camera, track) -> person

    def see(self, crowd: Crowd, persons: int, now: float) -> None:
        if self.count == SIGHTINGS_PER_TRACK:
            self.person = int(crowd.random.integers(1, 2 * persons + 1))
            self.track, self.started, self.count = self.track + 1, now, 0
            self.truth[self.blank.camera, self.track] = self.person
        self.count += 1
        for body in crowd.step(self.person, self.track, self.started, now, self.count):
            self.number += 1
            fields = {"camera": self.blank.camera, "spool": "s", "number": self.number}
            self.sent.append(Message(**fields, time=now, body=body))
            self.waiting.append((self.number, encode(self.sent[-1])))

    def send(self) -> None:
        if not self.busy:
            batch, self.waiting, self.busy = tuple(self.waiting[:64]), self.waiting[64:], True
            self.socket.send(encode(self.blank.model_copy(update={"messages": batch})))
            self.listen()  # sending can use up the descriptor's wake-up

    def listen(self) -> None:
        while self.socket.get(zmq.EVENTS) & zmq.POLLIN:
            reply = msgpack.unpackb(self.socket.recv())
            assert reply["kind"] == "acknowledgement", reply
            self.busy = False
            if self.waiting:
                self.send()


def drive(cameras: list[Camera], events: zmq.Socket, crowd: Crowd, hub: int, options) -> dict:
    selector = selectors.DefaultSelector()
    for camera in cameras:
        selector.register(camera.socket.get(zmq.FD), selectors.EVENT_READ, camera)
        camera.send()
    selector.register(events.get(zmq.FD), selectors.EVENT_READ)
    period, start = len(cameras) / options.rate, time.time() + 2
    begin = start + WARM_SECONDS
    end = begin + options.seconds
    scheduler = [(start + period * crowd.random.random(), n, True) for n in range(len(cameras))]
    for camera in cameras:  # so that tracks do not all begin in the same second
        camera.see(crowd, options.persons, time.time())
        camera.count = int(crowd.random.integers(0, SIGHTINGS_PER_TRACK))
    heapq.heapify(scheduler)
    latencies, sent, cpu = {"appeared": {}, "match": {}}, 0, None
    while scheduler or any(camera.busy for camera in cameras):
        while scheduler and scheduler[0][0] <= time.time():
            due, n, sees = heapq.heappop(scheduler)
            if due >= begin and cpu is None:
                cpu = cpu_seconds(hub)
            if sees:
                cameras[n].see(crowd, options.persons, due)
                sent += due >= begin
                if due + period < end:
                    heapq.heappush(scheduler, (due + period, n, True))
                    for report in np.arange(REPORT_SECONDS, period, REPORT_SECONDS):
                        heapq.heappush(scheduler, (due + report, n, False))
            cameras[n].send()
        for ready, _ in selector.select(scheduler[0][0] - time.time() if scheduler else 0.05):
            if ready.data:
                ready.data.listen()
        while events.get(zmq.EVENTS) & zmq.POLLIN:
            event = json.loads(events.recv())
            due = datetime.fromisoformat(event["time"]).timestamp()
            if due >= begin and event["type"] in latencies:
                latencies[event["type"]].setdefault(event["track"], 1000 * (time.time() - due))
    seconds, cpu = time.time() - begin, cpu_seconds(hub) - cpu
    return {
        "sightings_per_second": round(sent / seconds),
        "appeared_ms": percentiles(latencies["appeared"]),
        "match_ms": percentiles(latencies["match"]),
        "hub_cpu_ms_per_sighting": round(1000 * cpu / sent, 3),
        "hub_peak_megabytes": round(megabytes(hub, "VmHWM")),
    }


def percentiles(latencies: dict[int, float]) -> dict:
    values = list(latencies.values()) or [np.nan]
    return {"count": len(latencies)} | {
        f"p{p}": round(float(np.percentile(values, p)), 1) for p in (50, 90, 99, 100)
    }


def link_scores(hub: Hub, truth: dict[tuple[str, int], int]) -> dict:
    """A track of the gallery that the run began with has its person's number."""
    rows = hub.db.execute("SELECT camera, spool, number, person FROM tracks")
    both = [(n if spool == "old" else truth[camera, n], given) for camera, spool, n, given in rows]

    def pairs(labels) -> int:
        return sum(comb(count, 2) for count in Counter(labels).values())

    right, true, given = pairs(both), *map(pairs, zip(*both, strict=True))
    return {
        "precision": round(100 * right / max(given, 1), 1),
        "recall": round(100 * right / max(true, 1), 1),
        "f1": round(200 * right / max(true + given, 1), 1),
    }


def compare_links(data: Path, model: Model, cameras: list[Camera]) -> dict:
    truth = {track: person for camera in cameras for track, person in camera.truth.items()}
    with closing(Hub(data / DATABASE_NAME, model, Rules(), durable=False)) as hub:
        result = {"links_when_the_load_ends": link_scores(hub, truth)}
        hub.finish()
        result["links_once_caught_up"] = link_scores(hub, truth)
    messages = sorted((m for camera in cameras for m in camera.sent), key=lambda m: m.time)
    with closing(Hub(data / "unhurried.db", model, Rules(), durable=False)) as hub:
        for _, batch in groupby(messages, lambda m: m.time // UNHURRIED_BATCH_SECONDS):
            hub.receive(list(batch))
        hub.finish()
        return result | {"links_unhurried": link_scores(hub, truth)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in ("cameras", 1000), ("persons", 10_000), ("rate", 1000), ("seconds", 20):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--under", default="", help="a command to run the hub under, a profiler")
    parser.add_argument("--no-links", action="store_true", help="only time it")
    options = parser.parse_args()
    allow_many_open_files()
    gc.disable()  # walking all the messages that were sent would stop every camera for 0.2 s
    model, port = Model.load(None), free_port()
    crowd, names = Crowd(model), tuple(f"c{n}" for n in range(options.cameras))
    *others, core = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder, zmq.Context() as context:
        data = Path(folder)
        fill_gallery(data, model, crowd, options.persons, options.cameras)
        shutil.copy(data / DATABASE_NAME, data / "unhurried.db")
        Keyring(data / "keys").enrol("all", names, data / "all.key")
        site = data / "site.toml"
        site.write_text(f'data = "."\nhub.listen = "127.0.0.1:{port}"\nweb.port = 0\n')
        command = ("taskset", "-c", core, *options.under.split(), *PASSERBY, "hub", site)
        started = time.monotonic()
        with running(*command, stdout=subprocess.DEVNULL) as hub:
            os.sched_setaffinity(0, others or [core])
            while not subscribe(site=site).store:
                assert hub.poll() is None
            result = {"hub_start_seconds": round(time.monotonic() - started, 1)}
            context.max_sockets, context.linger = options.cameras + 10, 0
            key = read_client_key(data / "all.key")
            cameras = [Camera(name, context, port, key, crowd) for name in names]
            events = context.socket(zmq.SUB)
            events.subscribe(b"")
            events.connect(local_endpoints(data).events)
            result |= drive(cameras, events, crowd, hub.pid, options)
            context.destroy()
        if not options.no_links:
            result |= compare_links(data, model, cameras)
    print(json.dumps({"cameras": options.cameras, "persons": options.persons} | result, indent=1))


if __name__ == "__main__":
    main()
