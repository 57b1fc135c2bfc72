"""Draws a walking person as shaded capsules.

A body's axes are (forward, up, sideways), in metres from the ground beneath it.
"""

from dataclasses import dataclass
from math import cos, pi, sin

import numpy as np

Colour = tuple[int, int, int]  # BGR

PIXELS_PER_METRE = 112
WIDTH, HEIGHT = 128, 216
FEET = np.array([WIDTH / 2, HEIGHT - 12])  # the pixel on which a figure stands
TILT = 0.2  # how far the camera looks down, in radians
LIGHT = np.array([-0.4, -0.5, 0.77], np.float32)  # rightwards, downwards, towards the viewer
SHOES = (38, 36, 36)


@dataclass(frozen=True)
class Outfit:
    """What tells one figure from another."""

    name: str
    top: Colour
    legs: Colour
    skin: Colour
    hair: Colour
    short_sleeves: bool = False
    shorts: bool = False
    long_hair: bool = False
    backpack: Colour | None = None


@dataclass(frozen=True)
class Capsule:
    """The points within a radius of a segment; the radius tapers from start to end."""

    start: np.ndarray
    end: np.ndarray
    radii: tuple[float, float]
    colour: Colour


def draw_figure(outfit: Outfit, phase: float, heading: float) -> np.ndarray:
    """(HEIGHT, WIDTH, 4) BGRA, alpha premultiplied. `phase` goes from 0 to 1 in two steps;
    `heading` is in radians: 0 walks to the right, pi / 2 away from the viewer."""
    right = np.array([cos(heading), 0, sin(heading)])
    near = np.array([-sin(heading), 0, cos(heading)])
    up = np.array([0, 1, 0])
    view = np.array([right, near * sin(TILT) - up * cos(TILT), near]) * PIXELS_PER_METRE
    sprite = np.zeros((HEIGHT, WIDTH, 4), np.float32)
    depth = np.full((HEIGHT, WIDTH), -np.inf, np.float32)
    for capsule in _pose(outfit, phase):
        _paint(sprite, depth, capsule, view)
    return sprite.astype(np.uint8)


def _pose(outfit: Outfit, phase: float) -> list[Capsule]:
    def at(forward: float, up: float, sideways: float = 0) -> np.ndarray:
        return np.array([forward, up + 0.012 * cos(4 * pi * phase), sideways])

    def hang(joint: np.ndarray, length: float, angle: float) -> np.ndarray:
        return joint + length * np.array([sin(angle), -cos(angle), 0])

    hair_end = at(-0.06, 1.46) if outfit.long_hair else at(-0.025, 1.63)
    body = [
        Capsule(at(0, 1.45), at(0.015, 1.56), (0.05, 0.045), outfit.skin),
        Capsule(at(0.04, 1.60), at(0.025, 1.655), (0.075, 0.09), outfit.skin),
        Capsule(at(0, 1.675), hair_end, (0.097, 0.085), outfit.hair),
        Capsule(at(0, 1.40, -0.15), at(0, 1.40, 0.15), (0.075, 0.075), outfit.top),
    ]
    if outfit.backpack:
        body.append(Capsule(at(-0.15, 1.32), at(-0.17, 1.1), (0.1, 0.12), outfit.backpack))
    forearm = outfit.skin if outfit.short_sleeves else outfit.top
    shin = outfit.skin if outfit.shorts else outfit.legs
    for side in (-1, 1):
        swing = side * sin(2 * pi * phase)
        bend = 0.1 + 0.75 * max(0, side * cos(2 * pi * phase + 0.5))  # while the foot is lifted
        hip, shoulder = at(0, 0.92, side * 0.085), at(0, 1.39, side * 0.2)
        knee = hang(hip, 0.44, 0.08 + 0.38 * swing)
        ankle = hang(knee, 0.42, 0.08 + 0.38 * swing - bend)
        toe = hang(ankle, 0.15, 1.45 + 0.38 * swing - 0.6 * bend)
        elbow = hang(shoulder, 0.29, -0.05 - 0.35 * swing)
        wrist = hang(elbow, 0.24, 0.3 - 0.5 * swing)
        chest, waist = at(0.005, 1.34, side * 0.06), at(0, 1.0, side * 0.055)
        body += [
            Capsule(chest, waist, (0.13, 0.125), outfit.top),
            Capsule(hip, knee, (0.098, 0.066), outfit.legs),
            Capsule(knee, ankle, (0.063, 0.046), shin),
            Capsule(ankle, toe, (0.05, 0.038), SHOES),
            Capsule(shoulder, elbow, (0.058, 0.047), outfit.top),
            Capsule(elbow, wrist, (0.045, 0.036), forearm),
            Capsule(wrist, hang(wrist, 0.08, 0.3 - 0.5 * swing), (0.034, 0.034), outfit.skin),
        ]
    return body


def _paint(sprite: np.ndarray, depth: np.ndarray, capsule: Capsule, view: np.ndarray) -> None:
    """Lays a lit capsule over whatever in the sprite is farther away."""
    ends = np.array([capsule.start, capsule.end]) @ view.T + [*FEET, 0]
    ends = np.column_stack((ends, np.multiply(capsule.radii, PIXELS_PER_METRE))).astype(np.float32)
    reach = ends[:, 3].max() + 1
    left, top = np.maximum(ends[:, :2].min(0) - reach, 0).astype(int)
    right, bottom = np.minimum(ends[:, :2].max(0) + reach + 1, (WIDTH, HEIGHT)).astype(int)
    x = np.arange(left, right, dtype=np.float32) - ends[0, 0]
    y = np.arange(top, bottom, dtype=np.float32)[:, None] - ends[0, 1]
    dx, dy, dz, taper = ends[1] - ends[0]
    along = np.clip((x * dx + y * dy) / (dx * dx + dy * dy + 1e-6), 0, 1)
    x, y, radius = x - along * dx, y - along * dy, ends[0, 3] + along * taper
    distance = np.sqrt(x * x + y * y)
    bulge = np.sqrt(np.maximum(radius**2 - distance**2, 0))
    lit = np.clip((x * LIGHT[0] + y * LIGHT[1] + bulge * LIGHT[2]) / radius, 0, 1)
    colour = np.full((*lit.shape, 4), 255, np.float32)
    colour[..., :3] = (0.5 + 0.5 * lit)[..., None] * np.array(capsule.colour, np.float32)
    nearness = ends[0, 2] + along * dz + bulge
    under, nearest = sprite[top:bottom, left:right], depth[top:bottom, left:right]
    cover = np.clip(radius - distance + 0.5, 0, 1)
    in_front = nearness > nearest
    behind = (cover * ~in_front * (1 - under[..., 3] / 255))[..., None] * colour
    under += (cover * in_front)[..., None] * (colour - under) + behind
    np.copyto(nearest, nearness, where=in_front & (cover > 0.5))
