"""`passerby tokens`: who may use the page and the API."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from passerby.cli._options import DataOption, SiteOption
from passerby_shared.errors import PasserbyError

if TYPE_CHECKING:
    from passerby_hub.tokens import Tokens

command = typer.Typer(help="Manage access to the page and the HTTP API.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(help="Says what the token is for, such as grafana.")]


@command.command()
def add(name: Name, site: SiteOption = None, data: DataOption = None) -> None:
    """Make a read-only token for a program, and print it. It is shown only this once."""
    tokens = _tokens(site, data)
    if not (name.strip() and name.isprintable()):
        raise PasserbyError("give the token a name of printable characters, such as grafana")
    if any(token.name == name for token in tokens.listed()):
        raise PasserbyError(f"there is a token named {name!r}: revoke it, or choose another name")
    print(tokens.issue("program", name))


@command.command()
def link(site: SiteOption = None, data: DataOption = None) -> None:
    """Print an address that signs a browser in as an operator. It works for an hour."""
    print(_tokens(site, data).link())


@command.command("list")
def list_(site: SiteOption = None, data: DataOption = None) -> None:
    """List programs' tokens, signed-in browsers, and links that still work."""
    tokens = _tokens(site, data).listed()
    if not tokens:
        print("There is no token.")
    for token in tokens:
        until = time.strftime("%F %H:%M", time.localtime(token.expires)) if token.expires else None
        rights = "operator" if token.may_write else "read-only"
        print(f"{token.name:24} {rights:10} until {until or 'revoked'}")


@command.command()
def revoke(name: Name, site: SiteOption = None, data: DataOption = None) -> None:
    """End a token, a browser's sign-in or a link at once."""
    if not _tokens(site, data).revoke(name):
        raise PasserbyError(f"there is no token named {name!r}: see `passerby tokens list`")
    print(f"Revoked {name}.")


def _tokens(site: Path | None, data: Path | None) -> "Tokens":
    from passerby.browsing.folders import database_in
    from passerby_hub.tokens import Tokens
    from passerby_shared.config.site_file import load_site

    return Tokens(database_in(load_site(site, data).data).parent)
