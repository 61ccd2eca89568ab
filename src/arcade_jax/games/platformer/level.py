"""Reads a level from text."""

import dataclasses
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from arcade_jax.errors import InputError, require_known
from arcade_jax.games.platformer import ends, kinds, legend, lines
from arcade_jax.games.platformer.kinds import AIR, GROUND, ROWS, START_COLUMN

MAX_BYTES = 2**20
MAX_COLUMNS = 2000
MAX_THINGS = 1000

_TILE_OF_BYTE = np.array([legend.TILES.get(chr(byte), AIR) for byte in range(128)], np.uint8)
_PRIZE_TILES = [legend.TILES[prize] for prize in legend.PRIZES]
_THINGS = "".join(legend.THINGS)
_PLACES = re.compile(r"(\d{1,4}) (\d{1,2}) (\d{1,4}) (\d{1,2})")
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
    numbers: list[int]  # of each row's line
    top: int  # the first row that the text draws

    def holds(self, characters: str) -> np.ndarray:
        return np.isin(self.cells, list(characters.encode()))

    def find(self, characters: str) -> list[list[int]]:
        return np.argwhere(self.holds(characters)).tolist()

    def error(self, column: int, row: int, problem: str) -> InputError:
        return lines.error(self.source, self.numbers[row], column + 1, problem)


def read(path: Path) -> Level:
    """Reads a level file."""
    return parse(read_text(path), one_line(str(path)))


def read_text(path: Path) -> str:
    """The text of a level file, in UTF-8 or, after a byte-order mark, in UTF-16."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read level {one_line(str(path))}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        problem = f"a level file may have at most {MAX_BYTES:,} bytes"
        raise InputError(f"{one_line(str(path))}: {problem}")
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8"
    return data.decode(encoding, errors="replace")


def one_line(name: str) -> str:
    """A name for a message or a table, quoted if it has a line break or the like."""
    return name if name.isprintable() else repr(name)


def parse(text: str, source: str = "level") -> Level:
    """Reads a level, and places the start and the flag if it has none.

    Raises:
        InputError: Naming `source`, and the line and column of the fault.
    """
    if len(text) > MAX_BYTES:
        raise lines.error(source, 1, 1, f"a level may have at most {MAX_BYTES:,} characters")
    settings, rows = lines.split(text, source)
    chart = _chart(rows, source)
    theme, placed = _settings(settings, chart)
    things = chart.find(_THINGS)
    if len(things) > MAX_THINGS:
        column, row = things[MAX_THINGS]
        raise chart.error(column, row, f"a level may have at most {MAX_THINGS:,} moving things")
    tiles = _TILE_OF_BYTE[chart.cells]
    for column, row in chart.find("P"):
        if row == ROWS - 1 or tiles[column, row + 1] != kinds.PIPE_TOP_LEFT:
            raise chart.error(column, row, "a plant belongs just above a pipe's '<'")
    (start, start_row), (flag, flag_row) = placed or _ends(chart, tiles)
    _decorate(tiles, flag, flag_row)

    # The camera never scrolls left, so what lies well left of the start is never seen.
    shift = START_COLUMN - start
    spawns = tuple(
        Spawn(column + shift, row, *legend.THINGS[chr(chart.cells[column, row])])
        for column, row in things
        if column + shift >= 0
    )
    tiles = np.pad(tiles[max(-shift, 0) :], ((max(shift, 0), 0), (0, 0)), mode="edge")
    if not placed:
        margin = tiles[: max(shift, 0)]
        margin[np.isin(margin, _PRIZE_TILES)] = AIR
    return Level(theme, tiles, spawns, start_row, flag + shift)


def _settings(settings: dict[int, re.Match[str]], chart: _Map) -> tuple[str, list[list[int]]]:
    """The theme, and the ends that `placed` gives to a level that was stored in format 1."""
    given: dict[str, str] = {}
    placed: list[list[int]] = []
    for number, setting in settings.items():
        (name, value), column = setting.groups(), setting.start(1)
        try:
            if name in given:
                raise InputError(f"{name} is given twice")
            if name == "placed":
                placed = _places(value, len(chart.cells))
            else:
                require_known("setting", name[:40], ["theme"])
                column = setting.start(2)
                require_known("theme", value[:40], kinds.THEMES)
        except InputError as error:
            raise lines.error(chart.source, number, column + 1, str(error)) from None
        given[name] = value
    return given.get("theme", kinds.THEMES[0]), placed


def _places(value: str, width: int) -> list[list[int]]:
    if match := _PLACES.fullmatch(value):
        start, start_row, flag, flag_row = map(int, match.groups())
        if start < flag < width and max(start_row, flag_row) < ROWS:
            return [[start, start_row], [flag, flag_row]]
    raise InputError("placed must give the column and row of the start, and then of the flag")


def _chart(rows: dict[int, str], source: str) -> _Map:
    """Checks the rows, and adds or removes sky above them to make 16."""
    width = len(next(iter(rows.values())))
    for number, row in rows.items():
        if unknown := set(row) - legend.KNOWN:
            column = next(index for index, tile in enumerate(row) if tile in unknown)
            advice = "; draw sky as '-', and do not indent rows" if row[column].isspace() else ""
            raise lines.error(source, number, column + 1, f"unknown tile {row[column]!r}{advice}")
        if len(row) > MAX_COLUMNS:
            problem = f"a level may have at most {MAX_COLUMNS:,} columns"
            raise lines.error(source, number, MAX_COLUMNS + 1, problem)
        if len(row) != width:
            problem = f"this row has {len(row)} tiles, but the first has {width}"
            raise lines.error(source, number, min(len(row), width) + 1, problem)
    numbers = list(rows)
    for number in numbers[:-ROWS]:
        if below_sky := rows[number].lstrip("-x"):
            problem = f"a level may have at most {ROWS} rows, with only sky above them"
            raise lines.error(source, number, width - len(below_sky) + 1, problem)
    numbers = numbers[-ROWS:]
    text = "".join(rows[number] for number in numbers).rjust(ROWS * width, "-")
    cells = np.frombuffer(text.encode(), np.uint8).reshape(ROWS, width).T
    top = ROWS - len(numbers)
    return _Map(source, cells, numbers[:1] * top + numbers, top)


def _ends(chart: _Map, tiles: np.ndarray) -> list[list[int]]:
    """The column and row of the start, and of the flag's foot."""
    starts, flags = chart.find(legend.START), chart.find(legend.FLAG)
    for name, marks in (("start", starts), ("flag", flags)):
        if len(marks) > 1:
            raise chart.error(marks[1][0], marks[1][1], f"there is a second {name}")
    footholds = np.argwhere(ends.footholds(tiles)).tolist()
    if not footholds and not (starts and flags and chart.find("_^")):
        raise chart.error(0, ROWS - 1, "there is nowhere to stand; draw ground as 'X'")
    vacant = ~chart.holds(_THINGS) & (np.arange(ROWS) >= chart.top)
    start = starts[0] if starts else ends.start(tiles, vacant)
    flag = flags[0] if flags else ends.flag(tiles, start)
    if flag[0] <= start[0]:
        raise chart.error(flag[0], flag[1], "the flag must be to the right of the start")
    if not flags and footholds[-1][0] - flag[0] > max(flag[0] - start[0], ends.NEAR):
        problem = "the way seems to end here, before most of the level; mark the flag with 'F'"
        raise chart.error(flag[0], flag[1], problem)
    if starts or start[0] >= ends.NEAR:
        _require_on_screen(chart, start[0])
    return [start, flag]


def _require_on_screen(chart: _Map, start: int) -> None:
    """Refuses a start that would cut off more than scenery."""
    for column, row in chart.find(_THINGS + legend.PRIZES):
        if column < start - START_COLUMN:
            problem = (
                f"this is out of play, as the start is in column {start + 1} and the screen never "
                "scrolls left; put '@' further left, or remove the first columns"
            )
            raise chart.error(column, row, problem)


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
