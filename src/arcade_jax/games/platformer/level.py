"""Reads a level from text."""

import dataclasses
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from arcade_jax.errors import InputError, require_known
from arcade_jax.games.platformer import kinds
from arcade_jax.games.platformer.kinds import AIR, GROUND, ROWS, START_COLUMN

MAX_BYTES = 2**20
MAX_COLUMNS = 2000
MAX_ROWS = ROWS - 1
MAX_THINGS = 1000

_TILES = {
    # The legend of the Video Game Level Corpus.
    "-": AIR,
    "x": AIR,
    "X": GROUND,
    "S": kinds.BRICK,
    "?": kinds.ITEM_BLOCK,
    "Q": kinds.COIN_BLOCK,
    "o": kinds.COIN,
    "<": kinds.PIPE_TOP_LEFT,
    ">": kinds.PIPE_TOP_RIGHT,
    "[": kinds.PIPE_LEFT,
    "]": kinds.PIPE_RIGHT,
    "B": kinds.CANNON_TOP,
    "b": kinds.CANNON_BASE,
    # Additions.
    "H": kinds.STONE,
    "=": kinds.TREETOP,
    "|": kinds.TRUNK,
    "~": kinds.LAVA,
    "*": kinds.USED_BLOCK,
    "+": kinds.USED_BLOCK,
}
_THINGS = {  # The kind, and its heading.
    "E": (kinds.WALKER, -1),
    "N": (kinds.SNAIL, -1),
    "J": (kinds.HOPPER, -1),
    "P": (kinds.PLANT, 1),
    "B": (kinds.CANNON, -1),
    "*": (kinds.FIRE_BAR, 1),
    "+": (kinds.FIRE_BAR, -1),
    "_": (kinds.SHUTTLE, 1),
    "^": (kinds.LIFT, 1),
}
_START, _FLAG = "@", "F"
_UNKNOWN = re.compile(f"[^{re.escape(''.join([*_TILES, *_THINGS, _START, _FLAG]))}]")
_TILE_OF_BYTE = np.array([_TILES.get(chr(byte), AIR) for byte in range(128)], np.uint8)
_POLE_ROWS = 9


class Spawn(NamedTuple):
    """Where a thing comes up."""

    column: int
    row: int
    kind: int
    heading: int


@dataclasses.dataclass(frozen=True)
class Level:
    """A level, shifted so that the player starts in column 2."""

    theme: str
    tiles: np.ndarray  # uint8 [columns, 16]
    spawns: tuple[Spawn, ...]  # from left to right
    start_row: int
    flag_column: int


@dataclasses.dataclass(frozen=True)
class _Map:
    """A level's characters, and where they came from."""

    source: str
    cells: np.ndarray  # uint8 [columns, 16]
    lines: list[int]  # the number of each row's line

    def find(self, characters: str) -> list[list[int]]:
        return np.argwhere(np.isin(self.cells, list(characters.encode()))).tolist()

    def error(self, column: int, row: int, problem: str) -> InputError:
        return _error(self.source, self.lines[row], column + 1, problem)


def read(path: Path) -> Level:
    """Reads a level file."""
    return parse(read_text(path), str(path))


def read_text(path: Path) -> str:
    """The text of a level file, in UTF-8 or, after a byte-order mark, in UTF-16."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read level {path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: a level file may have at most {MAX_BYTES:,} bytes")
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8"
    return data.decode(encoding, errors="replace")


def parse(text: str, source: str = "level") -> Level:
    """Reads a level, and places the start and the flag if it has none.

    Raises:
        InputError: Naming `source`, and the line and column of the fault.
    """
    if len(text) > MAX_BYTES:
        raise _error(source, 1, 1, f"a level may have at most {MAX_BYTES:,} characters")
    theme, rows = _split(text, source)
    chart = _chart(rows, source)
    things = chart.find("".join(_THINGS))
    if len(things) > MAX_THINGS:
        column, row = things[MAX_THINGS]
        raise chart.error(column, row, f"a level may have at most {MAX_THINGS:,} moving things")
    tiles = _TILE_OF_BYTE[chart.cells]
    for column, row in chart.find("P"):
        if row == ROWS - 1 or tiles[column, row + 1] != kinds.PIPE_TOP_LEFT:
            raise chart.error(column, row, "a plant belongs just above a pipe's '<'")
    (start, start_row), (flag, flag_row) = _ends(chart, tiles)
    _decorate(tiles, flag, flag_row)

    # The camera never scrolls left, so what lies well left of the start is never seen.
    shift = START_COLUMN - start
    spawns = tuple(
        Spawn(column + shift, row, *_THINGS[chr(chart.cells[column, row])])
        for column, row in things
        if column + shift >= 0
    )
    tiles = np.pad(tiles[max(-shift, 0) :], ((max(shift, 0), 0), (0, 0)), mode="edge")
    return Level(theme, tiles, spawns, start_row, flag + shift)


def _split(text: str, source: str) -> tuple[str, dict[int, str]]:
    """The theme, and the map's rows by line number."""
    theme = kinds.THEMES[0]
    rows: dict[int, str] = {}
    for number, line in enumerate(re.split("\r\n|\r|\n", text.removeprefix("\ufeff")), 1):
        line = line.partition("#")[0].rstrip()
        if setting := re.match(r"\s*(\w+)\s*:\s*", line):
            theme, column = line[setting.end() :], setting.start(1)
            try:
                require_known("setting", setting[1][:40], ["theme"])
                column = setting.end()
                require_known("theme", theme[:40], kinds.THEMES)
            except InputError as error:
                raise _error(source, number, column + 1, str(error)) from None
        elif line and len(rows) == MAX_ROWS:
            raise _error(source, number, 1, f"a level may have at most {MAX_ROWS} rows")
        elif line:
            rows[number] = line
    if not rows:
        raise _error(source, 1, 1, "there are no rows of tiles")
    return theme, rows


def _chart(rows: dict[int, str], source: str) -> _Map:
    """Checks the rows, and puts sky above them."""
    width = len(next(iter(rows.values())))
    for number, row in rows.items():
        if unknown := _UNKNOWN.search(row):
            raise _error(source, number, unknown.end(), f"unknown tile {unknown[0]!r}")
        if len(row) > MAX_COLUMNS:
            problem = f"a level may have at most {MAX_COLUMNS:,} columns"
            raise _error(source, number, MAX_COLUMNS + 1, problem)
        if len(row) != width:
            problem = f"this row has {len(row)} tiles, but the first has {width}"
            raise _error(source, number, min(len(row), width) + 1, problem)
    text = "".join(rows.values()).rjust(ROWS * width, "-")
    cells = np.frombuffer(text.encode(), np.uint8).reshape(ROWS, width).T
    return _Map(source, cells, [min(rows)] * (ROWS - len(rows)) + list(rows))


def _ends(chart: _Map, tiles: np.ndarray) -> tuple[list[int], list[int]]:
    """The column and row of the start, and of the flag's foot."""
    starts, flags = chart.find(_START), chart.find(_FLAG)
    for name, marks in (("start", starts), ("flag", flags)):
        if len(marks) > 1:
            raise chart.error(marks[1][0], marks[1][1], f"there is a second {name}")
    free = np.isin(tiles, (AIR, kinds.COIN))
    footholds = np.argwhere(free[:, :-1] & (tiles[:, 1:] >= GROUND)).tolist()
    if not footholds and not (starts and flags):
        raise chart.error(0, ROWS - 1, "there is nowhere to stand")
    # The lowest foothold nearest to the usual column, and the lowest in the last column with one.
    start = min(starts or footholds, key=lambda at: (abs(at[0] - START_COLUMN), -at[1]))
    flag = max(flags or footholds)
    if flag[0] <= start[0]:
        raise chart.error(flag[0], flag[1], "the flag must be to the right of the start")
    return start, flag


def _decorate(tiles: np.ndarray, flag: int, flag_row: int) -> None:
    """Marks the surfaces of ground and lava, and raises the flag."""
    above, below = tiles[:, :-1], tiles[:, 1:]
    below[(below == GROUND) & (above < GROUND)] = kinds.TURF
    below[(below == kinds.LAVA) & (above != kinds.LAVA)] = kinds.LAVA_SURFACE
    top = flag_row
    while top > max(flag_row - _POLE_ROWS + 1, 2) and tiles[flag, top - 1] == AIR:
        top -= 1
    tiles[flag, top : flag_row + 1] = kinds.POLE
    tiles[flag, top] = kinds.FLAG


def _error(source: str, line: int, column: int, problem: str) -> InputError:
    return InputError(f"{source}, line {line}, column {column}: {problem}")
