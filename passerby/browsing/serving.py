"""Starts the page and the outputs beside a hub."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from passerby.browsing.folders import timekeeping_of
from passerby_hub.host import Host
from passerby_hub.media import Photo
from passerby_hub.outputs.follower import Output, open_followers
from passerby_hub.outputs.mqtt import MqttOutput
from passerby_hub.outputs.webhook import WebhookOutput
from passerby_hub.store.database import DATABASE_NAME
from passerby_hub.tokens import Tokens
from passerby_hub.web.context import Context
from passerby_hub.web.server import serve_page
from passerby_shared.config.outputs import Mqtt, Web, Webhook
from passerby_shared.config.settings import MANIFEST


@contextmanager
def serve(
    host: Host,
    folder: Path,
    web: Web | None = None,
    mqtt: Mqtt | None = None,
    webhooks: Sequence[Webhook] = (),
    embedder: Path | None = None,
    recorded: bool = False,
) -> Iterator[str]:
    """Yields an address that signs its user in. `folder` holds the hub's database; `recorded`
    says that it is a replay's."""
    outputs: list[Output] = [WebhookOutput(hook, n) for n, hook in enumerate(webhooks, 1)]
    outputs += [MqttOutput(mqtt, host)] if mqtt else []
    database, tokens = folder / DATABASE_NAME, Tokens(folder)
    followers = [] if recorded else open_followers(outputs, host, database)
    times = timekeeping_of(folder)
    context = Context(host, database, tokens, _open_photo, embedder, followers, recorded)
    context.origin, context.replay_zone = times.origin, times.zone
    if (folder / MANIFEST).exists():
        from passerby.browsing.playback import Playback  # a live hub never decodes

        context.footage = Playback(folder)
    with ExitStack() as running:
        tokens.keep_address(running.enter_context(serve_page(context, web or Web())))
        for follower in followers:
            running.enter_context(follower.running())
        yield tokens.link()


def _open_photo(content: bytes) -> Photo:
    from passerby.browsing import photo  # most hubs never load the networks

    return photo.Photo(content)
