"""The `passerby` command."""

import pkgutil
import sys
from importlib import import_module

import typer

from passerby import commands
from passerby_shared.errors import PasserbyError

app = typer.Typer(
    help="Follows people from camera to camera on plain CPUs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they print local variables, which may hold passwords
    rich_markup_mode=None,
)
for found in pkgutil.iter_modules(commands.__path__):
    if not found.name.startswith("_"):
        command = import_module(f"passerby.commands.{found.name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=found.name)
        else:
            app.command(found.name)(command)


@app.callback()
def root() -> None:
    pass


def main() -> None:
    try:
        app(prog_name="passerby")
    except (PasserbyError, OSError) as error:
        print(f"passerby: {error}", file=sys.stderr)
        sys.exit(1)
