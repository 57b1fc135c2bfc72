"""Checks that skipping an idle camera's packets misses nobody whom full decoding finds.

    python -m bench.idle CLIP... [--streams NAME...] [--width 1920] [--visits 8]

A CLIP is a scene's CAMERA.mp4, with its truth in gt/CAMERA.txt. Its people are cut into its empty
picture for one second each, from 300 down to 32 pixels tall, with sensor noise and a clock. That is
encoded as cameras do, and cached. The edge's core then watches it with and without idle skipping.
Someone barely detectable is found or not by which frames are sampled, so full decoding is run at
three phases of the sampler, and a visit is `sure` if all three find it.
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, product
from pathlib import Path

import av
import cv2
import numpy as np
from platformdirs import user_cache_path

from passerby.replay.worker_pool import one_thread
from passerby_edge.core import EdgeCore
from passerby_edge.video.file import open_recording
from passerby_edge.video.skipping import Skipper
from passerby_edge.worker import open_networks
from passerby_shared.config.settings import CameraSettings

EMPTY_SECONDS = 4  # of the clip's own empty picture, played forwards and backwards
LEAD_IN, SPACING = 8.5, 13.0  # seconds before the first visit, and between two
HEIGHTS = (300, 32, 48, 120, 60, 80, 40, 200)  # of visitors, in pixels, where there is room
FADE_SECONDS = 0.4
START = 1e9
CBR_BITS = 0.064  # for each pixel of each frame: 4 Mbit/s at 1080p and 30 a second


@dataclass(frozen=True)
class Stream:
    codec: str
    cbr: bool
    key_seconds: int
    light: float = 1.0
    noise: float = 2.3  # grey levels
    b_frames: int = 0


@dataclass(frozen=True)
class Visit:
    first: int  # frame of the clip
    height: int
    window: tuple[slice, slice]
    crops: list[np.ndarray]


STREAMS = {
    "h264-vbr-2": Stream("h264", False, 2),
    "h264-cbr-2": Stream("h264", True, 2),
    "h265-vbr-2": Stream("h265", False, 2),
    "h265-cbr-4": Stream("h265", True, 4),
    "h264-vbr-1-night": Stream("h264", False, 1, light=0.5, noise=6),
    "h265-vbr-4-night": Stream("h265", False, 4, light=0.5, noise=6),
    "h264-vbr-2-dim": Stream("h264", False, 2, light=0.3, noise=1),
    "h265-vbr-60-dim": Stream("h265", False, 60, light=0.3, noise=1),
    "h264-vbr-10-b": Stream("h264", False, 10, b_frames=2),
    "h265-vbr-60": Stream("h265", False, 60),
    "h264-cbr-60": Stream("h264", True, 60),
}


def cut_out(clip: Path, count: int) -> tuple[int, list[np.ndarray], list[Visit]]:
    """The clip's frame rate, its empty pictures, and `count` seconds with someone in them."""
    truth, people = np.loadtxt(clip.parent / "gt" / f"{clip.stem}.txt", delimiter=","), {}
    for frame, person, left, top, width, height in truth[:, :6].astype(int).tolist():
        people.setdefault(person, {})[frame - 1] = (left, top, left + width, top + height)
    with av.open(str(clip)) as source:
        video, busy = source.streams.video[0], set(truth[:, 0] - 1)
        rate, frames = round(float(video.average_rate)), range(video.frames)
        runs = [list(run) for seen, run in groupby(frames, busy.__contains__) if not seen]
        empty = max(runs, key=len, default=[])[rate:-rate][: EMPTY_SECONDS * rate]
        plain = empty if len(empty) > rate else frames[:: len(frames) // 25]
        starts = [(own, at) for own in people.values() for at in own if at + rate in own]
        visits, pictures = [], []
        for index in np.random.default_rng(0).choice(len(starts), count):
            own, at = starts[index]
            height = own[at][3] - own[at][1]
            left, top = np.maximum(np.minimum(own[at], own[at + rate])[:2] - height // 5, 0)
            right, bottom = np.maximum(own[at], own[at + rate])[2:] + height // 5
            visits.append(Visit(at, height, np.s_[top:bottom, left:right], []))
        for index, frame in enumerate(source.decode(video)):
            if index in plain:
                pictures.append(frame.to_ndarray(format="bgr24"))
            for visit in visits:
                if visit.first <= index < visit.first + rate:
                    visit.crops.append(frame.to_ndarray(format="bgr24")[visit.window].copy())
    if plain is not empty:
        pictures = [np.median(pictures, axis=0).astype(np.uint8)]
    return rate, pictures, visits


def film(clip: Path, width: int | None, times: list[float], stream: Stream) -> Iterator:
    """The frame rate, and then the pictures as I420. Each visit has a window of its own, which
    otherwise shows the empty scene. Every other visit fades in and out, so no cut announces it."""
    random = np.random.default_rng(0)
    rate, empty, visits = cut_out(clip, len(times))
    yield rate
    zoom = (width or empty[0].shape[1]) / empty[0].shape[1]
    across, down = (round(side * zoom / 2) * 2 for side in empty[0].shape[1::-1])
    noise = random.normal(0, stream.noise, 3 * across * down).round().astype(np.int8)
    loop, columns = empty + empty[-2:0:-1], (len(times) + 1) // 2
    for index in range(round((times[-1] + 4) * rate)):
        image = cv2.resize(background := loop[index % len(loop)], (across, down))
        for number, (visit, at) in enumerate(zip(visits, times, strict=True)):
            shown, window = index - round(at * rate), background[visit.window]
            away = max(-shown, shown - rate + 1, 0) / (FADE_SECONDS * rate if number % 2 else 1)
            if away < 1:
                crop = visit.crops[min(max(shown, 0), rate - 1)]
                window = cv2.addWeighted(window, away, crop, 1 - away, 0)
            room = min(across / columns / window.shape[1], 0.45 * down / len(window))
            scale = min(HEIGHTS[number % len(HEIGHTS)] / visit.height, room)
            window = cv2.resize(window, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            row, column = divmod(number, columns)
            top, left = int((0.09 + 0.45 * row) * down), column * across // columns
            image[top : top + len(window), left : left + window.shape[1]] = window
        image = cv2.convertScaleAbs(image, alpha=stream.light)
        clock = time.strftime("%H:%M:%S", time.gmtime(43170 + index / rate))
        letters = max(down / 900, 0.4)
        cv2.putText(image, clock, (10, round(40 * letters)), 0, letters, (255,) * 3, 2)
        planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
        grain = noise[random.integers(planes.size) :][: planes.size].reshape(planes.shape)
        yield cv2.add(planes, grain, dtype=cv2.CV_8U)


def encode(pictures: Iterator, stream: Stream, path: Path) -> None:
    rate, draft = next(pictures), path.with_suffix(".draft")
    with av.open(str(draft), "w", "mp4") as file:
        video = None
        for planes in pictures:
            frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            if video is None:
                kbits = round(CBR_BITS * frame.width * frame.height * rate / 1000)
                kbits //= 1 if stream.codec == "h264" else 2
                control = f"bitrate={kbits}:vbv-bufsize={kbits}" if stream.cbr else "crf=26"
                settings = f"{control}:vbv-maxrate={kbits}:keyint={stream.key_seconds * rate}"
                settings += f":scenecut=0:bframes={stream.b_frames}:open-gop=0"
                settings += "" if stream.cbr else f":vbv-bufsize={2 * kbits}"
                if stream.codec == "h264":
                    options = {"preset": "veryfast", "x264-params": f"{settings}:threads=1"}
                else:
                    settings += ":log-level=none:pools=none:frame-threads=1"
                    options = {"preset": "ultrafast", "x265-params": settings}
                video = file.add_stream(f"libx{stream.codec[1:]}", rate, options)
                video.codec_context.width, video.codec_context.height = frame.width, frame.height
            file.mux(video.encode(frame))
        file.mux(video.encode())
    draft.rename(path)


class NeverIdle(EdgeCore):
    """Has all its packets decoded."""

    idle = False


def watch(path: Path, core: EdgeCore, times: list[float], since: float = 0.0):
    """For each visit, whether it got a track and whether its frames came; and the CPU seconds."""
    began, starts, decoded, picture = time.process_time(), [], [], None
    for frame in open_recording(path, START).frames(skipper=Skipper(core), since=START + since):
        starts += [body.started - START for body in core.step(frame) if body.kind == "sighting"]
        if frame.picture is not picture:
            decoded.append(frame.time - START)
        picture = frame.picture
    found = [any(abs(start - at - 0.5) < 1.5 for start in starts) for at in times]
    shown = [
        all(any(0 <= t - at - lag < 0.45 for t in decoded) for lag in (0, 0.5)) for at in times
    ]
    return np.array(found), np.array(shown), time.process_time() - began


def compare(path: Path, times: list[float], networks: tuple) -> Counter:
    full = [watch(path, NeverIdle(*networks), times, since) for since in (0, 0.15, 0.3)]
    found, shown, cpu = watch(path, EdgeCore(*networks), times)
    finds = sum(run[0].astype(int) for run in full)
    counts = {
        "visits": len(times),
        "found by full decoding, mean": finds.mean() * len(times) / len(full),
        "found by us": found.sum(),
        "ever found, and not decoded": ((finds > 0) & ~shown).sum(),
        "sure": (finds == len(full)).sum(),
        "sure, and missed": ((finds == len(full)) & ~found).sum(),
    }
    return Counter(counts | {"full CPU s": full[0][2], "our CPU s": cpu})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clips", nargs="+", type=Path)
    parser.add_argument("--streams", nargs="+", choices=STREAMS, default=list(STREAMS))
    parser.add_argument("--width", type=int, help="scale the picture to this")
    parser.add_argument("--visits", type=int, default=8)
    parser.add_argument("--cache", type=Path, default=user_cache_path("passerby") / "idle")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    networks, total = open_networks(CameraSettings(name="idle", url="idle.mp4")), Counter()
    # The visits fall at different places between two key frames.
    times = [LEAD_IN + visit * SPACING + visit * 0.37 % 2 for visit in range(options.visits)]

    def show(name: str, counts: Counter) -> None:
        if not total:
            print("clip", *counts, sep=" | ")
        print(name, *(f"{count:.3g}" for count in counts.values()), sep=" | ", flush=True)

    for clip, name in product(options.clips, options.streams):
        label = f"{clip.parent.name}-{clip.stem}-{name}"
        path, stream = options.cache / f"{label}-{options.width}-{len(times)}.mp4", STREAMS[name]
        with one_thread():
            if not path.exists():
                encode(film(clip, options.width, times, stream), stream, path)
            show(label, counts := compare(path, times, networks))
        total.update(counts)
    show("all", total)


if __name__ == "__main__":
    main()
