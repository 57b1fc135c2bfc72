"""Draws boxes and captions on footage, in one colour for each person, and encodes it as MP4."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import av
import cv2
import numpy as np

from passerby.replay.folder import VIDEO
from passerby.replay.footage import Footage, Size
from passerby.replay.report import hue

LONGEST_SIDE = 1280  # pixels; larger footage is scaled down, as encoding costs by the pixel
TICK = Fraction(1, 90_000)
LONGEST_PAUSE = 1.0  # seconds that a gap in the footage lasts in the video
ENCODING = {"preset": "veryfast", "crf": "24", "threads": "1"}
FONT, BLACK, WHITE = cv2.FONT_HERSHEY_SIMPLEX, (0, 0, 0), (255, 255, 255)


def annotate(
    folder: Path, camera: str, hardware: str | None, advance: Callable[[float], None]
) -> None:
    """Writes video/<camera>.mp4 in a replay's folder. `advance` is told each second done."""
    footage = Footage(folder, upright=False)
    timeline, size = footage.manifest.timeline(), footage.size([camera], LONGEST_SIDE)
    persons = {track: person for track, person, _ in footage.manifest.tracks[camera]}
    rate = footage.boxes(camera).readings[0].rate
    position, last = 0.0, None
    with video_writer(folder / VIDEO / f"{camera}.mp4", size, rate, ENCODING) as write:
        for shot in footage.shots(camera, persons, size, hardware=hardware):
            for person, box in shot.people.items():
                draw_person(shot.image, person, box)
            draw_caption(shot.image, timeline.text(shot.time))
            step, last = min(shot.time - (last or shot.time), LONGEST_PAUSE), shot.time
            if int(position + step) > int(position):
                advance(1.0)
            position += step
            write(shot.image, position)


@contextmanager
def video_writer(
    path: Path, size: Size, rate: float, encoding: dict[str, str]
) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Yields a function of a BGR image and its second in the video. Smaller images are centred."""
    with av.open(f"file:{path}", "w", format="mp4", options={"movflags": "+faststart"}) as video:
        stream = video.add_stream("libx264", Fraction(rate).limit_denominator(1001), encoding)
        encoder = stream.codec_context
        (encoder.width, encoder.height), encoder.time_base = size, TICK

        def write(image: np.ndarray, position: float) -> None:
            across, down = size[0] - image.shape[1], size[1] - len(image)
            if across or down:
                borders = down // 2, down - down // 2, across // 2, across - across // 2
                image = cv2.copyMakeBorder(image, *borders, cv2.BORDER_CONSTANT)
            planes = np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), np.uint8)
            picture = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            picture.pts, picture.time_base = round(position / TICK), TICK
            video.mux(stream.encode(picture))

        yield write
        video.mux(stream.encode())


@lru_cache(maxsize=1024)
def colour(person: int) -> tuple[int, ...]:
    """BGR, near the person's hue in the report: CIELAB's angles are close to Oklab's."""
    angle = np.radians(hue(person))
    lab = np.array([[[72, 60 * np.cos(angle), 60 * np.sin(angle)]]], np.float32)
    return tuple(
        round(255 * value) for value in cv2.cvtColor(lab, cv2.COLOR_Lab2BGR)[0, 0].tolist()
    )


def draw_person(image: np.ndarray, person: int, box: np.ndarray) -> None:
    left, top, right, bottom = box.astype(int).tolist()
    cv2.rectangle(image, (left, top), (right, bottom), colour(person), 2)
    _draw_label(image, str(person), left - 1, top, colour(person), BLACK)


def draw_caption(image: np.ndarray, text: str) -> None:
    _draw_label(image, text, 0, len(image), BLACK, WHITE)


def _draw_label(
    image: np.ndarray, text: str, left: int, bottom: int, back: Sequence[int], ink: Sequence[int]
) -> None:
    scale = max(len(image) / 1000, 0.45)
    (width, height), _ = cv2.getTextSize(text, FONT, scale, 1)
    bottom = max(bottom, height + 8)
    cv2.rectangle(image, (left, bottom - height - 8), (left + width + 8, bottom), back, cv2.FILLED)
    cv2.putText(image, text, (left + 4, bottom - 4), FONT, scale, ink, 1, cv2.LINE_AA)
