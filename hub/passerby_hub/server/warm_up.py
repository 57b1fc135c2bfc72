"""Runs a throwaway matcher once, so that nothing is compiled while workers wait."""

import numpy as np

from passerby_hub.matching.matcher import Matcher
from passerby_hub.matching.state import MatcherState
from passerby_hub.reid.model import Model
from passerby_shared.config.rules import Rules
from passerby_shared.protocol.features import DESCRIPTOR_BYTES
from passerby_shared.protocol.messages import Message, Sighting


def warm_up(model: Model) -> None:
    size, box = model.signature.embedding_size, (0.4, 0.2, 0.5, 0.8)
    matcher = Matcher(MatcherState(model, Rules()))
    for time, camera in (10, "one"), (20, "another"):
        sighting = Sighting(
            track=1,
            started=time,
            origin=box,
            taken=time,
            box=box,
            quality=1,
            descriptors=bytes([1]) * DESCRIPTOR_BYTES,
            embedding=np.full(size, size**-0.5, "<f4").tobytes(),
            thumbnail=b"",
        )
        matcher.step([Message(camera=camera, spool="-", number=1, time=time, body=sighting)])
    matcher.finish()
    gallery = matcher.state.gallery
    gallery.nearest(gallery.stored([0]).vectors, 1)  # a small gallery is not scanned
