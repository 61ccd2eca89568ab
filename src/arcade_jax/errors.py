"""The error that bad input raises."""

import contextlib
import difflib
from collections.abc import Collection, Iterator
from pathlib import Path


class InputError(ValueError):
    """Something the user gave is wrong. The message is one line, and names the field or file."""


def require_known(what: str, name: str, known: Collection[str]) -> None:
    """Raises `InputError` with the nearest match, or all choices, unless `name` is in `known`."""
    if name in known:
        return
    nearest = difflib.get_close_matches(str(name), list(known), n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"
    raise InputError(f"unknown {what} {name!r}; {hint}")


@contextlib.contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Turns a failed import into an `InputError` that gives the line to install it."""
    try:
        yield
    except ImportError as error:
        raise InputError(f'this needs {error.name}: pip install ".[{extra}]"') from error


def require_output(path: str | Path) -> Path:
    """Returns the path of a file to write, or raises `InputError` before work is spent on it."""
    path = Path(path).expanduser()
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    return path
