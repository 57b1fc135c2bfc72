from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from passerby.cli._options import DataOption, SiteOption
from passerby_shared.errors import PasserbyError
from passerby_shared.process import require_unix

if TYPE_CHECKING:
    from passerby_shared.protocol.keys import Keyring

command = typer.Typer(
    help="Say who may reach the hub over the network. Run these on the hub's machine.",
    no_args_is_help=True,
)


@command.command()
def add(
    name: Annotated[str, typer.Argument(help="Whose key it is.")],
    camera: Annotated[
        list[str] | None, typer.Option(help="A camera that it may speak for; repeat for more.")
    ] = None,
    subscriber: Annotated[bool, typer.Option("--subscriber", help="It may read events.")] = False,
    out: Annotated[Path | None, typer.Option(help="The file to write. [default: NAME.key]")] = None,
    site: SiteOption = None,
    data: DataOption = None,
) -> None:
    """Enrol a worker or a subscriber, and write the key file to give it."""
    if bool(camera) == subscriber:
        raise PasserbyError("say what the key is for: either --camera NAME or --subscriber")
    out = out or Path(f"{quote(name, safe='')}.key")
    _keyring(site, data).enrol(name, tuple(camera or ()), out)
    use = "watch" if subscriber else "edge URL --name CAMERA"
    print(f"Wrote {out}. Move it to its machine, and run there:")
    print(f"  passerby {use} --hub HOST --key {out.name}")


@command.command()
def revoke(name: str, site: SiteOption = None, data: DataOption = None) -> None:
    """Shut a key out. A running hub does so within a second."""
    _keyring(site, data).revoke(name)
    print(f"Revoked {name}.")


@command.command("list")
def list_keys(site: SiteOption = None, data: DataOption = None) -> None:
    """Show each key and what it may do."""
    grants = _keyring(site, data).grants()
    for grant in grants:
        print(f"{grant.name}\t{grant.role}\t{', '.join(grant.cameras)}".rstrip())
    if not grants:
        print("No key is enrolled.")


def _keyring(site: Path | None, data: Path | None) -> "Keyring":
    require_unix()
    from passerby_shared.config.site_file import load_site
    from passerby_shared.protocol.keys import Keyring

    return Keyring(load_site(site, data).keys_folder)
