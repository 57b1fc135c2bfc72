"""Times a new line, and the Site and drawing views, on a made-up month of a busy shop.

    python -m bench.reports [--events 1000000] [--doors 4] [--keep FOLDER]

Each visitor has three tracks, and so eight events: in by a door, at a till, and out again. The
events themselves are not written, as no figure reads them. Fewer doors give a line more paths.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import httpx
import numpy as np
from playwright.sync_api import sync_playwright

from passerby.browsing.serving import serve
from passerby.browsing.viewing import open_replay
from passerby_hub.analytics.paths import PLACE_STEPS, POINT
from passerby_hub.analytics.periods import DAY, HOUR
from passerby_hub.hub import Hub
from passerby_hub.reid.model import Model
from passerby_hub.store.database import DATABASE_NAME
from passerby_hub.store.shapes import draw
from passerby_shared.config.drawing import Drawing
from passerby_shared.config.outputs import Web
from passerby_shared.config.rules import Rules
from passerby_shared.process import collect_seldom

DAYS, POINTS, REPEATS = 30, 20, 5
DOOR = Drawing(lines={"entrance": ((0.1, 0.7), (0.9, 0.7))}, entrances=("entrance",))
TILL = Drawing(zones={"queue": ((0.5, 0.4), (0.9, 0.4), (0.9, 0.9), (0.5, 0.9))})
SHOW_VIEW = """async (view) => {
    const old = document.querySelector(".region"), began = performance.now(), times = [];
    location.hash = `#/${view}`;
    for (const busy of [".region[aria-busy=true]", "[aria-busy=true]"]) {
        while (old.isConnected || document.querySelector(busy))
            await new Promise((wake) => setTimeout(wake));
        await new Promise((wake) => requestAnimationFrame(() => setTimeout(wake)));
        times.push(performance.now() - began);
    }
    if (document.querySelector(".empty")) throw new Error(`${view} has nothing to show`);
    return times;
}"""


def fill(folder: Path, events: int, doors: int) -> None:
    random, now = np.random.default_rng(0), time.time()
    busy = np.array([1.6 if day % 7 == 5 else 1 for day in range(DAYS + 1)])
    days = random.choice(DAYS + 1, events // 8, p=busy / busy.sum())
    came = (now // DAY - days) * DAY + random.triangular(8, 17, 21, len(days)) * HOUR
    tracks, paths, persons = [], [], []
    for person, start in enumerate(np.sort(came[came < now]).tolist(), 1):
        (door, till), (browse, wait) = random.integers(doors, size=2), random.lognormal(0, 0.5, 2)
        paid = start + 600 * browse + 60 * wait
        for camera, begin, seconds, way in (
            (f"door {door + 1}", start, 6, ((0.5, 0.45), (0.45, 0.95))),
            (f"till {till + 1}", start + 600 * browse, 60 * wait, ((0.45, 0.8), (0.8, 0.55))),
            (f"door {door + 1}", paid + 10, 6, ((0.6, 0.95), (0.52, 0.45))),
        ):
            if begin < now:
                path = np.full(POINTS, np.array((0, 0, 0, 19, 15), POINT))
                path["time"] = np.linspace(0, seconds, POINTS)
                ends = np.clip(way + random.normal(0, (0.08, 0.02), (2, 2)), 0, 0.99)
                path["x"], path["y"] = np.linspace(*ends * PLACE_STEPS, POINTS).T
                tracks.append((len(tracks) + 1, camera, person, begin, begin + seconds))
                paths.append((len(tracks), path.tobytes()))
        persons.append((person, start, tracks[-1][-1], random.beta(8, 1)))
    with closing(Hub(folder / DATABASE_NAME, Model.load(), Rules(), durable=False)) as hub:
        names = sorted({track[1] for track in tracks})
        for name in names:
            hub.state.camera(name, 0)
        hub.finish()  # which stores them
        with hub.db as db:
            db.executemany(
                """INSERT INTO tracks (id, camera, person, started, last_seen, spool, number, ended,
                   origin, box, sightings, weight, grey)
                   VALUES (?1,?,?,?,?,'s',?1,1,'[0,0,1,1]','[0,0,1,1]',4,3,0)""",
                tracks,
            )
            db.executemany("INSERT INTO paths VALUES (?,?)", paths)
            db.executemany(
                """INSERT INTO persons (id, first_seen, last_seen, novelty, in_gallery)
                   VALUES (?,?,?,?,0)""",
                persons,
            )
            spans = [(name, persons[0][1] // DAY * DAY, now + DAY) for name in names]
            db.executemany("INSERT INTO coverage VALUES (?,?,?)", spans)
            db.execute("INSERT INTO staff SELECT id FROM tracks WHERE id % 500 = 0")
        for name in names:
            draw(hub.db, name, DOOR if name.startswith("door") else TILL)


def report(name: str, action: Callable[[], object]) -> None:
    walls, cpus = [], []
    for _ in range(REPEATS):
        began, used = time.perf_counter(), time.process_time()
        action()
        walls.append(time.perf_counter() - began)
        cpus.append(time.process_time() - used)
    figures = (f"{1000 * statistics.median(seconds):7.0f}" for seconds in (walls, cpus))
    print(f"{name:56}", *figures, flush=True)


def time_calls(api: httpx.Client) -> None:
    def get(path: str, **more: object) -> None:
        since = time.strftime("%FT%TZ", time.gmtime(time.time() - DAYS * DAY))
        api.get(
            path, params={"since": since, "staff": False, "step": "day"} | more
        ).raise_for_status()

    rows = iter(np.linspace(0.6, 0.7, REPEATS).tolist())

    def new_line() -> None:
        row = next(rows)
        drawing = DOOR.model_dump() | {"lines": {"entrance": [[0.1, row], [0.9, row]]}}
        api.put("drawing?camera=door+1", json=drawing).raise_for_status()
        get("report")

    report("a new line, and its report of 30 days", new_line)
    for path in "report", "dwell", "traffic", "now":
        report(f"GET {path}", partial(get, path))
    report("GET heat", partial(get, "heat", camera="door 1"))
    ends = {"origin": ["door 1", "entrance", "in"], "destination": ["till 1"]}
    report("GET transit", partial(get, "transit", **ends))


def time_views(link: str) -> None:
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{link}#/cameras")
        page.wait_for_selector(".region")
        for view in "site?days=1", "site?days=7", "site?days=30", "draw?camera=door+1":
            used = time.process_time()
            times = [page.evaluate(SHOW_VIEW, f"{view}&again={n}") for n in range(REPEATS)]
            first, whole = np.median(times, axis=0)
            cpu = 1000 * (time.process_time() - used) / REPEATS
            print(f"{f'view {view} (first drawn after {first:.0f})':56} {whole:7.0f} {cpu:7.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--doors", type=int, default=4)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the store for reuse")
    asked = parser.parse_args()
    collect_seldom()  # as every command does
    with tempfile.TemporaryDirectory() as scratch:
        folder = asked.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        if not (folder / DATABASE_NAME).exists():
            fill(folder, asked.events, asked.doors)
        with open_replay(folder) as host, serve(host, folder, Web(port=0)) as link:
            working = [replace(camera, up=True) for camera in host.cameras()]
            host.cameras = lambda: working
            address, _, secret = link.partition("?token=")
            headers = {"Authorization": f"Bearer {secret}"}
            print(f"{'milliseconds':56} {'wall':>7} {'hub CPU':>7}")
            with httpx.Client(base_url=f"{address}api", headers=headers, timeout=60) as api:
                time_calls(api)
            time_views(link)


if __name__ == "__main__":
    main()
