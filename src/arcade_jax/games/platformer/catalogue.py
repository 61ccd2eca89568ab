"""Finds the levels that the `levels` option names."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from arcade_jax.errors import InputError, require_known
from arcade_jax.games.platformer import generator, level
from arcade_jax.games.platformer.kinds import THEMES
from arcade_jax.games.platformer.level import Level

FOLDER = Path(__file__).parent / "worlds"
NAMES = tuple(f"{world}-{stage}" for world in range(1, 9) for stage in range(1, 5))
MAX_LEVELS = 4096

# The default, lowest and highest value of each setting of "generated".
_SETTINGS = {"difficulty": (0.5, 0, 1), "count": (64, 1, MAX_LEVELS), "seed": (0, 0, 2**32 - 1)}


def load(requests: Sequence[str]) -> tuple[tuple[str, ...], tuple[Level, ...]]:
    """Returns the names of the levels, and the levels."""
    if not requests:
        raise InputError("levels must name at least one level")
    if (count := sum(map(_count, requests))) > MAX_LEVELS:
        raise InputError(f"levels may name at most {MAX_LEVELS:,} levels, not {count:,}")
    names, levels = zip(*(pair for request in requests for pair in _find(request)), strict=True)
    return names, levels


def portable(request: str) -> str:
    """Turns the path of a file into its name and then its text, which `load` also takes."""
    if not _is_path(request):
        return request
    path = _existing(request)
    return f"{' '.join(path.name.split())}\n{level.read_text(path)}"


def _is_path(request: str) -> bool:
    return not ("\n" in request or request in ("all", *NAMES) or _is_generated(request))


def _is_generated(request: str) -> bool:
    return "\n" not in request and request.partition(":")[0] == "generated"


def _count(request: str) -> int:
    """How many levels a request names, found without reading or making any."""
    if _is_generated(request):
        return dict(_settings(request))["count"]
    return len(NAMES) if request == "all" else 1


def _find(request: str) -> Sequence[tuple[str, Level]]:
    if _is_path(request):
        return [(request, level.read(_existing(request)))]
    if "\n" in request:
        name, _, text = request.partition("\n")
        return [(name, level.parse(text, name))]
    if _is_generated(request):
        return _generated(**dict(_settings(request)))
    return [(name, _built_in(name)) for name in NAMES if request in ("all", name)]


def _existing(request: str) -> Path:
    try:
        path = Path(request).expanduser()
        exists = path.is_file()
    except (OSError, RuntimeError):
        exists = False
    if not exists:
        raise InputError(
            f"unknown level {request!r}; give 1-1 to 8-4, all, generated, or the path of a file"
        )
    return path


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
    given = dict(part.partition("=")[::2] for part in request.split(":")[1:])
    for name in given:
        require_known("setting of generated levels", name, _SETTINGS)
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
