"""What the tables of site.toml are built from."""

import os
import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, PlainSerializer, SecretStr, ValidationInfo

from passerby_shared.config.secret import REFERENCE


class Table(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True):
    """Base of every table."""


def _check_printable(text: str) -> None:
    r"""TOML reads the \t of "C:\temp" as a tab."""
    if re.search(r"[\x00-\x1f]", text):
        raise ValueError("put text that has a backslash in 'single quotes'")


def beside_settings(path: Path, info: ValidationInfo) -> Path:
    """A relative path starts at site.toml's folder, which is the validation's context."""
    _check_printable(str(path))
    return (info.context or Path.cwd()) / os.path.expanduser(path)  # noqa: PTH111, never raises


def _anchor_files(secret: SecretStr, info: ValidationInfo) -> SecretStr:
    def anchored(reference: re.Match[str]) -> str:
        file = reference["file"]
        return f"${{file:{beside_settings(Path(file), info)}}}" if file else reference[0]

    _check_printable(secret.get_secret_value())
    return SecretStr(REFERENCE.sub(anchored, secret.get_secret_value()))


SitePath = Annotated[Path, AfterValidator(beside_settings)]
# Prints as stars; `secret.reveal` gives the text. Its JSON form is for a child process's pipe.
Secret = Annotated[
    SecretStr,
    AfterValidator(_anchor_files),
    PlainSerializer(SecretStr.get_secret_value, when_used="json"),
]
