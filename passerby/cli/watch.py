from datetime import tzinfo
from typing import Annotated

import typer

from passerby.cli._options import DataOption, HubOption, KeyOption, SiteArgument


def command(
    site: SiteArgument = None,
    after: Annotated[
        int | None, typer.Option(metavar="SEQ", help="Begin after this event; 0 is the very start.")
    ] = None,
    store: Annotated[
        str | None, typer.Option(help="The store that --after came from; any other is refused.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print every event, as JSON.")] = False,
    every: Annotated[bool, typer.Option("--all", help="Print every event, as text.")] = False,
    timeout: Annotated[
        float | None, typer.Option(min=0, help="Stop after this many seconds without an event.")
    ] = None,
    hub: HubOption = None,
    key: KeyOption = None,
    data: DataOption = None,
) -> None:
    """Print matches as they come."""
    import signal
    import sys

    from passerby.live.narration import is_news, narrate
    from passerby.live.subscriber import Subscription
    from passerby_shared.config.site_file import load_site

    settings = load_site(site, data, {"address": hub, "key": key})
    zone: tzinfo | None = settings.zone
    if not (json or site or hub):  # the store knows its site's zone
        from passerby.browsing.folders import timekeeping_of

        zone = timekeeping_of(settings.data).zone
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Subscription(settings, after, store, timeout) as events:
        try:
            for event in events:
                if json or every or is_news(event):
                    print(event.model_dump_json() if json else narrate(event, zone), flush=True)
        except KeyboardInterrupt:
            if events.store:
                print(f"To go on: --after {events.cursor} --store {events.store}", file=sys.stderr)
