"""A device's channels, and which of each one's streams suits tracking."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import av
from pydantic import SecretStr

from passerby_edge.video.connection import CameraDown, NoSuchStream, connect
from passerby_shared.config.settings import CameraSettings
from passerby_shared.config.sources import resolve

LEAST_SIDE = 640  # pixels along the longer side, for people at room distance
LEAST_RATE = 5  # frames a second
MAX_PACKETS = 1500  # read while waiting for a key frame to give a stream's size


@dataclass(frozen=True)
class Login:
    username: str
    password: SecretStr


@dataclass(frozen=True)
class Stream:
    url: str  # with no login
    size: tuple[int, int] = (0, 0)  # zero where the device does not say
    rate: float = 0.0
    is_jpeg: bool = False

    @property
    def suffices(self) -> bool:
        return max(self.size) >= LEAST_SIDE and not 0 < self.rate < LEAST_RATE


@dataclass(frozen=True)
class Channel:
    """One view: a camera, or one input of a recorder."""

    name: str
    streams: Sequence[Stream]


def best_first(streams: Iterable[Stream]) -> list[Stream]:
    """The cheapest of those that suffice, then those of unknown size, then the largest."""

    def rank(stream: Stream) -> tuple:
        pixels = stream.size[0] * stream.size[1]
        return (0, stream.is_jpeg, pixels) if stream.suffices else (1, pixels > 0, -pixels)

    return sorted(streams, key=rank)


def best_stream(channel: Channel, login: Login) -> Stream:
    """Opens one stream at a time, so that a wrong password costs a single failed login."""
    opened = []
    for stream in best_first(channel.streams):
        try:
            opened.append(_measured(stream, login))
        except NoSuchStream:
            continue
        if opened[-1].suffices:
            break
    if not opened:
        raise NoSuchStream("it has no stream at the addresses that it gave")
    return best_first(opened)[0]


def _measured(stream: Stream, login: Login) -> Stream:
    camera = CameraSettings(name="new", url=SecretStr(stream.url))
    with connect(camera, resolve(camera.url, SecretStr(login.username), login.password)) as video:
        container = video.container
        assert isinstance(container, av.container.InputContainer)
        try:
            for _, packet in zip(range(MAX_PACKETS), container.demux(video), strict=False):
                for picture in packet.decode() if packet.is_keyframe else ():
                    return replace(stream, size=(picture.width, picture.height))
                if video.codec_context.width:
                    return replace(
                        stream, size=(video.codec_context.width, video.codec_context.height)
                    )
        except av.FFmpegError:  # its text would hold the password
            pass
    raise CameraDown("it sends no picture: check it in a player")
