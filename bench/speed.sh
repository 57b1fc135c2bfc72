#!/usr/bin/env bash
# Every speed figure, in about half an hour. Run it from the checkout, on a quiet machine:
#   bench/speed.sh DATA 'PEER_COMMAND {scene} {out}'
# DATA holds video/: see docs/code.md. Needs ffmpeg, mediamtx and Chromium.
set -euo pipefail
video=$1/video peer=(--peer "$2")
five=("$video"/{wisenet_set1,wisenet_set5_semi,wisenet_set6,wisenet_set8,epfl_terrace1})
store=$(mktemp -d)
trap 'rm -r "$store"' EXIT

bench() {
    printf '\n== %s\n' "$*"
    python -m "bench.$1" "${@:2}"
}

bench speed "${five[@]}" "${peer[@]}"
bench idle "$video"/{wisenet_set5_semi/cam1,epfl_terrace1/c0}.mp4
bench live "${five[@]}" "${peer[@]}"
bench formats "$video/wisenet_set5_semi/cam1.mp4" --busy 8 --empty 28 "${peer[@]}"
bench hub_load
bench hub_load --persons 100000 --rate 300
bench long_file "$video/wisenet_set1/cam2.mp4"
bench memory "$video/wisenet_set5_semi/cam1.mp4"
bench traffic "${five[@]}"
bench web --keep "$store"
bench commands --keep "$store"
