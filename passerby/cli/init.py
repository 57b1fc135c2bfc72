"""`passerby init`."""

import sys
from getpass import getpass
from pathlib import Path
from typing import Annotated

import typer

from passerby_shared.process import require_unix, use_one_thread


def command(
    site: Annotated[
        Path, typer.Argument(metavar="SITE.TOML", help="The file to write, or to add to.")
    ] = Path("site.toml"),
    address: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST[:PORT]", help="A camera or recorder. [default: look for them]"),
    ] = None,
    username: Annotated[str | None, typer.Option(help="The cameras' user.")] = None,
    seconds: Annotated[float, typer.Option(min=1, help="How long to watch each camera.")] = 4,
) -> None:
    """Find your cameras, check them, and write site.toml.

    The password is asked for once, or read from standard input, and is kept in a file of its own.
    """
    require_unix()
    use_one_thread()
    from pydantic import SecretStr

    from passerby.live.init import set_up
    from passerby.live.init.channels import Login

    def ask_login() -> Login:
        name = typer.prompt("Cameras' user", "admin") if username is None else username
        password = getpass() if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")
        return Login(name, SecretStr(password))

    failed = False
    for finding in set_up(site, address or (), ask_login, seconds):
        print(finding, flush=True)
        failed |= finding.verdict == "FAIL"
    raise typer.Exit(int(failed))
