"""site.toml: everything that a user can say about a site."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from platformdirs import user_data_path
from pydantic import AfterValidator, AliasChoices, Field, model_validator

from passerby_shared.config.drawing import Drawing
from passerby_shared.config.outputs import Mqtt, Web, Webhook
from passerby_shared.config.rules import Rules
from passerby_shared.config.sources import SourceUrl
from passerby_shared.config.tables import Secret, SitePath, Table
from passerby_shared.protocol.addresses import HostPort
from passerby_shared.protocol.messages import CameraName

MAX_CAMERAS = 4096  # at one hub
MODEL_NAME = "model.npz"  # in the data folder
MANIFEST = "replay.json"  # marks a data folder as the output of a replay
BASE_MODEL_NAME = "model.base.npz"  # a user's own, from which every `calibrate` starts again


def _is_a_zone(name: str) -> str:
    if name not in available_timezones():
        raise ValueError('no such time zone: give a name such as "Europe/Berlin"')
    return name


def default_folder() -> Path:
    """Where data is kept when neither site.toml nor --data says."""
    return Path(os.environ.get("PASSERBY_HOME") or user_data_path("passerby", appauthor=False))


class CameraSettings(Drawing, frozen=True):
    """A [[camera]] table."""

    name: CameraName
    url: SourceUrl
    username: Secret | None = None
    password: Secret | None = None
    transport: Literal["tcp", "udp"] = "tcp"  # of RTSP
    authority: SitePath | None = None  # PEM: the camera's certificate, or whoever signed it
    verify: bool = True  # whether a TLS certificate is checked at all
    proxy: Secret | None = None  # for an http or https url; the environment's is never used
    loop: bool = False  # a file starts again at its end
    detector: SitePath | None = None
    embedder: SitePath | None = None
    providers: tuple[str, ...] = ()
    hardware: str | None = None  # an FFmpeg device type to decode on, such as "cuda"
    rotate: Literal[0, 90, 180, 270] | None = None  # clockwise, to upright; None finds it out


class HubSettings(Table, frozen=True):
    """The [hub] table. The hub reads the first three keys, and workers the last two."""

    listen: HostPort | None = None  # without it, only this user on this machine can connect
    keys: SitePath | None = None  # the folder of `passerby keys`; by default <data>/keys
    model: SitePath | None = None
    address: HostPort | None = None  # without it, the hub that has the same data folder
    key: SitePath | None = None  # a file from `passerby keys add`


class Keep(Table, frozen=True):
    """The [keep] table: how long data lives, and how much room it may take."""

    pictures_days: float = Field(7, gt=0)  # thumbnails, descriptors and embeddings
    negatives_days: float = Field(7, gt=0)
    events_days: float = Field(30, gt=0)  # with their tracks, persons and labels
    store_gigabytes: float = Field(10, ge=0.001)
    spool_hours: float = Field(24, gt=0)
    spool_megabytes: float = Field(1000, ge=1)  # for each camera


class Site(Table, frozen=True):
    """The whole file. `Site()` is a site with no file."""

    data: SitePath = Field(default_factory=default_folder)
    timezone: Annotated[str, AfterValidator(_is_a_zone)] | None = None  # by default the machine's
    arrivals: bool = False  # publish `arrived` events even with no line or zone
    camera: tuple[CameraSettings, ...] = Field(
        (), max_length=MAX_CAMERAS, validation_alias=AliasChoices("camera", "cameras")
    )
    hub: HubSettings = HubSettings()
    matching: Rules = Rules()
    keep: Keep = Keep()
    web: Web = Web()
    mqtt: Mqtt | None = None
    webhook: tuple[Webhook, ...] = ()

    @property
    def zone(self) -> ZoneInfo | None:
        return ZoneInfo(self.timezone) if self.timezone else None

    @property
    def keys_folder(self) -> Path:
        return self.hub.keys or self.data / "keys"

    @property
    def model_path(self) -> Path | None:
        """The model that this site's hub uses; None for the one that ships."""
        calibrated = self.data / MODEL_NAME
        return self.hub.model or (calibrated if calibrated.exists() else None)

    @property
    def embedder(self) -> Path | None:
        """The site's own embedder: all its cameras share one."""
        return self.camera[0].embedder if self.camera else None

    def locally(self) -> Self:
        """As seen on the hub's own machine, where no address and no key are needed."""
        hub = self.hub.model_copy(update={"address": None, "key": None})
        return self.model_copy(update={"hub": hub})

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        names = Counter(camera.name for camera in self.camera)
        if twice := [name for name, count in names.items() if count > 1]:
            raise ValueError(f"two cameras have the name {twice[0]!r}: give each its own")
        if len({camera.embedder for camera in self.camera}) > 1:
            raise ValueError("embedder differs between cameras: give all of them the same one")
        routed = {name for route in self.matching.routes for name in route.between}
        if names and not (self.hub.listen or self.hub.address) and routed - names.keys():
            stranger = min(routed - names.keys())
            raise ValueError(f"matching.routes names {stranger!r}: use the name of a [[camera]]")
        return self
