"""CPU time by resolution, codec, B-frames and traffic, beside decoding alone and a peer.

    python -m bench.formats CLIP --busy SECONDS --empty SECONDS [--peer 'COMMAND {scene} {out}']

Two stretches of CLIP, one with people and one without, are encoded as cameras would: 25 frames a
second, a key frame every 2 s, at usual bit rates. They are cached, as encoding takes minutes. The
floor decodes, skipping unreferenced frames, and does nothing else. passerby is the edge's core and
the hub's in this process. Figures are CPU milliseconds per camera-second, the best of a few runs.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import count, product
from pathlib import Path

from platformdirs import user_cache_path

from bench.processes import peer_cpu_seconds
from passerby.replay.worker_pool import one_thread
from passerby_edge.core import EdgeCore
from passerby_edge.video.decoding import open_video
from passerby_edge.video.file import open_recording
from passerby_edge.video.skipping import Skipper
from passerby_edge.worker import open_networks
from passerby_hub.hub import Hub
from passerby_hub.reid.model import Model
from passerby_hub.server.warm_up import warm_up
from passerby_shared.config.rules import Rules
from passerby_shared.config.settings import CameraSettings
from passerby_shared.protocol.messages import Message, decode, encode

RATE, STRETCH, LOOPS = 25, 6, 2
SIZES = {"720p": ("1280:720", 2), "1080p": ("1920:1080", 4), "4K": ("3840:2160", 8)}  # Mbit/s
CODECS = {  # with the share of H.264's bit rate that they are given
    "H.264": ("-c:v libx264 -preset veryfast -bf {bf} -x264-params b-adapt=0", 1),
    "H.265": ("-c:v libx265 -preset ultrafast -x265-params log-level=none:bframes={bf}", 0.5),
}


def make_clip(source: Path, start: float, size: str, codec: str, bf: int, cache: Path) -> Path:
    name = f"{source.parent.name}-{source.stem}-{start:g}-{size}-{codec}-{bf}"
    clip = cache / name / "camera.mp4"
    if not clip.exists():
        clip.parent.mkdir(parents=True, exist_ok=True)
        (scale, megabits), (encoder, share) = SIZES[size], CODECS[codec]
        once, ffmpeg = clip.with_suffix(".mov"), ["ffmpeg", "-v", "error", "-y"]
        options = f"-t {STRETCH} -an -vf fps={RATE},scale={scale},setsar=1 -g {2 * RATE}"
        options += f" -b:v {megabits * share}M {encoder.format(bf=bf)}"
        subprocess.run(
            [*ffmpeg, "-ss", str(start), "-i", source, *options.split(), once], check=True
        )
        repeat = ["-stream_loop", str(LOOPS - 1), "-i", once, "-c", "copy", clip]
        subprocess.run([*ffmpeg, *repeat], check=True)
        once.unlink()
    return clip


def decode_only(clip: Path) -> None:
    video = open_video(str(clip))
    video.codec_context.skip_frame = "NONREF"
    with video.container as container:
        for _ in container.decode(video):
            pass


def batches(clip: Path, core: EdgeCore, camera: str = "camera") -> Iterator[list[bytes]]:
    """What a worker would deliver, delivery by delivery."""
    numbers, frame = count(1), None

    def encoded(bodies: list) -> list[bytes]:
        key = {"camera": camera, "spool": "spool", "time": frame.time}
        return [encode(Message(**key, number=next(numbers), body=body)) for body in bodies]

    for frame in open_recording(clip, 1e9).frames(skipper=Skipper(core)):
        if bodies := core.step(frame):
            yield encoded(bodies)
    yield encoded(core.finish())


def cpu_of(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def follow(clip: Path, core: EdgeCore, hub: Hub) -> None:
    for batch in batches(clip, core):
        hub.receive(list(map(decode, batch)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clip", type=Path)
    for traffic in ("busy", "empty"):
        parser.add_argument(f"--{traffic}", type=float, required=True, help="where 6 s of it begin")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--peer", help="reads the scene's files, and prints cpu_seconds as JSON")
    parser.add_argument("--cache", type=Path, default=user_cache_path("passerby") / "formats")
    options = parser.parse_args()
    model, networks = (
        Model.load(None),
        open_networks(CameraSettings(name="camera", url="camera.mp4")),
    )
    warm_up(model)
    print("size", "codec", "B", "traffic", "floor", "passerby", "/floor", "peer", "peer/", sep="\t")
    for size, codec, bf, traffic in product(options.sizes, CODECS, (0, 2), ("empty", "busy")):
        clip = make_clip(options.clip, getattr(options, traffic), size, codec, bf, options.cache)
        floors, totals = [], []
        for _ in range(options.runs):
            with tempfile.TemporaryDirectory() as folder, one_thread():
                floors.append(cpu_of(decode_only, clip))
                with closing(Hub(Path(folder) / "hub.db", model, Rules(), durable=False)) as hub:
                    totals.append(cpu_of(follow, clip, EdgeCore(*networks), hub))
        floor, total = (1000 * min(times) / (STRETCH * LOOPS) for times in (floors, totals))
        row = [f"{floor:.1f}", f"{total:.1f}", f"{total / floor:.2f}"]
        if options.peer:
            peer = 1000 * peer_cpu_seconds(options.peer, clip.parent) / (STRETCH * LOOPS)
            row += [f"{peer:.1f}", f"{peer / total:.2f}"]
        print(size, codec, bf, traffic, *row, sep="\t", flush=True)


if __name__ == "__main__":
    main()
