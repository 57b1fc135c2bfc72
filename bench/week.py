"""Do memory and disk level off? Days of made-up traffic through a real hub, on a quickened clock.

    python -m bench.week                         a week, with data kept for one to three days
    python -m bench.week --days 45 --visitors 150 --default-keep

Visitors pass three of eight cameras by day; two residents are seen every hour, so they never leave
the gallery. Then one worker's core and spool are run over the demo's busiest clip again and again.
"""

import argparse
import os
import tempfile
import threading
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from bench.crowd import SIGHTINGS_PER_TRACK, Crowd
from bench.processes import megabytes
from passerby.demo.site import draw_site
from passerby_edge.core import EdgeCore
from passerby_edge.transport.uplink import Uplink
from passerby_edge.video.file import open_recording
from passerby_edge.video.health import HealthMonitor
from passerby_edge.worker import open_networks
from passerby_hub.reid.model import Model
from passerby_hub.server.loop import HubServer
from passerby_hub.store.ageing import Moment
from passerby_shared.config.settings import CameraSettings, Keep, Site
from passerby_shared.protocol.client import Client
from passerby_shared.protocol.messages import Message, encode
from passerby_shared.protocol.requests import Acknowledgement, Deliver

CAMERAS, HOUR, DAY = 8, 3600, 86400
SHORT_KEEP = Keep(pictures_days=1, negatives_days=2, events_days=3)
TABLES = ("events", "tracks", "sightings", "vectors", "persons", "negatives")


def visits(day: int, visitors: int, random: np.random.Generator) -> list[tuple[float, int, int]]:
    """(seconds from the start, camera, person)"""
    found = [(hour * HOUR + 60.0 * p, p, p) for hour in range(24) for p in (1, 2)]
    for person in range(10 + day * visitors, 10 + (day + 1) * visitors):
        arrival, first = random.uniform(8, 20) * HOUR, int(random.integers(CAMERAS))
        found += [(arrival + 20 * step, (first + step) % CAMERAS, person) for step in range(3)]
    return sorted((day * DAY + at, camera, person) for at, camera, person in found)


def disk(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def soak_hub(site: Site, days: int, visitors: int) -> None:
    crowd, start, stop = Crowd(Model.load(None)), time.time(), threading.Event()
    elapsed, number = 0.0, 0
    with (
        patch.object(Moment, "now", lambda: Moment(start + elapsed, elapsed)),
        patch("passerby_hub.server.loop.HOUSEKEEPING_SECONDS", 0.02),
        HubServer(site) as hub,
        Client(site) as client,
    ):
        loop = threading.Thread(target=hub.run, args=(stop,), daemon=True)
        loop.start()
        print("day", "memory MB", "disk MB", *TABLES, sep="\t")
        for day in range(days):
            for elapsed, camera, person in visits(day, visitors, crowd.random):
                messages, track, began = [], number + 1, start + elapsed
                for count in range(1, SIGHTINGS_PER_TRACK + 1):
                    for body in crowd.step(person, track, began, began + count, count):
                        number += 1
                        key = {"camera": f"c{camera}", "spool": "s", "number": number}
                        messages.append(
                            (number, encode(Message(**key, time=began + count, body=body)))
                        )
                sender = {"camera": f"c{camera}", "spool": "s", "session": "s"}
                delivery = Deliver(**sender, signature=crowd.signature, messages=messages)
                client.ask(delivery, Acknowledgement, 60)
            time.sleep(0.3)
            counts = hub.call(
                lambda h, _: [
                    h.db.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in TABLES
                ]
            )
            sizes = round(megabytes(os.getpid())), round(disk(site.data))
            print(day + 1, *sizes, *counts, sep="\t", flush=True)
        stop.set()
        loop.join()


def soak_worker(site: Site, passes: int) -> None:
    """With no hub, so that the spool fills to its bound."""
    draw_site(site.data)
    core = EdgeCore(*open_networks(CameraSettings(name="hall", url="hall.mp4")))
    frames = list(open_recording(site.data / "hall.mp4").frames())
    uplink = Uplink(site, "hall", core.signature, HealthMonitor("hall"), threading.Event())
    print(f"\nminutes of video\tmemory MB\tspool MB (bound {site.keep.spool_megabytes:g})")
    with closing(uplink):
        for n in range(1, passes + 1):
            for frame in frames:
                at = frame.time + n * (frames[-1].time + 0.1)
                uplink.send(at, core.step(replace(frame, time=at)))
            if n % max(passes // 5, 1) == 0:
                sizes = megabytes(os.getpid()), disk(site.data / "spools")
                print(round(at / 60), *map(round, sizes), sep="\t", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--days", type=int, default=7)
    parser.add_argument("--visitors", type=int, default=500, help="a day")
    parser.add_argument("--default-keep", action="store_true")
    parser.add_argument("--passes", type=int, default=150, help="of the worker over its clip")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as hub, tempfile.TemporaryDirectory() as edge:
        keep = Keep() if options.default_keep else SHORT_KEEP
        soak_hub(Site(data=hub, keep=keep), options.days, options.visitors)
        with patch("passerby_edge.transport.backlog.log"):
            soak_worker(Site(data=edge, keep=Keep(spool_megabytes=20)), options.passes)


if __name__ == "__main__":
    main()
