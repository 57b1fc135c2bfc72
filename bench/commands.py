"""Seconds taken by each of the smaller commands, on the demo's store and on a large one.

    python -m bench.commands [--events 1000000] [--keep FOLDER]

The large store is that of bench.web; `forget` changes it. Times are by the wall clock, start-up
included.
"""

import argparse
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from bench.processes import PASSERBY, running, until
from bench.web import fill
from passerby_hub.store.database import DATABASE_NAME, open_for_reading


def seconds(*words: object) -> str:
    start = time.perf_counter()
    done = subprocess.run([*PASSERBY, *map(str, words)], capture_output=True)
    return f"{time.perf_counter() - start:.2f}" + " (refused)" * bool(done.returncode)


def measure(data: Path, scratch: Path) -> dict[str, str]:
    with closing(open_for_reading(data / DATABASE_NAME)) as db:
        query = """SELECT tracks.id, person, camera, thumbnail, (SELECT last_seq FROM hub)
                   FROM sightings JOIN tracks ON tracks.id = track ORDER BY sightings.id DESC"""
        track, person, camera, thumbnail, seq = db.execute(query).fetchone()
    photo, site, here = scratch / "photo.jpg", scratch / "site.toml", ("--data", data)
    photo.write_bytes(thumbnail)
    times = {
        "--help": seconds("--help"),
        "search --camera": seconds("search", "--camera", camera, *here),
        "search --track": seconds("search", "--track", track, *here),
        "search PHOTO": seconds("search", photo, *here),
        "calibrate --dry-run": seconds("calibrate", "--dry-run", *here),
        "keys list": seconds("keys", "list", *here),
        "tokens list": seconds("tokens", "list", *here),
        "forget PERSON": seconds("forget", person, *here),
    }
    site.write_text("[web]\nport = 0\n[keep]\nevents_days = 36500\n")
    start = time.perf_counter()
    with running(
        *PASSERBY, "hub", site, *here, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as hub:
        until(hub.stdout.readline)
        times["hub, until it serves"] = f"{time.perf_counter() - start:.2f}"
        after = ("--after", max(seq - 100_000, 0), "--timeout", 0)
        times["watch, up to 100,000 events"] = seconds("watch", "--json", *after, *here)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the store for reuse")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        small, large = scratch / "demo", args.keep or scratch / "large"
        print("demo:", seconds("demo", "--out", small))
        if not (large / DATABASE_NAME).exists():
            large.mkdir(0o700, exist_ok=True)
            fill(large, args.events, days=30, cameras=40)
        columns = measure(small, scratch), measure(large, scratch)
    print(f"| seconds | the demo | {args.events:,} events |\n| --- | --- | --- |")
    for command in columns[0]:
        print(f"| `{command}` | {columns[0][command]} | {columns[1][command]} |")


if __name__ == "__main__":
    main()
