"""What each camera sees when nobody is there.

A place's axes are (right, up, away from the camera), in metres from the ground below the camera.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from passerby.demo.figure import Colour

WIDTH, HEIGHT = 640, 360
FOCAL_LENGTH = 560  # pixels
HORIZON = 30  # the picture's row that is level with the camera
CAMERA_HEIGHT = 2.9
WALL = 10.0  # how far away the far wall stands
FINENESS = 2  # scenery is drawn this much larger and then shrunk, to smooth its edges


@dataclass(frozen=True)
class Place:
    """One camera's view: a tiled floor, and a wall with windows and a door."""

    floor: Colour
    wall: Colour
    trim: Colour
    tile: float  # metres
    door: int  # which of the wall's bays holds it, from -2 to 2
    hedges: bool
    light: tuple[float, float, float]  # BGR gain on people: no two cameras show colours alike


def project(right: float, up: float, away: float) -> np.ndarray:
    """The (column, row) of a point."""
    scale = FOCAL_LENGTH / away
    return np.array([WIDTH / 2 + right * scale, HORIZON + (CAMERA_HEIGHT - up) * scale])


def draw_place(place: Place) -> np.ndarray:
    """(HEIGHT, WIDTH, 3) BGR."""
    canvas = np.empty((HEIGHT * FINENESS, WIDTH * FINENESS, 3), np.uint8)
    chance = np.random.default_rng(0)

    def fill(corners: list[tuple[float, float, float]], colour: Colour, gain: float = 1) -> None:
        points = np.rint([project(*corner) * FINENESS for corner in corners]).astype(np.int32)
        cv2.fillConvexPoly(canvas, points, [channel * gain for channel in colour])

    def panel(x: float, half: float, low: float, high: float, colour: Colour) -> None:
        sides = [(x - half, low), (x + half, low), (x + half, high), (x - half, high)]
        fill([(right, up, WALL) for right, up in sides], colour)

    fill([(-7, 0, WALL), (7, 0, WALL), (7, 0, 4), (-7, 0, 4)], place.floor, 0.88)
    for x in np.arange(-7, 7, place.tile).tolist():
        for z in np.arange(WALL, 4.5, -place.tile).tolist():
            x2, z2 = x + place.tile - 0.02, z - place.tile + 0.03
            tile = [(x, 0.0, z), (x2, 0, z), (x2, 0, z2), (x, 0, z2)]
            fill(tile, place.floor, chance.uniform(0.97, 1.03))
    panel(0, 7, 0, 4, place.wall)
    panel(0, 7, 0, 0.14, place.trim)
    panel(0, 7, 2.85, 2.92, place.trim)
    for bay in range(-2, 3):
        x, sill = bay * 2.3, 0.08 if bay == place.door else 1.0
        panel(x, 0.76, sill - 0.06, 2.41, place.trim)
        for pane in (x - 0.36, x + 0.36):
            panel(pane, 0.33, sill, 1.9, (214, 196, 172))
            panel(pane, 0.33, 1.95, 2.35, (228, 212, 188))
        if place.hedges and bay != place.door:
            for right, up in chance.uniform((x - 0.7, 0.3), (x + 0.7, 0.62), (90, 2)):
                centre = np.rint(project(right, up, WALL - 0.3) * FINENESS).astype(int)
                green = np.multiply((84, 140, 98), 0.5 + up + chance.uniform(-0.1, 0.1))
                cv2.circle(canvas, centre.tolist(), 6 * FINENESS, green.tolist(), cv2.FILLED)
            panel(x, 0.84, -0.1, 0.24, place.trim)
    return cv2.resize(canvas, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
