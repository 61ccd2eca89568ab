"""Sorts the lines of a level's text into settings, rows of tiles and comments."""

import itertools
import re
from typing import NamedTuple

from arcade_jax.errors import InputError
from arcade_jax.games.platformer import legend

SETTING = re.compile(r"\s*(\w+)\s*:\s*(.*)")

_LAST_COMMENT = re.compile(r"\s#+\s*[^#\s][^#]*$")
_SPACED_COMMENT = re.compile(r"#(\s|$)")


class Line(NamedTuple):
    """A line, cut at its first `#`."""

    number: int
    body: str
    comment: str  # with its `#`

    @property
    def is_row(self) -> bool:
        return bool(self.body.strip()) and not SETTING.match(self.body)


def cut(text: str) -> list[Line]:
    """Every line of a text."""
    parts = (line.partition("#") for line in re.split("\r\n|\r|\n", text.removeprefix("\ufeff")))
    return [Line(number, body, mark + rest) for number, (body, mark, rest) in enumerate(parts, 1)]


def split(text: str, source: str) -> tuple[dict[int, re.Match[str]], dict[int, str]]:
    """The settings and the rows, each by line number.

    Raises:
        InputError: If a comment or a blank line may have been meant as tiles.
    """
    lines = cut(text)
    rows = {line.number: line.body.rstrip() for line in lines if line.is_row}
    width = len(next(iter(rows.values()), ""))
    edge = [Line(0, "", "")]
    for above, line, below in zip(edge + lines[:-1], lines, lines[1:] + edge, strict=True):
        if line.comment and _hides_tiles(above, line, below, width):
            problem = (
                "'#' is not a tile; draw ground as 'X', or begin a comment with '# ' and a word"
            )
            raise error(source, line.number, len(line.body) + 1, problem)
    if not rows:
        raise error(source, 1, 1, "there are no rows of tiles")
    _refuse_blank_rows(lines, list(rows), width, source)
    matches = {line.number: SETTING.match(line.body.rstrip()) for line in lines if line.body}
    return {number: match for number, match in matches.items() if match}, rows


def is_drawing(text: str) -> bool:
    """Whether text looks like tiles, with `#` or other strays among them, and not like words."""
    if all(character in legend.KNOWN or character in "# \t" for character in text):
        return True
    return len(text.split()) == 1 and 2 * sum(map(text.count, "#-.X")) > len(text)


def error(source: str, line: int, column: int, problem: str) -> InputError:
    """A fault at a place in a level's text."""
    return InputError(f"{source}, line {line}, column {column}: {problem}")


def _hides_tiles(above: Line, line: Line, below: Line, width: int) -> bool:
    """Whether what follows a line's `#` is part of the map, since many games draw ground so."""
    drawing = line.comment.rstrip()
    if not is_drawing(drawing):
        drawing = _LAST_COMMENT.sub("", drawing).rstrip()
    if SETTING.match(line.body) or not is_drawing(drawing):
        return False
    if len(line.body + drawing) == width:
        return True
    if line.is_row:
        return not line.body[-1].isspace()
    if _SPACED_COMMENT.match(drawing):
        return False
    # A row of the wrong length touches the map. So may the rule under a title.
    under_title = not above.body.strip() and not is_drawing(above.comment)
    return not width or above.is_row or (below.is_row and not under_title)


def _refuse_blank_rows(lines: list[Line], rows: list[int], width: int, source: str) -> None:
    """A blank line between rows may stand for sky, unless the whole map is spaced out alike."""
    gaps = [lines[upper : lower - 1] for upper, lower in itertools.pairwise(rows)]
    gaps = [gap for gap in gaps if not any(line.comment or line.body.strip() for line in gap)]
    spacing = min(map(len, gaps), default=0)
    for gap in gaps:
        for line in gap:
            if len(gap) > spacing or len(line.body) >= width:
                problem = "a blank line lies between rows; draw sky as '-', or remove the line"
                raise error(source, line.number, 1, problem)
