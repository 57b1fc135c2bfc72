#!/usr/bin/env bash
# Every speed figure, in about half an hour. Run it from the checkout, on a quiet machine:
#   bench/speed.sh VIDEO 'PEER_COMMAND {scene} {out}'
# VIDEO holds the scenes named below: see docs/accuracy.md. Needs ffmpeg and mediamtx.
set -euo pipefail
video=$1 peer=(--peer "$2")
five=("$video"/{wisenet_set1,wisenet_set5_semi,wisenet_set6,wisenet_set8,epfl_terrace1})

python -m bench.speed "${five[@]}" "${peer[@]}"
python -m bench.speed "$video/pets09_s2l1" "${peer[@]}"
python -m bench.scenes "${five[@]}"
python -m bench.live "${five[@]}" "${peer[@]}"
python -m bench.formats "$video/wisenet_set5_semi/cam1.mp4" --busy 8 --empty 28 "${peer[@]}"
python -m bench.hub_load
python -m bench.hub_load --persons 100000 --rate 300
python -m bench.replay_length "$video/wisenet_set5_semi"
python -m bench.commands
