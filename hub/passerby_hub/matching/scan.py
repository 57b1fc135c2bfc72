"""Templates rounded to bytes, so that a scan of all of them reads a quarter of the memory.

Rounding moves a cosine by about 0.0005. Whatever the scan finds is then scored in full precision.
Each template is held as a lead, the block that weighs most, and the rest. The rest is read only
where it could lift a row among the best, so leaving it out elsewhere changes no result.
"""

import numpy as np

from passerby_hub.reid.quantisation import dot, round_into
from passerby_shared.compiled import compiled

Codes = tuple[np.ndarray, np.ndarray, np.ndarray]  # leads, rests, and rows of the three below
LEAD_SCALE, REST_SCALE, REST_LENGTH = range(3)  # LEAD_SCALE is NaN in a row that is not in use
PAGE = 64  # rows


class Scan:
    def __init__(self, blocks: dict[str, slice], weights: dict[str, float]) -> None:
        lead = blocks[max(blocks, key=weights.__getitem__)]
        size = max(block.stop for block in blocks.values())
        self._lead = lead.start, lead.stop
        self._widths = lead.stop - lead.start, size - (lead.stop - lead.start)
        self._codes = self._blank(0, np.int8)

    def grow(self, rows: int) -> None:
        before = len(self._codes[0])
        for table in self._codes:
            table.resize((rows, table.shape[1]), refcheck=False)
        self._codes[2][before:] = np.nan

    def put(self, row: int, template: np.ndarray) -> None:
        _put(self._codes, row, template, *self._lead)

    def drop(self, row: int) -> None:
        leads, rests, facts = self._codes
        leads[row], rests[row], facts[row] = 0, 0, np.nan

    def nearest(self, probes: np.ndarray, count: int) -> np.ndarray:
        """(probes, count) rows. At least `count` must be in use."""
        codes = self._blank(len(probes), np.int16)
        for row, probe in enumerate(probes):
            _put(codes, row, probe, *self._lead)
        found = np.zeros((len(probes), count), np.intp)
        _nearest(self._codes, codes, found, np.full(found.shape, -np.inf, np.float32))
        return found

    def _blank(self, rows: int, kind: type) -> Codes:
        leads, rests = (np.zeros((rows, width), kind) for width in self._widths)
        return leads, rests, np.zeros((rows, 3), np.float32)


@compiled
def _put(codes: Codes, row: int, template: np.ndarray, start: int, stop: int) -> None:
    leads, rests, facts = codes
    rest = np.empty(rests.shape[1], np.float32)
    for i in range(len(rest)):
        rest[i] = template[i if i < start else i + stop - start]
    facts[row, LEAD_SCALE] = round_into(leads[row], template[start:stop], 127)
    facts[row, REST_SCALE] = round_into(rests[row], rest, 127)
    facts[row, REST_LENGTH] = np.sqrt(dot(rests[row], rests[row])) * facts[row, REST_SCALE]


@compiled
def _nearest(codes: Codes, probes: Codes, found: np.ndarray, best: np.ndarray) -> None:
    """Keeps each probe's rows in `found`, least alike first. A page of rows stays in cache while
    every probe reads it."""
    (leads, rests, facts), (our_leads, our_rests, ours) = codes, probes
    for start in range(0, len(leads), PAGE):
        for p in range(len(ours)):
            lead, rest, top, places = our_leads[p], our_rests[p], best[p], found[p]
            lead_scale, rest_scale, length = ours[p]
            for row in range(start, min(start + PAGE, len(leads))):
                likeness = np.float32(dot(lead, leads[row])) * lead_scale * facts[row, LEAD_SCALE]
                if likeness + length * facts[row, REST_LENGTH] > top[0]:  # false for NaN
                    likeness += dot(rest, rests[row]) * rest_scale * facts[row, REST_SCALE]
                    _insert(top, places, likeness, row)


@compiled
def _insert(top: np.ndarray, places: np.ndarray, likeness: float, row: int) -> None:
    if likeness > top[0]:
        at = 0
        while at + 1 < len(top) and top[at + 1] < likeness:
            top[at], places[at] = top[at + 1], places[at + 1]
            at += 1
        top[at], places[at] = likeness, row
