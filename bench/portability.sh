#!/bin/sh
# Installs passerby for Arm64, runs the networks on emulated x86 and Arm64 processors, and compares a
# replay on Arm64 with one here. Needs x86-64 Linux, qemu-user, micromamba, ffmpeg, and passerby in
# the active Python.
#   bench/portability.sh FOLDER [--video FILE]      FOLDER keeps the Arm64 Python between runs
set -eu
mkdir -p "$1"
arm=$(realpath "$1")
shift
bench=$(realpath "$(dirname "$0")")
root=$arm/python/aarch64-conda-linux-gnu/sysroot

[ -d "$root" ] || micromamba create -y -q -p "$arm/python" --platform linux-aarch64 -c conda-forge \
    python=3.11 sysroot_linux-aarch64=2.28 libstdcxx
python -m pip wheel -q --no-deps -w "$arm" "$bench/.."
rm -rf "$arm/packages" "$arm/replay"
python -m pip install -q --no-compile --target "$arm/packages" --only-binary :all: \
    --python-version 3.11 --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 \
    --platform manylinux2014_aarch64 "$arm"/passerby-*.whl

# qemu before 8.2 shows the host's /proc/cpuinfo, which crashes ONNX Runtime's processor detection.
# This one names the plainest core; newer instructions are then found from the emulator's HWCAP.
mkdir -p "$root/proc"
for core in $(seq 0 $(($(nproc --all) - 1))); do
    printf 'processor\t: %s\nFeatures\t: fp asimd\nCPU implementer\t: 0x41\n' "$core"
    printf 'CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd08\nCPU revision\t: 0\n\n'
done > "$root/proc/cpuinfo"

unset OPENBLAS_CORETYPE # it would name the host's kernels
here=$(command -v python)
there="-L $root -E LD_LIBRARY_PATH=$arm/python/lib -E PYTHONPATH=$arm/packages $arm/python/bin/python3"
python "$bench/portability.py" "$@" \
    "x86-64, AVX2=qemu-x86_64 -cpu Haswell,check=off $here" \
    "x86-64, SSE4.2=qemu-x86_64 -cpu Nehalem $here" \
    "Arm64, NEON=qemu-aarch64 -cpu cortex-a72 $there" \
    "Arm64, dot product=qemu-aarch64 -cpu cortex-a76 $there" \
    "Arm64, i8mm=qemu-aarch64 -cpu max,sve=off,sme=off $there"

# One walk between two cameras: the whole demo would take an emulator many minutes. Both sides run
# the wheel's code.
mkdir -p "$arm/replay/code"
cd "$arm/replay"
python -m zipfile -e "$arm"/passerby-*.whl code
export PYTHONPATH="$PWD/code"
python -c "import pathlib, passerby.demo.site as s; s.draw_site(pathlib.Path('drawn'))"
ffmpeg -nostdin -v error -ss 1 -t 2 -i drawn/entrance.mp4 entrance.mp4
ffmpeg -nostdin -v error -ss 8.5 -t 1.5 -i drawn/hall.mp4 hall.mp4
replay="-m passerby replay entrance.mp4 hall.mp4 --offset hall=8 --workers 1 --out"
python $replay here > /dev/null
qemu-aarch64 -cpu cortex-a76 $there $replay there > /dev/null
python - <<'END'
import json, pathlib, numpy as np

links, boxes = [], []
for side in map(pathlib.Path, ("here", "there")):
    events = map(json.loads, (side / "matches.jsonl").read_text().splitlines())
    links.append([(e["previous_camera"], e["camera"]) for e in events if e["type"] == "match"])
    tracks = {path.stem: np.loadtxt(path, delimiter=",") for path in side.glob("tracks/*.txt")}
    boxes.append({(name, row[0]): row[2:6] for name, rows in tracks.items() for row in rows})
shifts = [abs(boxes[0][key] - boxes[1][key]).max() for key in boxes[0].keys() & boxes[1].keys()]
print(f"Arm64 replay: {len(boxes[1])} boxes for {len(boxes[0])}, within {max(shifts):.1f} px;", links[1])
assert links[0] == links[1] == [("entrance", "hall")]
END
