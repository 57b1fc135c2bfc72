"""Replay of one long file on one core and on several: wall time, and whether the results agree.

    python -m bench.long_file CLIP [--minutes 20] [--workers 2] [--rounds 5]

CLIP is repeated to that length. Start-up is timed on its first second, and shown apart.
Times are medians over rounds that take the three runs in turn.
Needs ffmpeg, and a quiet machine.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from bench.processes import PASSERBY


def repeated(clip: Path, seconds: float, to: Path) -> Path:
    to.parent.mkdir()
    command = ["ffmpeg", "-v", "error", "-stream_loop", "-1", "-i", clip, "-t", str(seconds)]
    subprocess.run([*command, "-c", "copy", to], check=True)
    return to


def replay(file: Path, workers: int) -> tuple[float, list[bytes]]:
    out, began = file.with_name(f"out-{workers}"), time.monotonic()
    command = [*PASSERBY, "replay", file, "--out", out, "--overwrite", "--workers", str(workers)]
    subprocess.run(command, check=True, capture_output=True)
    results = [out / "matches.jsonl", *sorted(out.glob("tracks/*"))]
    return time.monotonic() - began, [result.read_bytes() for result in results]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clip", type=Path)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        short = repeated(options.clip, 1, Path(name, "short/cam.mp4"))
        long = repeated(options.clip, 60 * options.minutes, Path(name, "long/cam.mp4"))
        runs = (short, 1), (long, 1), (long, options.workers)
        rounds = [[replay(*run) for run in runs] for _ in range(options.rounds)]
    start_up, one, many = (median(s for s, _ in run) for run in zip(*rounds, strict=True))
    same = all(alone == shared for _, (_, alone), (_, shared) in rounds)
    print(f"1 core: {one:.1f} s; {options.workers} cores: {many:.1f} s; start-up: {start_up:.1f} s")
    print(f"{one / many:.2f} times as fast, or {(one - start_up) / (many - start_up):.2f} after it")
    print("the same results" if same else "THE RESULTS DIFFER")


if __name__ == "__main__":
    main()
