"""Follows people from camera to camera on plain CPUs.

The public names are listed in __init__.pyi. Each is imported on first use, so that
`passerby --help` does not wait for numpy.
"""

import sys
from functools import cache
from importlib import import_module
from types import ModuleType


@cache
def _exports() -> dict[str, str]:
    """Public name -> the module that it comes from."""
    import ast
    from importlib.resources import files

    stub = ast.parse((files(__name__) / "__init__.pyi").read_text(encoding="utf-8"))
    imports = (node for node in stub.body if isinstance(node, ast.ImportFrom))
    return {alias.name: node.module for node in imports for alias in node.names}


class _Package(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name == "__all__":
            return sorted(_exports())
        if name not in _exports():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if _exports()[name] == __name__:
            return import_module(f"{__name__}.{name}")
        value = vars(self)[name] = getattr(import_module(_exports()[name]), name)
        return value

    def __setattr__(self, name: str, value: object) -> None:
        """Importing the subpackage `replay` must not hide the function of that name."""
        if not (name == "replay" and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*vars(self), *_exports()})


sys.modules[__name__].__class__ = _Package
