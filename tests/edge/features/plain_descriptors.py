"""Each descriptor stated plainly and slowly, pixel by pixel, to hold the fast ones to."""

import math
from itertools import product

import cv2
import numpy as np


def column_weight(x):
    return math.exp(-0.5 * (((x + 0.5) / 24 - 1) / 0.7) ** 2)


def soft(position, bins, wraps=False):
    """(bin, share) twice."""
    if not wraps:
        position = min(max(position, 0), bins - 1)
    lower = math.floor(position)
    return [(lower % bins, 1 - (position - lower)), ((lower + 1) % bins, position - lower)]


def packed(histogram):
    total = np.sum(histogram)
    return np.round(255 * np.sqrt(np.ravel(histogram) / total)) if total else np.ravel(histogram)


def pixels(top, rows):
    return product(range(top, top + rows), range(48))


def lab(bgr):
    whole = cv2.cvtColor(bgr, cv2.COLOR_BGR2Lab)
    for row, column, side, channel in product(range(7), range(2), (16, 12, 8), range(3)):
        image = cv2.resize(whole, (3 * side, 8 * side))
        low, high = (80, 176) if channel else (0, 256)
        histogram = np.zeros(32)
        patch = image[row * side : (row + 2) * side, column * side : (column + 2) * side, channel]
        for level in patch.ravel().tolist():
            for at, share in soft(32 * (level + 0.5 - low) / (high - low) - 0.5, 32):
                histogram[at] += share
        yield packed(histogram)


def hs(bgr):
    hsv = cv2.cvtColor(bgr, cv2.COLOR_BGR2HSV_FULL).tolist()
    for top in range(0, 113, 8):
        histogram = np.zeros((8, 8))
        for y, x in pixels(top, 16):
            hue, saturation, _ = hsv[y][x]
            hues = soft(hue / 32, 8, wraps=True)
            for (i, a), (j, b) in product(hues, soft(8 * math.sqrt(saturation / 255) - 0.5, 8)):
                histogram[i, j] += a * b * column_weight(x)
        yield packed(histogram)


def rgb(bgr):
    for top in range(0, 113, 8):
        histogram = np.zeros((8, 8, 8))
        for y, x in pixels(top, 16):
            histogram[tuple(bgr[y, x, ::-1] // 32)] += column_weight(x)
        yield packed(histogram)


def pattern_bins(plane, radius):
    """Each pixel's bin: a uniform pattern's place among them by value, or the one after them."""
    square = [(y, x) for y, x in product(range(-radius, radius + 1), repeat=2)]
    rim = [step for step in square if max(map(abs, step)) == radius]
    rim.sort(key=lambda step: (math.degrees(math.atan2(*step)) + 135.01) % 360)
    size = len(rim)
    runs = product(range(size), range(size + 1))
    uniform = sorted({sum(1 << (start + i) % size for i in range(ones)) for start, ones in runs})
    places = {pattern: place for place, pattern in enumerate(uniform)}
    padded, bins = np.pad(plane, radius, "edge").tolist(), np.zeros(plane.shape, int)
    for y, x in pixels(0, 128):
        ring = [padded[y + radius + dy][x + radius + dx] for dy, dx in rim]
        centre = padded[y + radius][x + radius]
        pattern = sum(1 << bit for bit, level in enumerate(ring) if level >= centre + 4)
        bins[y, x] = places.get(pattern, len(uniform))
    return bins, len(uniform) + 1


def lbp(bgr):
    ycrcb, hsv = cv2.cvtColor(bgr, cv2.COLOR_BGR2YCrCb), cv2.cvtColor(bgr, cv2.COLOR_BGR2HSV_FULL)
    planes = [*cv2.split(bgr), *cv2.split(ycrcb), *cv2.split(hsv)[:2]]
    maps = [pattern_bins(plane, radius) for radius in (1, 2) for plane in planes[:4]]
    maps += [(plane // 16, 16) for plane in planes]
    for top, (bins, count) in product(range(0, 97, 16), maps):
        histogram = np.zeros(count)
        for y, x in pixels(top, 32):
            histogram[bins[y, x]] += column_weight(x)
        yield packed(histogram)


def sift(bgr):
    image = cv2.cvtColor(bgr, cv2.COLOR_BGR2Lab).astype(float)
    smooth = cv2.GaussianBlur(image, (5, 5), 1, borderType=cv2.BORDER_REPLICATE)
    padded = np.pad(smooth, ((1, 1), (1, 1), (0, 0)), "edge").tolist()
    cells = np.zeros((3, 16, 6, 8))
    for (y, x), channel in product(pixels(0, 128), range(3)):
        dx = padded[y + 1][x + 2][channel] - padded[y + 1][x][channel]
        dy = padded[y + 2][x + 1][channel] - padded[y][x + 1][channel]
        for (row, a), (column, b), (orientation, c) in product(
            soft((y + 0.5) / 8 - 0.5, 16),
            soft((x + 0.5) / 8 - 0.5, 6),
            soft(math.degrees(math.atan2(dy, dx)) / 45, 8, wraps=True),
        ):
            cells[channel, row, column, orientation] += a * b * c * math.hypot(dx, dy)
    for row, column, channel in product(range(0, 13, 2), (0, 2), range(3)):
        yield packed(cells[channel, row : row + 4, column : column + 4])


PLAIN = {"lab": lab, "lbp": lbp, "hs": hs, "rgb": rgb, "sift": sift}
