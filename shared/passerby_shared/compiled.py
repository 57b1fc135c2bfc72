"""The project's one numba decorator."""

from collections.abc import Callable
from typing import TypeVar

import numba

Function = TypeVar("Function", bound=Callable)

# Sums may be reordered and division is unchecked, which lets loops vectorise. NaN and infinity
# keep their meaning.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,  # no kernel is passed as a value, and the wrapper takes time to make
}


def compiled(function: Function) -> Function:
    """Compiles on first call, and keeps the machine code in any cache folder that is writable."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the install folder nor the user's cache can be written
        return numba.njit(**_OPTIONS)(function)
