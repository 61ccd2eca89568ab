"""The package's errors, and the checks that raise them."""

import contextlib
import difflib
import importlib.metadata
import logging
import numbers
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from typing import Any


class InputError(ValueError):
    """Something the user gave is wrong. The message is one line, and names the field or file."""


class TrainingError(RuntimeError):
    """Training cannot go on."""


@contextlib.contextmanager
def not_fatal(doing: str) -> Iterator[None]:
    """Turns a failure of something that a run can do without into a warning."""
    try:
        yield
    except Exception as error:
        logging.getLogger(__name__).warning("%s failed, and is left out: %s", doing, error)


def is_out_of_memory(error: BaseException) -> bool:
    """Python, XLA, the thread library and the dynamic loader each say so in their own way."""
    words = "RESOURCE_EXHAUSTED|[Oo]ut of memory|bad_alloc|can't start new thread|failed to map"
    return isinstance(error, MemoryError) or bool(re.search(words, str(error)))


def as_python(value: Any) -> Any:
    """Turns NumPy's and JAX's numbers and arrays, and ranges, into Python's numbers and tuples."""
    if isinstance(value, Mapping):
        return {name: as_python(each) for name, each in value.items()}
    if hasattr(value, "tolist"):
        return tuple(map(as_python, value)) if value.ndim else value.tolist()
    if type(value) in (list, tuple):
        return type(value)(map(as_python, value))
    return tuple(value) if isinstance(value, range) else value


def require_known(what: str, name: str, known: Collection[str], *, advice: str = "") -> None:
    """Raises `InputError` with the nearest match, or all choices, unless `name` is in `known`."""
    if name in known:
        return
    shown = str(name)[:80]
    if nearest := difflib.get_close_matches(shown, list(known), n=1):
        hint = f"did you mean {nearest[0]!r}?"
    else:
        hint = f"choose from {', '.join(known)}." if known else "there is none."
    raise InputError(f"unknown {what} {shown!r}; {hint} {advice}".rstrip(". "))


def require_whole(name: str, value: object, low: int, high: int) -> None:
    """Raises `InputError` unless `value` is an int from `low` to `high`."""
    if not (type(value) is int and low <= value <= high):
        raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")


def as_whole(name: str, value: Any, low: int, high: int) -> int:
    """Like `require_whole`, but converts a NumPy integer, or a float such as `1e3`."""
    value = as_python(value)
    value = round(value) if isinstance(value, numbers.Real) and value % 1 == 0 else value
    require_whole(name, value, low, high)
    return value


@contextlib.contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Turns a failed import into an `InputError` that gives the line to install it."""
    try:
        yield
    except ImportError as error:
        # Its packages by name, which works however this one was installed.
        listed = (line.partition(";") for line in importlib.metadata.requires("arcade-jax") or ())
        needed = [name.strip() for name, _, marker in listed if extra in re.findall(r"\w+", marker)]
        line = shlex.join(["pip", "install", *needed])
        raise InputError(f"this needs the {extra} extra: {line}") from error
