"""Arcade games as pure JAX functions, with agents that learn them in minutes."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

# The public names are those of the stub beside this file, which editors and type checkers read.
# Each loads on first use, so that importing the package does not import JAX.
_STUB = Path(__file__).with_suffix(".pyi").read_text()
_HOMES = {name: home for home, name in re.findall(r"^from (\S+) import (\w+)", _STUB, re.MULTILINE)}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
