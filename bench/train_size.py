"""The time and memory that `passerby train` takes on many drawn crops, describing included.

python -m bench.train_size [CROPS]
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.fixtures.stills import write_site

CAMERAS, SHOTS = 3, 4


def main(crops: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        people = -(-crops // (CAMERAS * SHOTS))
        data = write_site(Path(folder, "drawn"), range(people), CAMERAS, SHOTS)
        start = time.perf_counter()
        command = ["train", str(data), "--out", f"{folder}/model.npz", "--no-cache"]
        subprocess.run([sys.executable, "-m", "passerby", *command], check=True)
        wall, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{people * CAMERAS * SHOTS} crops: {wall:.0f} s, {used.ru_utime + used.ru_stime:.0f} s of "
        f"CPU, {used.ru_maxrss / 2**20:.1f} GB at most"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20_000)
