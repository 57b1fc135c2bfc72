"""A camera's footage with its boxes drawn in, one colour for each person in every camera."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import chain
from pathlib import Path

import av
import cv2
import numpy as np

from passerby.replay.parts import Part
from passerby.replay.report import hue
from passerby.replay.timeline.clips import Timeline
from passerby.replay.tracks import SLACK, Persons, boxes, persons_by_number
from passerby.replay.watched import Watched
from passerby.replay.watching import Advance
from passerby_edge.detection.masks import Masks
from passerby_edge.video.frames import Frame
from passerby_edge.video.recording import Unreadable

LONGEST_SIDE = 1280  # pixels; larger footage is scaled down, as encoding costs by the pixel
TICK = Fraction(1, 90_000)
LONGEST_PAUSE = 1.0  # seconds that a gap in the footage lasts in the video
ENCODING = {"preset": "veryfast", "crf": "24", "threads": "1"}
FONT, BLACK, WHITE = cv2.FONT_HERSHEY_SIMPLEX, (0, 0, 0), (255, 255, 255)


def annotate(
    path: Path,
    timeline: Timeline,
    parts: Sequence[tuple[Part, Watched, Persons]],
    advance: Advance,
) -> None:
    shots = chain.from_iterable(_shots(*part) for part in parts)
    if (first := next(shots, None)) is None:
        return
    setup, rate = parts[0][0].setup, parts[0][0].clips[0].rate
    masks, scale = Masks(setup.masks), min(LONGEST_SIDE / max(first[0].size), 1)
    size = [max(round(side * scale / 2) * 2, 2) for side in first[0].size]
    with av.open(f"file:{path}", "w", format="mp4", options={"movflags": "+faststart"}) as video:
        stream = video.add_stream("libx264", Fraction(rate).limit_denominator(1001), ENCODING)
        encoder = stream.codec_context
        (encoder.width, encoder.height), encoder.time_base = size, TICK
        position, last = 0.0, first[0].time
        for frame, rows in chain([first], shots):
            image = masks.apply(cv2.resize(frame.colour(size[0] / frame.size[0]), size))
            for _, person, *box, _ in rows.tolist():
                _draw_person(image, int(person), np.multiply(box, size * 2).astype(int).tolist())
            _draw_label(image, timeline.text(frame.time), 0, size[1], BLACK, WHITE)
            step, last = min(frame.time - last, LONGEST_PAUSE), frame.time
            if int(position + step) > int(position):
                advance(1.0)
            position += step
            planes = np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), np.uint8)
            picture = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            picture.pts, picture.time_base = round(position / TICK), TICK
            video.mux(stream.encode(picture))
        video.mux(stream.encode())


@lru_cache(maxsize=1024)
def colour(person: int) -> tuple[int, ...]:
    """BGR, near the person's hue in the report: CIELAB's angles are close to Oklab's."""
    angle = np.radians(hue(person))
    lab = np.array([[[72, 60 * np.cos(angle), 60 * np.sin(angle)]]], np.float32)
    return tuple(
        round(255 * value) for value in cv2.cvtColor(lab, cv2.COLOR_Lab2BGR)[0, 0].tolist()
    )


def _shots(part: Part, watched: Watched, persons: Persons) -> Iterator[tuple[Frame, np.ndarray]]:
    """Every frame that was used, with its rows of `boxes`."""
    times, clips = watched.times(), {str(clip.path): clip for clip in part.clips}
    windows, rows = boxes(times, watched.positions(), persons_by_number(persons)), np.empty((0, 7))
    for source in watched.sources:
        try:
            for frame in clips[source.path].open(source.start, part.setup.hardware).frames(True):
                if source.since - SLACK <= frame.time < source.until:
                    index = np.searchsorted(times, frame.time - SLACK)
                    while not len(rows) or rows[-1, 0] < index:
                        rows = next(windows, np.full((1, 7), np.inf))
                    yield frame, rows[slice(*np.searchsorted(rows[:, 0], (index, index + 1)))]
        except Unreadable:
            continue  # already noted, when the part was watched


def _draw_person(image: np.ndarray, person: int, box: Sequence[int]) -> None:
    left, top, right, bottom = box
    cv2.rectangle(image, (left, top), (right, bottom), colour(person), 2)
    _draw_label(image, str(person), left - 1, top, colour(person), BLACK)


def _draw_label(
    image: np.ndarray, text: str, left: int, bottom: int, back: Sequence[int], ink: Sequence[int]
) -> None:
    scale = max(len(image) / 1000, 0.45)
    (width, height), _ = cv2.getTextSize(text, FONT, scale, 1)
    bottom = max(bottom, height + 8)
    cv2.rectangle(image, (left, bottom - height - 8), (left + width + 8, bottom), back, cv2.FILLED)
    cv2.putText(image, text, (left + 4, bottom - 4), FONT, scale, ink, 1, cv2.LINE_AA)
