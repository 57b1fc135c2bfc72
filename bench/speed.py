"""CPU milliseconds per camera-second of `passerby replay`, beside a peer, in one run.

    python -m bench.speed SCENE... [--peer 'COMMAND {scene} {out}']

passerby's time is user and system, of every process with the hub's, less that of the same command
on the first second of each clip. The peer reports its own, without start-up. Needs ffmpeg.
"""

import argparse
import resource
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import av

from bench.processes import PASSERBY, peer_cpu_seconds

RUNS = 3  # the least of them counts, for both sides


def replay_seconds(scene: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as out:
        subprocess.run([*PASSERBY, "replay", scene, "--out", out], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(scene: Path, peer: str | None) -> Counter:
    clips, seconds = sorted(scene.glob("*.mp4")), 0.0
    with tempfile.TemporaryDirectory() as short:
        for clip in clips:
            with av.open(str(clip)) as container:
                seconds += container.duration / av.time_base
            cut = ["ffmpeg", "-v", "error", "-i", clip, "-t", "1", "-c", "copy"]
            subprocess.run([*cut, Path(short, clip.name)], check=True)
        start, whole = (min(replay_seconds(s) for _ in range(RUNS)) for s in (Path(short), scene))
    theirs = min(peer_cpu_seconds(peer, scene) for _ in range(RUNS)) if peer else 0
    return Counter(ours=whole - start, our_video=seconds - len(clips), theirs=theirs, video=seconds)


def row(name: str, times: Counter) -> None:
    ours, theirs = (
        1000 * times["ours"] / times["our_video"],
        1000 * times["theirs"] / times["video"],
    )
    beside = f"{theirs:.1f} | {theirs / ours:.2f}" if theirs else "- | -"
    print(f"| {name} | {ours:.1f} | {beside} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenes", nargs="+", type=Path)
    parser.add_argument("--peer", help="reads the scene's files, and prints cpu_seconds as JSON")
    args = parser.parse_args()
    print("| | passerby | peer | times as fast |\n" + "| --- " * 4 + "|")
    pooled: Counter = Counter()
    for scene in args.scenes:
        pooled += (times := measure(scene, args.peer))
        row(scene.name, times)
    row("pooled", pooled)


if __name__ == "__main__":
    main()
