"""Times every view of the page in Chromium, and every API route, on a large made-up store.

    python -m bench.web [--events 1000000] [--days 30] [--cameras 40] [--keep FOLDER] [--only TEXT]
    python -m bench.web --replay RESULTS

The store takes about 3 GB of disk. It has the pictures that the default size cap leaves room for.
It has no footage, so --replay times playback on a replay's folder instead. bench.handover times
export, and bench.counting the routes of lines and zones.
"""

import argparse
import json
import shutil
import statistics
import tempfile
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from io import BytesIO
from itertools import cycle
from pathlib import Path

import httpx
import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from passerby.browsing.serving import serve
from passerby.browsing.viewing import open_replay
from passerby_hub.hub import Hub
from passerby_hub.reid.model import Model
from passerby_hub.store.database import DATABASE_NAME
from passerby_shared.config.outputs import Web
from passerby_shared.config.rules import Rules
from passerby_shared.process import collect_seldom
from passerby_shared.protocol.events import Appeared, Left, Match
from passerby_shared.protocol.features import DESCRIPTOR_BYTES

PICTURED_TRACKS = 80_000  # 10 GB at four crops a track; a search reads only the best one
GALLERY_TRACKS = 25_000  # about 10,000 persons
RETURN_SHARE = 0.6  # of tracks that are somebody seen before
REPEATS = 5
PAUSE_MS = 600  # for the pictures of the view before to finish loading
SHOW_VIEW = """async (view) => {
    const old = document.querySelector(".region"), began = performance.now();
    location.hash = `#/${view}`;
    const ready = () => !old.isConnected && document.querySelector(".region").ariaBusy === "false";
    while (!ready()) await new Promise((wake) => setTimeout(wake));
    await new Promise((wake) => requestAnimationFrame(() => setTimeout(wake)));
    if (document.querySelector(".empty")) throw new Error(`${view} has nothing to show`);
    return performance.now() - began;
}"""
PLAY = """async () => {
    const canvas = document.querySelector("canvas"), began = performance.now();
    delete canvas.dataset.time;
    document.querySelector(".visits li:last-child .visit").click();
    while (!canvas.dataset.time) await new Promise((wake) => setTimeout(wake));
    return performance.now() - began;
}"""


def jpeg(width: int, height: int) -> bytes:
    noise = np.random.default_rng(0).integers(
        256, size=(height // 8, width // 8, 3), dtype=np.uint8
    )
    Image.fromarray(noise).resize((width, height)).save(file := BytesIO(), "JPEG")
    return file.getvalue()


def fill(folder: Path, events: int, days: float, cameras: int) -> None:
    random, model, thumbnail = np.random.default_rng(0), Model.load(), jpeg(64, 128)
    why = json.dumps(dict.fromkeys([*model.blocks, "timing", "prior"], 0.5))
    tracks = int(events / (2 + RETURN_SHARE) * 1.01) + 1
    recent: deque[tuple[int, int, int]] = deque(maxlen=30)  # (person, track, camera)
    names = [f"camera {n}" for n in range(cameras)]
    with closing(Hub(folder / DATABASE_NAME, model, Rules(), durable=False)) as hub, hub.db as db:
        for name in names:
            hub.state.camera(name, 0)
        hub.finish()  # which stores them

        def say(kind: type[Appeared | Left | Match], at: float, **fields: object) -> None:
            seq = db.execute("UPDATE hub SET last_seq = last_seq + 1 RETURNING last_seq").fetchone()
            event = kind.model_validate(
                {"seq": seq[0], "time": datetime.fromtimestamp(at, UTC)} | fields
            )
            row = (event.seq, at, event.type, event.person, event.track, event.model_dump_json())
            db.execute(
                "INSERT INTO events VALUES (?,?,?,?,?,?,?)", (*row, why if kind is Match else None)
            )

        starts = np.linspace(time.time() - days * 86400, time.time() - 60, tracks).tolist()
        for track, start in enumerate(starts, 1):
            end, chance = start + random.uniform(2, 30), random.uniform(0.9, 1)
            person, before, camera = track, 0, int(random.integers(cameras))
            if track > 30 and random.random() < RETURN_SHARE:
                person, before, left = recent[random.integers(30)]
                camera = (left + int(random.choice([-2, -1, 1, 2]))) % cameras
            fresh = track > tracks - GALLERY_TRACKS
            db.execute(
                """INSERT INTO tracks (id, camera, spool, number, person, started, last_seen, ended,
                                       origin, box, probability, sightings, weight, grey)
                   VALUES (?1,?,'s',?1,?,?,?,1,'[0,0,1,1]','[0,0,1,1]',?,4,3,0)""",
                (track, names[camera], person, start, end, chance if before else None),
            )
            db.execute(
                """INSERT INTO persons (id, first_seen, last_seen, novelty, in_gallery)
                   VALUES (?,?,?,?,?) ON CONFLICT DO UPDATE
                   SET last_seen = excluded.last_seen, in_gallery = excluded.in_gallery""",
                (person, start, end, random.beta(4, 1), fresh),
            )
            if track > tracks - PICTURED_TRACKS:
                embedding = random.normal(size=model.signature.embedding_size).astype("<f4")
                embedding /= np.linalg.norm(embedding)
                blobs = thumbnail, embedding.tobytes(), random.bytes(DESCRIPTOR_BYTES)
                db.execute(
                    "INSERT INTO sightings VALUES (?1,?1,?,1,'[]',?,?,?)", (track, start, *blobs)
                )
            if fresh:
                vector = random.normal(size=model.negatives.shape[1]).astype("<f4")
                db.execute("INSERT INTO vectors VALUES (?,?)", (track, vector.tobytes()))
            seen = {"camera": names[camera], "track": track}
            say(Appeared, start, person=track, **seen)
            if before:
                link = {"previous_camera": names[left], "previous_track": before}
                say(
                    Match,
                    start,
                    person=person,
                    transit_seconds=5,
                    probability=chance,
                    **seen | link,
                )
            elif recent:
                doubt = (track, recent[0][1], random.uniform(0.02, 0.9), why)
                db.execute("INSERT INTO candidates VALUES (?,?,?,?)", doubt)
            say(Left, end, person=person, **seen)
            recent.append((person, track, camera))
        db.execute("UPDATE hub SET last_track = ?1, last_person = ?1", (tracks,))
        db.execute("INSERT INTO staff SELECT id FROM tracks WHERE id % 5000 = 0")


def report(name: str, measure: Callable[[], tuple[float, float]]) -> None:
    """`measure` gives milliseconds of wall time, and of CPU time in the server and the client."""
    walls, cpus = zip(*(measure() for _ in range(REPEATS)), strict=True)
    figures = statistics.median(walls), max(walls), statistics.median(cpus)
    print(f"{name:64}", *(f"{figure:7.0f}" for figure in figures), flush=True)


def time_views(link: str, track: int, only: str) -> None:
    views = ["matches", "review", "search", "search?camera=camera+3", "search?upper=black"]
    views += [f"search?like={track}", f"journey?track={track}", "cameras", "site"]
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page, tools = browser.new_page(), browser.new_browser_cdp_session()
        page.goto(link)
        page.wait_for_selector(".pair")

        def cpu() -> float:
            processes = tools.send("SystemInfo.getProcessInfo")["processInfo"]
            return time.process_time() + sum(process["cpuTime"] for process in processes)

        def show(view: str) -> tuple[float, float]:
            page.evaluate(SHOW_VIEW, "cameras?from=1")
            page.wait_for_timeout(PAUSE_MS)
            used = cpu()
            return page.evaluate(SHOW_VIEW, view), 1000 * (cpu() - used)

        for view in views:
            if only in f"view {view}":
                report(f"view {view}", lambda view=view: show(view))


def time_calls(api: httpx.Client, track: int, seq: int, only: str) -> None:
    def call(request: str, **body: object) -> tuple[float, float]:
        began, used = time.perf_counter(), time.process_time()
        api.request(*request.split(), **body).raise_for_status()
        return 1000 * (time.perf_counter() - began), 1000 * (time.process_time() - used)

    def person(of: int) -> int:
        return api.get(f"tracks/{of}").json()["person"]

    month = f"since={datetime.fromtimestamp(time.time() - 30 * 86400, UTC):%FT%TZ}&staff=false"
    reads = ["status", "../metrics", "../health", "matches", "review?limit=100", "answers"]
    reads += ["tracks", "tracks?camera=camera+3", f"tracks/{track}", f"tracks/{track}/picture"]
    reads += [f"events?after={seq // 2}", f"persons/{person(track)}", f"search/track/{track}"]
    reads += ["search/clothes?upper=red&lower=blue", "search/clothes?upper=red&camera=camera+3"]
    reads += ["now", *(f"{name}?{month}" for name in ("visitors", "traffic", "report"))]
    reads += [f"export/tracks.csv?{month}"]
    photo, others = jpeg(1600, 4000), iter(range(track - 50, 0, -50))

    def answer() -> tuple[float, float]:
        body = {"track": track, "other": next(others), "same": True, "displace": True}
        return call("POST answers", json=body)

    def undo() -> tuple[float, float]:
        return call(f"DELETE answers/{api.get('answers').json()['items'][0]['id']}")

    calls = {f"GET {path}": partial(call, f"GET {path}") for path in reads} | {
        "POST search/people": partial(call, "POST search/people", content=photo),
        "POST search/photo": partial(call, "POST search/photo", content=photo),
        "POST answers": answer,
        "DELETE answers": undo,
        "PUT staff": lambda: call(f"PUT persons/{person(track)}/staff", json={"staff": False}),
        "DELETE persons": lambda: call(f"DELETE persons/{person(next(oldest))}"),
    }
    oldest = iter(
        lambda: api.get(f"tracks?until={month[6:17]}23:59:59Z").json()["items"][0]["id"], 0
    )
    for name, measure in calls.items():
        if only in name:
            report(name, measure)


def time_playback(folder: Path) -> None:
    """From a click on a visit to its first frame, for the latest persons."""
    with (
        open_replay(folder) as hub,
        serve(hub, folder, Web(port=0), recorded=True) as link,
        sync_playwright() as driver,
    ):
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{link}#/search")
        page.wait_for_selector(".tile")
        links = page.locator(".tile .person").evaluate_all("(all) => all.map((a) => a.href)")
        journeys = cycle(links)

        def play() -> tuple[float, float]:
            page.goto("about:blank")
            page.goto(next(journeys))
            page.wait_for_selector("canvas[data-time]")
            used = time.process_time()
            return page.evaluate(PLAY), 1000 * (time.process_time() - used)

        report("click to first frame (CPU: the server's)", play)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--days", type=float, default=30)
    parser.add_argument("--cameras", type=int, default=40)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the store for reuse")
    parser.add_argument("--only", default="", help="time just the rows whose name has this")
    parser.add_argument("--replay", type=Path, help="a replay's folder, to time playback on")
    asked = parser.parse_args()
    collect_seldom()  # as every command does
    print(f"{'milliseconds':64} {'median':>7} {'worst':>7} {'CPU':>7}")
    if asked.replay:
        time_playback(asked.replay)
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = asked.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        if not (folder / DATABASE_NAME).exists():
            fill(folder, asked.events, asked.days, asked.cameras)
        with open_replay(folder) as hub, serve(hub, folder, Web(port=0)) as link:
            address, _, secret = link.partition("?token=")
            headers = {"Authorization": f"Bearer {secret}"}
            with httpx.Client(base_url=f"{address}api", headers=headers, timeout=60) as api:
                seq = api.get("status").json()["seq"]
                track = api.get("matches").json()["items"][0]["later"]["id"]
                time_calls(api, track, seq, asked.only)
                time_views(link, track, asked.only)


if __name__ == "__main__":
    main()
