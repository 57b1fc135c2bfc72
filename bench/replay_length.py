"""Replay's cost on footage of ten times the length, and its report's on 5,000 persons.

    python bench/replay_length.py SCENE [--times 10] [--keep DIR]

SCENE is a folder with an MP4 for each camera. Needs Linux and ffmpeg; the report also needs
Playwright and Chromium.
"""

import argparse
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from itertools import cycle, islice
from pathlib import Path

PERSONS = 5000


def copy_scene(scene: Path, folder: Path, before: list[str], after: list[str]) -> Path:
    folder.mkdir()
    for clip in scene.glob("*.mp4"):
        options = [*before, "-i", str(clip), *after, "-c", "copy", str(folder / clip.name)]
        subprocess.run(["ffmpeg", "-v", "error", *options], check=True)
    return folder


def measure(footage: Path, out: Path) -> tuple[float, float, float]:
    """Camera-seconds, CPU seconds and peak resident megabytes of a replay in one process."""
    command = [sys.executable, "-m", "passerby", "replay", footage, "--out", out, "--workers", "1"]
    process = subprocess.Popen([*command, "--overwrite"], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("replay failed")
    cameras = json.loads((out / "replay.json").read_text())["cameras"]
    seconds = sum(file["until"] - file["since"] for files in cameras.values() for file in files)
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def time_report(scene: Path, out: Path) -> None:
    """The scene's journeys, with their own thumbnails, repeated through a day."""
    from playwright.sync_api import sync_playwright

    import passerby
    from passerby.replay.report import write_report
    from passerby.replay.watched import Source

    replay = passerby.replay(scene, out, overwrite=True)
    visits = []
    for person, journey in enumerate(islice(cycle(replay.journeys.values()), PERSONS), 1):
        later = timedelta(seconds=8 * person)
        visits += [
            replace(v, person=person, entry=v.entry + later, exit=v.exit + later) for v in journey
        ]
    start, end = visits[0].entry.timestamp(), visits[-1].exit.timestamp()
    sources = {camera: [Source("", start, start, end)] for camera in replay.timeline.cameras}
    path, began = out / "day.html", time.process_time()
    with closing(sqlite3.connect(out / "hub.db")) as db:
        write_report(path, replace(replay, visits=tuple(visits)), db, sources)
    written = time.process_time() - began
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        page.goto(path.absolute().as_uri())
        page.wait_for_selector("#more")
        opened = time.perf_counter() - began
    print(
        f"report of {PERSONS} persons, {len(visits)} visits: {path.stat().st_size / 1e6:.0f} MB, "
        f"written in {written:.1f} CPU s, opens in {opened:.1f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scene", type=Path)
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the long report")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        work, scene = Path(name), arguments.scene
        second = copy_scene(scene, work / "second", [], ["-t", "1"])
        long = copy_scene(scene, work / "long", ["-stream_loop", str(arguments.times - 1)], [])
        measure(scene, work / "out")  # so that nothing is compiled on the clock
        base_seconds, start_up, _ = measure(second, work / "out")
        print(f"start-up: {start_up:.2f} CPU s")
        for footage in (scene, long):
            seconds, cpu, megabytes = measure(footage, work / "out")
            rate = 1000 * (cpu - start_up) / (seconds - base_seconds)
            print(
                f"{seconds:6.0f} camera-s: {cpu - start_up:6.2f} CPU s after start-up, "
                f"{rate:.1f} ms each, peak {megabytes:.0f} MB"
            )
        time_report(scene, arguments.keep or work / "out")


if __name__ == "__main__":
    main()
