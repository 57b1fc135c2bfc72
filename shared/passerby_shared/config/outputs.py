"""The [web], [mqtt] and [[webhook]] tables of site.toml."""

from ipaddress import ip_address
from typing import Annotated, Literal, Self

from pydantic import Field, HttpUrl, model_validator

from passerby_shared.config.tables import Secret, SitePath, Table

EventType = Literal[
    "appeared",
    "left",
    "match",
    "correction",
    "forgotten",
    "arrived",
    "crossed",
    "entered",
    "exited",
]
Topic = Annotated[str, Field(max_length=200, pattern=r"^[\w.-]+(/[\w.-]+)*$")]


class Web(Table, frozen=True):
    """Where the page and the HTTP API listen."""

    host: str = "127.0.0.1"
    port: int = Field(8750, ge=0, le=65535)  # 0 takes any free port
    certificate: SitePath | None = None  # PEM, with its chain
    key: SitePath | None = None  # PEM, unless it is in the certificate's file
    proxy: HttpUrl | None = None  # the https address at which a proxy serves the page

    @property
    def on_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @model_validator(mode="after")
    def _is_private(self) -> Self:
        if self.key and not self.certificate:
            raise ValueError("key needs a certificate")
        if self.proxy and self.proxy.scheme != "https":
            raise ValueError("proxy must be the https:// address that users open")
        if not (self.on_loopback or self.certificate or self.proxy):
            raise ValueError(
                "beyond loopback the page needs TLS: set certificate and key, "
                "or set proxy to the https:// address of a proxy in front of it"
            )
        return self


class Mqtt(Table, frozen=True):
    """A broker that gets every event, and Home Assistant's discovery messages."""

    host: str = Field(pattern=r"^([\w.-]+|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]+)$")
    port: int | None = Field(None, ge=1, le=65535)  # by default 1883, or 8883 with TLS
    username: str | None = None
    password: Secret | None = None
    tls: bool = False
    authority: SitePath | None = None  # PEM: the private CA that signed the broker's certificate
    topic: Topic = "passerby"
    discovery: Topic | Literal[False] = "homeassistant"

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.password and not self.username:
            raise ValueError("password needs a username")
        if self.authority and not self.tls:
            raise ValueError("authority needs tls = true")
        return self


class Webhook(Table, frozen=True):
    """An address that gets a signed POST for each event of the chosen types."""

    url: Secret  # many receivers keep a key in their path
    secret: Secret
    proxy: Secret | None = None  # an HTTP proxy; the environment's is never used
    types: tuple[EventType, ...] = Field(
        ("match", "correction", "forgotten", "crossed", "entered", "exited"), min_length=1
    )
