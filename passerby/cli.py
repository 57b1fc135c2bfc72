"""The `passerby` command."""

import sys
from importlib import import_module

import typer

from passerby_shared.errors import PasserbyError

COMMANDS = (  # in the order that a newcomer needs them
    *("demo", "replay", "view", "run", "watch", "doctor", "search", "forget"),
    *("hub", "edge", "keys", "tokens", "train", "evaluate", "calibrate"),
)

app = typer.Typer(
    help="Follows people from camera to camera on plain CPUs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they print local variables, which may hold passwords
    rich_markup_mode=None,
)
for name in COMMANDS:
    command = import_module(f"passerby.commands.{name}").command
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=name)
    else:
        app.command(name)(command)


def main() -> None:
    try:
        app(prog_name="passerby")
    except (PasserbyError, OSError) as error:
        print(f"passerby: {error}", file=sys.stderr)
        sys.exit(1)
