"""The `passerby` command."""

import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated

import typer

from passerby_shared.errors import PasserbyError
from passerby_shared.process import collect_seldom

COMMANDS = (  # in the order that a newcomer needs them
    *("demo", "replay", "view", "init", "run", "watch", "doctor", "search", "export", "forget"),
    *("hub", "edge", "keys", "tokens", "backup", "restore", "repair"),
    *("train", "evaluate", "score", "calibrate"),
)

app = typer.Typer(
    help="Follows people from camera to camera on plain CPUs.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    pretty_exceptions_enable=False,  # they print local variables, which may hold passwords
    rich_markup_mode=None,
)
for name in COMMANDS:
    command = import_module(f"passerby.cli.{name}").command
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=name)
    else:
        app.command(name)(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("passerby", version("passerby"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the release and exit.")
    ] = False,
) -> None:
    pass


def _in_words(error: OSError) -> str:
    if not error.filename:
        return error.strerror or str(error)
    if isinstance(error, FileExistsError):  # from making a folder
        return f"{error.filename} is a file: name a folder"
    return f"cannot use {error.filename}: {error.strerror}"


def main() -> None:
    collect_seldom()
    if isinstance(sys.stdout, TextIOWrapper):  # the locale may lack a camera name's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="passerby")
    except (PasserbyError, OSError) as error:
        cause = _in_words(error) if isinstance(error, OSError) else error
        print(f"passerby: {cause}", file=sys.stderr)
        sys.exit(1)
