"""What a person's visit costs in network traffic, disk space and disk writes.

    python -m bench.traffic SCENE...

A scene is a folder of CAMERA.mp4. Its messages go to a durable hub one delivery at a time, as they
do live. Needs Linux.
"""

import argparse
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from bench.formats import batches
from passerby_edge.core import EdgeCore
from passerby_edge.worker import open_networks
from passerby_hub.hub import Hub
from passerby_hub.reid.model import Model
from passerby_shared.config.rules import Rules
from passerby_shared.config.settings import CameraSettings
from passerby_shared.protocol.messages import decode


def bytes_written() -> int:
    counts = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(counts["wchar"])


def measure(scene: Path, database: Path, networks: tuple) -> Counter:
    clips = sorted(scene.glob("*.mp4"))
    sent = [b for clip in clips for b in batches(clip, EdgeCore(*networks), clip.stem) if b]
    deliveries = sorted((list(map(decode, batch)) for batch in sent), key=lambda d: d[0].time)
    with closing(Hub(database, Model.load(None), Rules())) as hub:

        def one(query: str) -> float:
            return hub.db.execute(query).fetchone()[0] or 0

        def size(*statements: str) -> float:
            """Of the rows left after these statements."""
            hub.db.executescript(";".join(statements))
            return (one("PRAGMA page_count") - one("PRAGMA freelist_count")) * one(
                "PRAGMA page_size"
            )

        empty, before = size(), bytes_written()
        for delivery in deliveries:
            hub.receive(delivery)
        hub.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return Counter(
            written=bytes_written() - before,
            tracks=one("SELECT count(*) FROM tracks"),
            seconds=one("SELECT sum(last_seen - started) FROM tracks"),
            sightings=one("SELECT sum(sightings) FROM tracks"),
            sent=sum(len(message) for batch in sent for message in batch),
            stored=size() - empty,
            lasting=size("DELETE FROM sightings", "DELETE FROM vectors") - empty,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenes", nargs="+", type=Path)
    networks, total = open_networks(CameraSettings(name="camera", url="camera.mp4")), Counter()
    for scene in parser.parse_args().scenes:
        with tempfile.TemporaryDirectory() as folder:
            total.update(measure(scene, Path(folder) / "hub.db", networks))
    tracks = total["tracks"]
    print(f"{tracks} tracks, of {total['seconds'] / tracks:.1f} s and", end=" ")
    print(f"{total['sightings'] / tracks:.1f} sightings on average. For each, in kB:")
    for name, meaning in (
        ("sent", "sent to the hub"),
        ("stored", "stored, with pictures"),
        ("lasting", "stored, once pictures have expired"),
        ("written", "written by the hub, journal included"),
    ):
        print(f"{total[name] / tracks / 1e3:8.1f}  {meaning}")


if __name__ == "__main__":
    main()
