"""Changes site.toml, and leaves the rest of it as it is, comments included."""

import json
import os
import shutil
import tomllib
from codecs import BOM_UTF8
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit import TOMLDocument
from tomlkit.items import InlineTable, Null, Table

from passerby_shared.config.drawing import Drawing
from passerby_shared.config.settings import Site
from passerby_shared.config.site_file import check_site
from passerby_shared.errors import PasserbyError
from passerby_shared.private import atomic_write


def drawing_text(drawing: Drawing) -> str:
    """The lines to paste into a [[camera]] table."""
    table = tomlkit.table()
    _update(table, drawing)
    return table.as_string()


def read_document(path: Path) -> TOMLDocument:
    with path.open("r+", encoding="utf-8-sig") as file:  # refused if it is read-only
        return tomlkit.parse(file.read())


def write_document(path: Path, document: TOMLDocument) -> Site:
    """Only if it is a valid site. The file keeps its owner, mode, line ends and byte order mark,
    and a link stays a link. A new one is for its owner alone."""
    text, target = document.as_string(), path.resolve()
    site = check_site(tomllib.loads(text), path)
    old = target.read_bytes() if target.exists() else b""
    encoding = "utf-8-sig" if old.startswith(BOM_UTF8) else "utf-8"
    with atomic_write(target) as draft:
        draft.write_text(text, encoding, newline="\r\n" if b"\r\n" in old else "\n")
        if target.exists():
            os.chown(draft, target.stat().st_uid, target.stat().st_gid)
            shutil.copymode(target, draft)
    return site


def camera_key(document: TOMLDocument) -> str:
    return "cameras" if "cameras" in document else "camera"


def save_drawings(path: Path, drawings: Mapping[str, Drawing]) -> None:
    """By camera. Raises PasserbyError, and changes nothing, if the file cannot take them."""
    try:
        document = read_document(path)
        tables = {table["name"]: table for table in document.get(camera_key(document), ())}
        for camera, drawing in drawings.items():
            _update(tables[camera], drawing)
        write_document(path, document)
    except OSError as error:
        raise PasserbyError(f"cannot write {path} ({error.strerror})") from None
    except (ValueError, KeyError, TypeError):  # their text may quote a password
        raise PasserbyError(f"{path} has a mistake, or has lost this camera") from None


def _update(table: Any, drawing: Drawing) -> None:
    wanted = json.loads(drawing.model_dump_json(include=set(Drawing.model_fields)))
    # Comments at a table's end introduce the next one, so new keys go above them.
    body = table.value.body if isinstance(table, Table) else []
    closing: list[Any] = []
    while body and body[-1][0] is None and not isinstance(body[-1][1], Null):
        closing.insert(0, body.pop())
    for key, value in wanted.items():
        says_something = value or (key == "entrances" and value is not None and drawing.lines)
        if not says_something:
            table.pop(key, None)
        elif table.get(key) == value:
            continue
        elif isinstance(value, dict):
            if not isinstance(table.get(key), Table | InlineTable):  # tomlkit cannot edit `a.b =`
                table.pop(key, None)
                table[key] = tomlkit.inline_table()
            _update_shapes(table[key], value)
        else:
            table[key] = value
    body += closing


def _update_shapes(table: Any, shapes: Mapping[str, list]) -> None:
    for name in [name for name in table if name not in shapes]:
        del table[name]
    for name, points in shapes.items():
        if table.get(name) != points:
            table[name] = points
