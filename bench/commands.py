"""CPU seconds taken by each of the smaller commands, on the demo's store and on a large one.

    python -m bench.commands [--events 1000000] [--keep FOLDER]

The large store is that of bench.web; `forget` changes it. Start-up is included.
"""

import argparse
import resource
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from bench.processes import PASSERBY, running, until
from bench.web import fill
from passerby_hub.store.database import DATABASE_NAME, open_for_reading


def child_seconds(work: Callable[[], object]) -> float:
    """Of the processes that end during `work`."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    work()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def timed(*words: object) -> str:
    run = partial(subprocess.run, [*PASSERBY, *map(str, words)], capture_output=True, check=True)
    try:
        return f"{child_seconds(run):.2f}"
    except subprocess.CalledProcessError as refusal:
        return f"refused: {refusal.stderr.decode().strip().splitlines()[-1]:.70}"


def measure(data: Path, scratch: Path) -> dict[str, str]:
    with closing(open_for_reading(data / DATABASE_NAME)) as db:
        query = """SELECT tracks.id, person, camera, thumbnail, (SELECT last_seq FROM hub)
                   FROM sightings JOIN tracks ON tracks.id = track ORDER BY sightings.id DESC"""
        track, person, camera, thumbnail, seq = db.execute(query).fetchone()
    scratch.mkdir()
    photo, site, here = scratch / "photo.jpg", scratch / "site.toml", ("--data", data)
    photo.write_bytes(thumbnail)
    times = {
        "--help": timed("--help"),
        "search --camera": timed("search", "--camera", camera, *here),
        "search --track": timed("search", "--track", track, *here),
        "search PHOTO": timed("search", photo, *here),
        "search --upper": timed("search", "--upper", "red", *here),
        "export PERSON": timed("export", person, *here, "--out", scratch / "export"),
        "calibrate --dry-run": timed("calibrate", "--dry-run", *here),
        "keys list": timed("keys", "list", *here),
        "tokens list": timed("tokens", "list", *here),
        "backup": timed("backup", scratch / "backup", *here),
        "restore": timed("restore", scratch / "backup", "--data", scratch / "restored"),
        "repair": timed("repair", "--data", scratch / "restored"),
        "forget PERSON": timed("forget", person, *here),
    }
    site.write_text("[web]\nport = 0\n[keep]\nevents_days = 36500\n")

    def serve(*words: object, then: Callable[[], object] = lambda: None) -> None:
        with running(
            *PASSERBY, *words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as server:
            until(server.stdout.readline)
            then()

    def watch() -> None:
        after = ("--after", max(seq - 100_000, 0), "--timeout", 0)
        times["watch, up to 100,000 events"] = timed("watch", "--json", *after, *here)

    times["view, until it serves"] = f"{child_seconds(partial(serve, 'view', data)):.2f}"
    times["hub, until it serves"] = f"{child_seconds(partial(serve, 'hub', site, *here)):.2f}"
    serve("hub", site, *here, then=watch)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the store for reuse")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        small, large = scratch / "demo", args.keep or scratch / "large"
        print("demo:", timed("demo", "--out", small))
        if not (large / DATABASE_NAME).exists():
            large.mkdir(0o700, exist_ok=True)
            fill(large, args.events, days=30, cameras=40)
        columns = measure(small, scratch / "a"), measure(large, scratch / "b")
    print(f"| CPU seconds | the demo | {args.events:,} events |\n| --- | --- | --- |")
    for command in columns[0]:
        print(f"| `{command}` | {columns[0][command]} | {columns[1][command]} |")


if __name__ == "__main__":
    main()
