#!/bin/sh
# The whole recipe, with the settings of the shipped networks: see README.md beside it.
#   training/train.sh STILLS PHOTOS DINOV2_SMALL VIT_BASE RESNET18 OUT
set -eu
[ $# -eq 6 ] || { sed -n '3s/^# */usage: /p' "$0" >&2; exit 2; }
stills=$1 photos=$2 dino=$3 vit=$4 resnet=$5 out=$6
mkdir -p "$out"
run() { python -m training "$@"; }
teach() {
    from=$1 to=$2
    shift 2
    run train-teacher "$stills"/*/ "$out/$from.safetensors" "$out/$to.safetensors" "$@"
}
average() {
    to=$1
    shift
    for name; do shift; set -- "$@" --teacher "$out/$name.safetensors"; done
    run average-teachers "$stills"/*/ "$out/$to.safetensors" "$@"
}

run convert "$dino" "$out/dino.safetensors"
run convert "$dino" "$out/dense.safetensors" --size 336 560
run convert "$vit" "$out/vit.safetensors"
run convert "$resnet" "$out/resnet.safetensors"

teach vit v1 --steps 1200
teach vit v2 --strength 1.6
teach dino d1
teach dino d2 --strength 1.6 --steps 2600 --lr 2.2e-4
teach dino d3 --strength 0.5
average v v1 v2
average d d1 d2 d1 d2 d3

set --
for folder in "$photos"/*/; do set -- "$@" --photos "$folder"; done
run train-embedder "$stills"/*/ "$out/resnet.safetensors" "$out/embedder.safetensors" \
    --teacher "$out/v.safetensors" --teacher "$out/d.safetensors" "$@"
run train-detector "$photos"/*/ "$out/dense.safetensors" "$out/detector.safetensors"

run export "$stills"/*/ "$out/embedder.safetensors" "$out/person-embedder.onnx"
run export "$photos"/*/ "$out/detector.safetensors" "$out/person-detector.onnx"
