"""Brings the `levels` that a run or policy of format 1 stores up to date.

Format 1 took all from a `#` on as a comment, skipped blank lines, let the last of a repeated
setting count, and chose the start and the flag by column alone.
"""

import numpy as np

from arcade_jax.errors import InputError
from arcade_jax.games.platformer import catalogue, legend, level, lines
from arcade_jax.games.platformer.kinds import AIR, COIN, GROUND, ROWS, START_COLUMN


def upgrade(entry: str) -> str:
    """An entry of `levels` that gives what `entry` gave in format 1: itself, if it still does."""
    if "\n" not in entry:
        return _without_repeats(entry) if entry.startswith("generated:") else entry
    name, _, text = entry.partition("\n")
    try:
        exact = _spelled_out(text)
        trained_on = level.parse(exact)
    except (ValueError, IndexError):  # It was no level in format 1 either.
        return entry
    try:
        same = _same(level.parse(text), trained_on)
    except InputError:
        same = False
    return catalogue.named(name, text if same else exact)


def _without_repeats(entry: str) -> str:
    return ":".join({part.partition("=")[0]: part for part in entry.split(":")}.values())


def _spelled_out(text: str) -> str:
    """The level with no comment or blank line, and with the places of its ends."""
    cut = lines.cut(text)
    theme = [line.body.strip() for line in cut if lines.SETTING.match(line.body)][-1:]
    rows = [line.body.rstrip() for line in cut if line.is_row]
    cells = np.array([list(row) for row in ["-" * len(rows[0])] * (ROWS - len(rows)) + rows]).T
    tiles = np.array([[legend.TILES.get(cell, AIR) for cell in column] for column in cells])
    footholds = np.argwhere(np.isin(tiles[:, :-1], (AIR, COIN)) & (tiles[:, 1:] >= GROUND)).tolist()
    starts, flags = (np.argwhere(cells == mark).tolist() for mark in (legend.START, legend.FLAG))
    start = min(starts or footholds, key=lambda at: (abs(at[0] - START_COLUMN), -at[1]))
    flag = max(flags or footholds)
    return "\n".join([*theme, f"placed: {' '.join(map(str, start + flag))}", *rows, ""])


def _same(one: level.Level, other: level.Level) -> bool:
    return all(map(np.array_equal, vars(one).values(), vars(other).values()))
