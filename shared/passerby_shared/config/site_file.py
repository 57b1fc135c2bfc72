"""Reads site.toml, and says of a mistake which key holds it and what to write instead."""

import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from passerby_shared.config.settings import Site
from passerby_shared.errors import PasserbyError

MAX_FILE_BYTES = 4 << 20


def load_site(
    path: Path | None = None, data: Path | None = None, hub: Mapping[str, object] | None = None
) -> Site:
    """The site in a file, or the default one. `data`, and the values in `hub` that are not
    None, come from the command line and win over the file's."""
    tables = _read(path) if path else {}
    if data:
        tables["data"] = data.absolute()
    given = {
        key: value.absolute() if isinstance(value, Path) else value
        for key, value in (hub or {}).items()
        if value is not None
    }
    if isinstance(tables.setdefault("hub", {}), dict):
        tables["hub"] |= given
    return check_site(tables, path)


def check_site(tables: Mapping[str, Any], path: Path | None = None) -> Site:
    try:
        return Site.model_validate(tables, context=path and path.absolute().parent)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the better clue.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        parts = (str(path or ""), _place(first["loc"]), _advice(first))
        raise PasserbyError(": ".join(filter(None, parts))) from None


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise PasserbyError(f"{path} is over {MAX_FILE_BYTES >> 20} MB: is it a site.toml?")
        return tomllib.loads(text)
    except IsADirectoryError:
        raise PasserbyError(f"{path} is a folder: name a site.toml, or give it as --data") from None
    except OSError as error:
        raise PasserbyError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise PasserbyError(
            f"{path} is not UTF-8 text: if it is a site.toml, save it as UTF-8"
        ) from None
    except RecursionError:
        raise PasserbyError(f"{path} nests its brackets too deeply") from None
    except ValueError as error:
        raise PasserbyError(f"{path}: {error}{_syntax_advice(text, error)}") from None


def _syntax_advice(text: str, error: ValueError) -> str:
    """The line itself is never repeated: it may hold a password."""
    at = re.search(r"line (\d+)", str(error))
    line = text.split("\n")[int(at[1]) - 1] if at else text.rstrip().rpartition("\n")[2]
    key = re.match(r"\s*([\w-]{1,30})\s*=", line)
    for sign, advice in (
        (r"[\u201c-\u201e\u2018\u2019]", "use straight quotes, not curly ones"),
        (r"[\u00a0\u200b]", "retype the line: it has a space that only looks like one"),
        (r"\\", "put text that has a backslash in 'single quotes'"),
        (r"^\s*\[(camera|webhook)\]", "start each such table with two brackets, as [[camera]]"),
        (r"(?i)=\s*(true|false|yes|no|on|off)\s*$", "write true or false, in lower case"),
        (r"=\s*\d+,\d", "write a decimal point, not a comma"),
        (r"=\s*\.\d|[\[ ,]\.\d", "write 0.5, not .5"),
        (r"^\s*[\w-]+\s*:", "write key = value, not key: value"),
        (r"^\s*```", "remove this line"),
        (r"^\s*(;|//)", "start a comment with #"),
        (r"=\s*[^\s\"'\[{]", 'put text in "quotes"'),
    ):
        if re.search(sign, line):
            return f": {key[1]}: {advice}" if key else f": {advice}"
    return f": check {key[1]}" if key else ""


def _place(location: tuple[int | str, ...]) -> str:
    """("camera", 1, "url") -> "camera[2].url", counting from 1 as people do."""
    steps = (f"[{s + 1}]" if isinstance(s, int) else f".{s:.40}" for s in location)
    return "".join(steps).removeprefix(".")


def _advice(fault: ErrorDetails) -> str:
    location, kind = fault["loc"], fault["type"]
    if kind == "extra_forbidden":
        known = _keys_at(location[:-1])
        close = get_close_matches(str(location[-1]).lower(), known, 1)
        fix = f"did you mean {close[0]}?" if close else f"the keys here are {', '.join(known)}"
        return f"no such key; {fix}"
    if "masks" in location and kind != "value_error":
        return "write polygons of [x, y] from 0 to 1, as masks = [[[0, 0], [0.5, 0], [0, 0.5]]]"
    if {"lines", "zones"} & set(location) and kind != "value_error":
        return "write names and [x, y] from 0 to 1, as lines = { door = [[0.1, 0.8], [0.9, 0.8]] }"
    if kind == "missing":
        return "missing; add it"
    if kind == "tuple_type" and isinstance(fault["input"], dict):
        return f"start each such table with two brackets, as [[{_place(location)}]]"
    return {
        "tuple_type": "write a list, in [brackets]",
        "string_type": 'put text in "quotes"',
        "model_type": "write one table, with its keys on the lines below it",
    }.get(kind) or fault["msg"].removeprefix("Value error, ").replace("Input should", "should")


def _keys_at(location: tuple[int | str, ...]) -> list[str]:
    table: Any = Site
    for key in location:
        if isinstance(key, str):
            table = table.model_fields["camera" if key == "cameras" else key].annotation
            while not (isinstance(table, type) and issubclass(table, BaseModel)):
                table = get_args(table)[0]
    return list(table.model_fields)
