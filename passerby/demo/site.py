"""Five people who walk between three cameras, as video files."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from math import atan2, dist
from pathlib import Path

import av
import cv2
import numpy as np

from passerby.demo import figure
from passerby.demo.figure import Outfit, draw_figure
from passerby.demo.scenery import FOCAL_LENGTH, HEIGHT, WIDTH, Place, draw_place, project

FPS = 12
SECONDS = 28
SPEED = 1.4  # metres a second
POSES = 12  # in two steps
TRANSIT_SECONDS = 2.5
SHADOW = 0.22  # how much a figure darkens the floor beneath it

PLACES = {
    "entrance": Place((176, 180, 184), (150, 168, 204), (92, 96, 108), 0.6, -1, True, (1, 1, 1.05)),
    "hall": Place((190, 204, 214), (222, 226, 226), (128, 116, 104), 1, 1, False, (0.9, 0.96, 1)),
    "yard": Place((168, 174, 168), (196, 214, 224), (96, 120, 146), 0.8, 0, True, (1.05, 1, 0.95)),
}
EASTWARDS = tuple(PLACES)


@dataclass(frozen=True)
class Walker:
    """A person's way through the site. `lane` is how far from each camera they come and go."""

    outfit: Outfit
    route: tuple[str, ...]
    start: float  # seconds
    lane: tuple[float, float]


FAIR, TAN, BROWN = (168, 192, 236), (122, 160, 208), (72, 100, 144)
BLACK, AUBURN, SILVER, WHITE = (42, 40, 42), (40, 66, 128), (200, 200, 200), (236, 236, 236)
KHAKI, ORANGE = (150, 186, 204), (36, 128, 240)
# To an embedder that learned from photos, all drawn figures look somewhat alike. These outfits were
# picked to look least so: the demo is there to show the steps, and is no test of accuracy.
RED = Outfit("red shirt", (48, 44, 214), BLACK, BROWN, BLACK, short_sleeves=True, shorts=True)
YELLOW = Outfit(
    "yellow shirt",
    (52, 208, 246),
    KHAKI,
    FAIR,
    AUBURN,
    short_sleeves=True,
    shorts=True,
    long_hair=True,
    backpack=BLACK,
)
GREEN = Outfit("green jumper", (84, 148, 44), WHITE, TAN, BLACK, backpack=BLACK)
BLUE = Outfit("blue jacket", (222, 130, 44), BLACK, FAIR, SILVER, backpack=ORANGE)
DARK = Outfit("all in black", (50, 46, 48), BLACK, BROWN, BLACK, short_sleeves=True, long_hair=True)
WALKERS = (
    Walker(RED, EASTWARDS, 0.5, (6.4, 5.3)),
    Walker(YELLOW, EASTWARDS[::-1], 1.0, (7.8, 6.8)),
    Walker(GREEN, EASTWARDS, 3.5, (6.6, 5.4)),
    Walker(BLUE, EASTWARDS[:0:-1], 9.0, (7.6, 6.6)),
    Walker(DARK, EASTWARDS[:2], 11.5, (6.5, 5.5)),
)


@dataclass(frozen=True)
class Visit:
    """The truth about one person's stay in one camera. Times are seconds into the video."""

    person: str
    camera: str
    entry: float
    exit: float
    # By frame, counted from 1: (left, top, right, bottom) in pixels, cut off at the picture's edge.
    boxes: dict[int, tuple[int, int, int, int]] = field(repr=False)


@dataclass(frozen=True)
class Step:
    """A walker in one frame of one camera."""

    outfit: Outfit
    camera: str
    frame: int  # from 0
    right: float
    away: float
    heading: float


def draw_site(folder: Path) -> list[Visit]:
    """Writes `<camera>.mp4` for each camera, the same every time, and says who was where when."""
    folder.mkdir(parents=True, exist_ok=True)
    steps: dict[tuple[str, int], list[Step]] = {}
    for step in (step for walker in WALKERS for step in _walk(walker)):
        steps.setdefault((step.camera, step.frame), []).append(step)
    boxes: dict[tuple[str, str], dict[int, tuple[int, int, int, int]]] = {}

    def film(camera: str) -> Iterator[np.ndarray]:
        empty = draw_place(PLACES[camera])
        for frame in range(SECONDS * FPS):
            image = empty.copy()
            for step in sorted(steps.get((camera, frame), []), key=lambda step: -step.away):
                if box := _place_figure(image, step):
                    boxes.setdefault((step.outfit.name, camera), {})[frame + 1] = box
            yield image

    for camera in PLACES:
        _encode(film(camera), folder / f"{camera}.mp4")
    _sprite.cache_clear()
    visits = (
        Visit(person, camera, (min(seen) - 1) / FPS, (max(seen) - 1) / FPS, seen)
        for (person, camera), seen in boxes.items()
    )
    return sorted(visits, key=lambda visit: visit.entry)


def _walk(walker: Walker) -> Iterator[Step]:
    """A straight line across each camera of the route, from just outside one edge to the other."""
    direction = 1 if walker.route[0] == EASTWARDS[0] else -1
    start, end = (
        (side * (away * WIDTH / 2 / FOCAL_LENGTH + 0.3), away)
        for side, away in zip((-direction, direction), walker.lane, strict=True)
    )
    heading = atan2(end[1] - start[1], end[0] - start[0]) - direction * 0.45  # shows the front
    frames = round(dist(start, end) / SPEED * FPS)
    for leg, camera in enumerate(walker.route):
        first = round(walker.start * FPS) + leg * (frames + round(TRANSIT_SECONDS * FPS))
        for frame, (right, away) in enumerate(np.linspace(start, end, frames).tolist(), first):
            yield Step(walker.outfit, camera, frame, right, away, heading)


@cache
def _sprite(outfit: Outfit, pose: int, heading: float) -> np.ndarray:
    return draw_figure(outfit, pose / POSES, heading)


def _place_figure(image: np.ndarray, step: Step) -> tuple[int, int, int, int] | None:
    """Draws a walker and their shadow; returns their box, unless they are out of the picture."""
    scale = FOCAL_LENGTH / step.away / figure.PIXELS_PER_METRE
    sprite = _sprite(step.outfit, step.frame % POSES, step.heading)
    corner = project(step.right, 0, step.away) - figure.FEET * scale
    left, top = np.maximum(corner, 0).astype(int).tolist()
    right, bottom = (corner + np.multiply((figure.WIDTH, figure.HEIGHT), scale)).astype(int)
    under = image[top : max(bottom, 0), left : max(right, 0)]
    if not under.size:
        return None
    move = np.column_stack((np.eye(2) * scale, corner - (left, top)))
    sprite = cv2.warpAffine(sprite, move, under.shape[1::-1])
    alpha = sprite[..., 3].copy()
    clear = np.full_like(alpha, 255)
    feet, axes = (move @ [*figure.FEET, 1]).astype(int), (int(44 * scale), int(9 * scale))
    cv2.ellipse(clear, feet.tolist(), axes, 0, 0, 360, 255 * (1 - SHADOW), cv2.FILLED, cv2.LINE_AA)
    shade = cv2.multiply(clear, 255 - alpha, scale=1 / 255)
    lit = cv2.transform(sprite, np.diag([*PLACES[step.camera].light, 0])[:3])
    under[:] = cv2.add(cv2.multiply(under, cv2.merge([shade] * 3), scale=1 / 255), lit)
    x, y, width, height = cv2.boundingRect(alpha)
    return (left + x, top + y, left + x + width, top + y + height) if width else None


def _encode(images: Iterator[np.ndarray], path: Path) -> None:
    with av.open(path, "w") as video:
        options = {"preset": "superfast", "crf": "22", "g": str(2 * FPS), "threads": "1"}
        stream = video.add_stream("libx264", rate=FPS, options=options)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = WIDTH, HEIGHT, "yuv420p"
        for image in images:
            planes = np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), np.uint8)
            video.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
        video.mux(stream.encode())
