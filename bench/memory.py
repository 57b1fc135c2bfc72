"""The memory of `passerby run` with many cameras, and whether a fault in one harms another.

    python -m bench.memory VIDEO [--cameras 16 --seconds 60 --start 0]

Half a minute of VIDEO is encoded as a 720p camera would, and every camera reads it over RTSP. The
figure is the largest sum of PSS over the hub and all its descendants, sampled every 2 s. Then one
worker is killed and one suspended. Needs Linux, mediamtx and ffmpeg.
"""

import argparse
import json
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from bench.processes import PASSERBY, children, megabytes, running, until, workers_of
from bench.rtsp import RtspServer


def descendants(pid: int) -> list[int]:
    return [pid, *(each for child in children(pid) for each in descendants(child))]


def pss(pids) -> int:
    return round(sum(megabytes(pid, "Pss", "smaps_rollup") for pid in pids))


def measure(folder: Path, url: str, cameras: int, seconds: float) -> dict:
    tables = (f'[[camera]]\nname = "c{n}"\nurl = "{url}"\n' for n in range(cameras))
    (site := folder / "site.toml").write_text('data = "data"\nweb.port = 0\n' + "".join(tables))
    log, samples = folder / "log", []
    with log.open("w") as out, running(*PASSERBY, "run", site, stdout=out, stderr=out) as run:
        until(lambda: log.read_text().count(": up, at") >= cameras, 300, 0.5)
        workers, everyone = workers_of(run.pid), descendants(run.pid)
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            time.sleep(2)
            assert workers_of(run.pid) == workers, f"a worker ended by itself:\n{log.read_text()}"
            samples.append((pss(everyone), pss([run.pid]), pss(workers.values())))
        os.kill(workers["c0"], signal.SIGKILL)
        os.kill(workers["c1"], signal.SIGSTOP)
        before = len(log.read_text())
        until(lambda: all(f"{name}: up" in log.read_text()[before:] for name in ("c0", "c1")))
        after, since = workers_of(run.pid), log.read_text()[before:]
    others = [name for name in workers if name not in ("c0", "c1")]
    total, hub, all_workers = max(samples)
    return {
        "cameras": cameras,
        "peak_pss_megabytes": total,
        "last_pss_megabytes": samples[-1][0],
        "hub_megabytes": hub,
        "megabytes_a_worker": round(all_workers / cameras),
        "matches": log.read_text().count(" went from "),
        "others_harmed": sum(after[n] != workers[n] or f" {n}: down" in since for n in others),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("video", type=Path)
    for name, default in ("cameras", 16), ("seconds", 60), ("start", 0):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, RtspServer(folder := Path(name)) as server:
        clip = folder / "clip.mkv"
        cut = ["-ss", str(options.start), "-t", "30", "-i", options.video, "-s", "1280x720"]
        codec = ["-r", "15", "-c:v", "libx264", "-preset", "veryfast", "-g", "30", "-bf", "0"]
        subprocess.run(["ffmpeg", "-v", "error", *cut, *codec, clip], check=True)
        result = measure(folder, server.publish("clip", clip), options.cameras, options.seconds)
    print(json.dumps(result, indent=1))


if __name__ == "__main__":
    main()
