"""Writes a scene again, changed in a way that should not change the answer.

python -m bench.variants SCENE... --out DIR      writes DIR/<variant>/<scene>; needs ffmpeg
"""

import argparse
import subprocess
from pathlib import Path

import av
import numpy as np
from platformdirs import user_cache_path

LOW_RATE = 10
FILTERS = {
    "mirrored": "hflip",
    "10fps": f"fps={LOW_RATE}:round=up",
    "cast": "colorchannelmixer=rr=1.15:gg=0.95:bb=0.7",  # in the first camera only
}


def write_variant(scene: Path, variant: str, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for index, clip in enumerate(sorted(scene.glob("*.mp4"))):
        change = "null" if variant == "cast" and index else FILTERS[variant]
        encoding = [
            "-c:v",
            "libx264",
            "-preset",
            "veryfast",
            "-pix_fmt",
            "yuv420p",
            "-threads",
            "1",
        ]
        command = ["ffmpeg", "-v", "error", "-y", "-i", str(clip), "-vf", change, *encoding]
        subprocess.run([*command, str(out / clip.name)], check=True)
        with av.open(str(clip)) as container:
            stream = container.streams.video[0]
            width, rate = stream.width, float(stream.average_rate or 0)
        for truth in scene.glob(f"*/{clip.stem}.txt"):
            if not truth.stat().st_size:
                continue
            rows = np.loadtxt(truth, delimiter=",", usecols=range(6), ndmin=2)
            if variant == "mirrored":
                rows[:, 2] = width - rows[:, 2] - rows[:, 4]
            if variant == "10fps":  # a slot shows the last frame at or before its time
                slots = np.ceil((rows[:, 0] - 1) * LOW_RATE / rate - 1e-9)
                shown = np.floor(slots * rate / LOW_RATE + 1e-9) + 1 == rows[:, 0]
                rows[:, 0] = slots + 1
                rows = rows[shown]
            (out / truth.parent.name).mkdir(exist_ok=True)
            np.savetxt(out / truth.relative_to(scene), rows, fmt="%g", delimiter=",")


def variant_of(scene: Path, variant: str) -> Path:
    """Written once, into the user's cache."""
    folder = user_cache_path("passerby") / "variants" / variant / scene.name
    if not (folder / "gt").exists():
        write_variant(scene, variant, folder)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    for variant in FILTERS:
        for scene in args.scenes:
            write_variant(scene, variant, args.out / variant / scene.name)


if __name__ == "__main__":
    main()
