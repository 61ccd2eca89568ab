"""Makes levels from a seed, as text.

A level is a row of features with firm ground between them. Each feature is within the reach of a
small player who starts from rest on the ground before it, so any row of them can be cleared.
"""

import random
from collections.abc import Callable

_ROWS = 14
_LOWEST, _HIGHEST = 2, 5  # The height of the ground. Heights count tiles from the bottom.
_CEILINGS = {"underground": "-S", "castle": "-XX"}
_LONGEST_FEATURE, _ENDING = 25, 20


def generate(theme: str, difficulty: float, seed: str) -> str:
    """Returns a level of 150 to 220 columns, at a difficulty from 0 to 1."""
    site = _Site(theme, difficulty, random.Random(seed))
    length = site.between(150, 175) + round(difficulty * (220 - 175 - _LONGEST_FEATURE))
    site.ground(14)
    site.put(2, site.floor, "@")
    deck: list[_Feature] = []
    while len(site.columns) < length - _ENDING:
        # Dealing from a deck keeps the mix of hazards the same from level to level.
        deck = deck or site.random.sample(_DECKS[theme], len(_DECKS[theme]))
        deck.pop()(site)
    _finish(site)
    rows = ["".join(column[height] for column in site.columns) for height in range(_ROWS)]
    return "\n".join([f"theme: {theme}", *reversed(rows), ""])


class _Site:
    """A level being built, from left to right."""

    def __init__(self, theme: str, difficulty: float, source: random.Random) -> None:
        self.theme, self.difficulty, self.random = theme, difficulty, source
        self.columns: list[list[str]] = []  # each from the bottom up
        self.floor = _LOWEST

    def between(self, low: int, high: int) -> int:
        return self.random.randint(low, high)

    def graded(self, easy: int, hard: int) -> int:
        """A number from `easy` to `hard`, nearer to `hard` the higher the difficulty."""
        share = 0.6 * self.difficulty + 0.4 * self.random.random()
        return round(easy + (hard - easy) * share)

    def chance(self, easy: float, hard: float) -> bool:
        return self.random.random() < easy + (hard - easy) * self.difficulty

    def add(self, stack: str, count: int = 1) -> int:
        """Adds columns that hold `stack` from the bottom up, and returns the first's number."""
        ceiling = _CEILINGS.get(self.theme, "")[::-1]
        column = stack.ljust(_ROWS - len(ceiling), "-")[: _ROWS - len(ceiling)] + ceiling
        self.columns += [list(column) for _ in range(count)]
        return len(self.columns) - count

    def ground(self, count: int, above: str = "") -> int:
        if self.theme != "treetop":
            return self.add("X" * self.floor + above, count)
        first = self.add("-" * (self.floor - 1) + "=" + above, count)
        for column in self.columns[first + 1 : first + count - 1]:
            column[: self.floor - 1] = "|" * (self.floor - 1)
        return first

    def gap(self, count: int) -> int:
        return self.add("~" if self.theme == "castle" else "", count)

    def rest(self) -> None:
        """Room to land, and to start the next jump."""
        self.ground(self.graded(5, 3))

    def put(self, column: int, height: int, tiles: str) -> None:
        for offset, tile in enumerate(tiles):
            self.columns[column + offset][height] = tile

    def enemy(self) -> str:
        return "J" if self.chance(-0.05, 0.25) else "N" if self.chance(0.15, 0.4) else "E"

    def shift_floor(self, up: int, down: int) -> None:
        highest = 7 if self.theme == "treetop" else _HIGHEST - (self.theme == "castle")
        self.floor = self.between(max(self.floor - down, _LOWEST), min(self.floor + up, highest))


_Feature = Callable[[_Site], None]


def _patrol(site: _Site) -> None:
    count = site.graded(2, 4)
    first = site.ground(5 + 2 * count)
    for index in range(count):
        site.put(first + 5 + 2 * index, site.floor, site.enemy())


def _blocks(site: _Site) -> None:
    width = site.between(3, 6)
    first = site.ground(width + 5) + 2
    row = site.random.choices("SQ", (2, 1), k=width)
    row[site.between(0, width - 1)] = "?" if site.chance(0.8, 0.5) else "Q"
    site.put(first, site.floor + 3, "".join(row))
    site.put(first + 1, site.floor + 4, "o" * site.between(0, width - 2))
    site.put(first + width, site.floor, site.enemy())
    if site.chance(0.2, 0.9):
        site.put(first + width + 2, site.floor, "E")


def _pit(site: _Site) -> None:
    width = site.graded(2, 4)
    if site.theme != "castle" and site.chance(-0.2, 0.3):
        width = 5
        site.ground(3)
    first = site.gap(width)
    if site.chance(0.5, 0.2):
        site.put(first, site.floor + 4, "o" * width)
    site.shift_floor(up=int(width < 4), down=2)
    site.rest()


def _pillars(site: _Site) -> None:
    for _ in range(site.graded(1, 3)):
        site.gap(site.graded(2, 3))
        site.shift_floor(up=1, down=1)
        site.add("H" * site.floor, site.graded(4, 2))
    site.gap(2)
    site.rest()


def _pipes(site: _Site) -> None:
    for index in range(site.between(1, 2)):
        if index:
            site.put(site.ground(site.between(5, 7)) + 3, site.floor, site.enemy())
        body = site.between(1, 3 if site.difficulty > 0.3 and site.floor < 4 else 2)
        site.ground(1, "[" * body + "<" + "P" * site.chance(0.25, 1))
        site.ground(1, "]" * body + ">")
    site.rest()


def _stairs(site: _Site) -> None:
    height = site.between(2, 4 if site.theme == "overworld" else 3)
    for step in [*range(1, height + 1), height]:
        site.ground(1, "H" * step)
    site.gap(site.graded(1, 3))
    for step in [height, *range(height, 0, -1)]:
        site.ground(1, "H" * step)
    site.rest()


def _ledge(site: _Site) -> None:
    site.shift_floor(up=3, down=3)
    site.put(site.ground(7) + 4, site.floor, "E-" * site.chance(0.3, 0.9) + site.enemy())


def _cannon(site: _Site) -> None:
    if not site.chance(-0.1, 1.6):
        return _patrol(site)
    site.ground(4)
    site.ground(1, "b" * site.between(0, 1) + "B")
    return site.rest()


def _passage(site: _Site) -> None:
    """A low roof, under which a jump is cut short."""
    width, wall = site.between(5, 8), "X" if site.theme == "castle" else "S"
    site.ground(1)
    first = site.ground(width, "-" * site.graded(4, 3) + wall * _ROWS)
    site.put(first + 1, site.floor + 1, "ooo")
    site.put(first + width - 1, site.floor, "N" if site.chance(0.1, 0.5) else "E")
    if site.chance(0.3, 0.9):
        site.put(first + width - 3, site.floor, "E")
    site.rest()


def _crossing(site: _Site) -> None:
    """A wide gap, with a platform that goes across or up and down."""
    if site.chance(0.6, 0.6):
        site.put(site.gap(10) + 2, site.floor - 1, "_")
    else:
        site.put(site.gap(site.graded(7, 9)) + 3, max(site.floor - 3, 1), "^")
    site.ground(site.graded(6, 4))


def _fire_bar(site: _Site) -> None:
    """A bar that turns in the floor, on a post or overhead."""
    hub = site.ground(site.graded(9, 7)) + 3
    site.put(hub, site.floor + site.random.choice((-1, 0, 3)), site.random.choice("*+"))


def _treetop(site: _Site) -> None:
    width = site.graded(2, 4)
    site.gap(width)
    site.shift_floor(up=2 if width < 4 else 0, down=3)
    if site.chance(0.65, 0.75):
        size = site.between(6, 9)
        last = site.ground(size) + size - 1
        site.put(last, site.floor, site.enemy())
        if size > 6 and site.chance(0.4, 1):
            site.put(last - 2, site.floor, "N")
    else:
        size = site.graded(6, 3)
        site.put(site.ground(size) + 1, site.floor + 2, "o" * (size - 2))


def _finish(site: _Site) -> None:
    """The last stairs, eight high under an open sky, and the flag."""
    site.floor = _LOWEST
    site.theme = site.theme.replace("treetop", "overworld")
    height = 4 if site.theme in _CEILINGS else 8
    site.ground(10 - height)
    for step in [*range(1, height + 1), height]:
        site.ground(1, "H" * step)
    site.put(site.ground(_ENDING - 11) + 5, site.floor, "F")


_DECKS: dict[str, list[_Feature]] = {
    "overworld": [
        *[_patrol, _blocks, _pit, _pipes] * 2,
        *[_patrol, _stairs, _ledge, _cannon, _pillars],
    ],
    "underground": [
        *[_patrol, _passage, _pit, _pipes] * 2,
        *[_blocks, _ledge, _stairs, _pillars, _crossing],
    ],
    "treetop": [*[_treetop] * 8, _crossing, _blocks],
    "castle": [
        *[_fire_bar] * 3,
        *[_pit, _patrol] * 2,
        _ledge,
        _passage,
        _pillars,
        _crossing,
        _cannon,
    ],
}
