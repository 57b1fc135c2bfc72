from typing import Annotated

import typer

from passerby.cli._options import DataOption, HubOption, KeyOption, SiteArgument
from passerby_shared.process import require_unix, use_one_thread


def command(
    site: SiteArgument = None,
    seconds: Annotated[float, typer.Option(min=1, help="How long to watch each camera.")] = 4,
    hub: HubOption = None,
    key: KeyOption = None,
    data: DataOption = None,
) -> None:
    """Check a site, and say what to do about each fault.

    Looks at the settings, cameras, hub, keys and clocks, and at what this machine can carry.
    """
    require_unix()
    use_one_thread()
    from passerby.live.doctor import examine
    from passerby_shared.config.site_file import load_site

    faults = 0
    for finding in examine(load_site(site, data, {"address": hub, "key": key}), site, seconds):
        print(finding, flush=True)
        faults += finding.verdict == "FAIL"
    raise typer.Exit(1 if faults else 0)
