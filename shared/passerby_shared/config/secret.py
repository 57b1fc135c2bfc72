"""Passwords in settings: typed in place, or named as ${VARIABLE} or ${file:PATH}."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from pydantic import SecretStr

from passerby_shared.errors import PasserbyError

REFERENCE = re.compile(r"\$\{(?:file:(?P<file>[^}]+)|(?P<variable>[A-Za-z_]\w*))\}")


def reveal(secret: SecretStr | str, quote: Callable[[str], str] = str) -> str:
    """The text with its references filled in, each passed through `quote`.

    Call it where the secret is used: a hub and its workers share a site.toml, not passwords.
    """
    text = secret.get_secret_value() if isinstance(secret, SecretStr) else secret
    return REFERENCE.sub(lambda reference: quote(_look_up(reference)), text)


def _look_up(reference: re.Match[str]) -> str:
    if variable := reference["variable"]:
        if variable not in os.environ:
            raise PasserbyError(f"the environment variable {variable} is not set: export it")
        return os.environ[variable]
    try:
        return Path(reference["file"]).read_text("utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise PasserbyError(f"cannot read {reference['file']}: {error.strerror}") from None
    except UnicodeError:
        raise PasserbyError(f"{reference['file']} is not UTF-8 text: save it as UTF-8") from None
