"""Finds the levels that the `levels` option names."""

# `Path` drops the "./" that marks a file, and raises an error for text too long to be a name.
# ruff: noqa: PTH111, PTH112, PTH113, PTH118

import collections
import functools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from arcade_jax.errors import InputError, require_known
from arcade_jax.games.platformer import generator, level, lines
from arcade_jax.games.platformer.kinds import THEMES
from arcade_jax.games.platformer.level import Level

FOLDER = Path(__file__).parent / "worlds"
NAMES = tuple(f"{world}-{stage}" for world in range(1, 9) for stage in range(1, 5))
MAX_LEVELS = 4096

# The default, lowest and highest value of each setting of "generated".
_SETTINGS = {"difficulty": (0.5, 0, 1), "count": (64, 1, MAX_LEVELS), "seed": (0, 0, 2**32 - 1)}
_GENERATED_NAME = re.compile(r"generated-[-.e\d]+")


def load(requests: Sequence[str]) -> tuple[tuple[str, ...], tuple[Level, ...]]:
    """Returns the names of the levels, no two alike, and the levels."""
    if not requests:
        raise InputError("levels must name at least one level")
    if (count := sum(map(_count, requests))) > MAX_LEVELS:
        raise InputError(f"levels may name at most {MAX_LEVELS:,} levels, not {count:,}")
    names, levels = zip(*(pair for request in requests for pair in _find(request)), strict=True)
    return _told_apart(names), levels


def as_request(request: str | os.PathLike[str]) -> str:
    """A request as text, in which a path object is still the path of a file."""
    if isinstance(request, str):
        return request
    path = os.fspath(request)
    mistakable = not _is_path(path) or (path.startswith("~") and os.path.isfile(path))
    return os.path.join(os.curdir, path) if mistakable else path


def portable(request: str) -> str:
    """Turns the path of a file into its name and then its text, which `load` also takes."""
    if not _is_path(request):
        return request
    path = _existing(request)
    name = os.fsencode(path.name).decode(errors="replace")
    return named(" ".join(name.split()), level.read_text(path))


def named(name: str, text: str) -> str:
    """The request for a level's text under a name."""
    return f"./{name}\n{text}" if _belongs_to(name, text) else f"{name}\n{text}"


def _belongs_to(name: str, text: str) -> bool:
    """Whether a name looks like the first line of the level itself."""
    first = lines.cut(name)[0]
    if setting := lines.SETTING.match(first.body):
        return setting[1] == "theme"
    row = (first.body or first.comment).rstrip()
    widths = (len(line.body.rstrip()) for line in lines.cut(text) if line.is_row)
    return lines.is_drawing(row) and len(row) == next(widths, None)


def _told_apart(names: Sequence[str]) -> tuple[str, ...]:
    """Numbers the second and later uses of a name."""
    taken, uses, distinct = set(names), collections.Counter[str](), []
    for name in names:
        uses[name] += 1
        while uses[name] > 1 and f"{name} ({uses[name]})" in taken:
            uses[name] += 1
        distinct.append(name if uses[name] == 1 else f"{name} ({uses[name]})")
    return tuple(distinct)


def _is_path(request: str) -> bool:
    if "\n" in request:
        return os.path.isfile(os.path.expanduser(request))
    return not (request in ("all", *NAMES) or _is_generated(request))


def _is_generated(request: str) -> bool:
    return "\n" not in request and request.partition(":")[0] == "generated"


def _count(request: str) -> int:
    """How many levels a request names, found without reading or making any."""
    if _is_generated(request):
        return dict(_settings(request))["count"]
    return len(NAMES) if request == "all" else 1


def _find(request: str) -> Sequence[tuple[str, Level]]:
    if _is_path(request):
        return [(level.one_line(request), level.read(_existing(request)))]
    if "\n" in request:
        return [_from_text(*request.split("\n", 1))]
    if _is_generated(request):
        return _generated(**dict(_settings(request)))
    return [(name, _built_in(name)) for name in NAMES if request in ("all", name)]


def _from_text(name: str, text: str) -> tuple[str, Level]:
    if _belongs_to(name, text):
        problem = (
            "a level's text must follow a name and a line break, but this is part of the level"
        )
        raise lines.error("levels", 1, 1, problem)
    name = level.one_line(name.strip()) or "level"
    if name in NAMES or _GENERATED_NAME.fullmatch(name):
        name = f"./{name}"
    return name, level.parse(text, name)


def _existing(request: str) -> Path:
    path = os.path.expanduser(request)
    if os.path.isdir(path):
        raise InputError(f"level {request!r} is a folder; give the files in it")
    if not os.path.isfile(path):
        raise InputError(
            f"unknown level {request!r}; give 1-1 to 8-4, all, generated, or the path of a file"
        )
    return Path(path)


@functools.cache
def _built_in(name: str) -> Level:
    return level.read(FOLDER / f"{name}.txt")


@functools.lru_cache(maxsize=8)
def _generated(difficulty: float, count: int, seed: int) -> tuple[tuple[str, Level], ...]:
    names = [f"generated-{difficulty:g}-{seed}-{index}" for index in range(count)]
    return tuple(
        (name, level.parse(generator.generate(THEMES[index % len(THEMES)], difficulty, name), name))
        for index, name in enumerate(names)
    )


def _settings(request: str) -> Iterator[tuple[str, Any]]:
    """Reads `generated:difficulty=0.5:count=64:seed=0`, where each part is optional."""
    given: dict[str, str] = {}
    for part in request.split(":")[1:]:
        name, _, text = part.partition("=")
        require_known("setting of generated levels", name, _SETTINGS)
        if name in given:
            raise InputError(f"{name} is given twice in {request!r}")
        given[name] = text
    for name, (default, low, high) in _SETTINGS.items():
        try:
            value = float(given.get(name, default))
        except ValueError:
            value = float("nan")
        whole = isinstance(default, int)
        if not low <= value <= high or (whole and value % 1):
            kind = "a whole number" if whole else "a number"
            raise InputError(f"{name} must be {kind} from {low} to {high}, not {given[name]!r}")
        yield name, type(default)(value)
