"""The maze as look-up tables.

A position is a *tile*: an index into the cells that an actor can occupy, the floor first and then
the ghost house. The dots are a bit set of a few 32-bit words.
"""

import numpy as np
from jax import Array

from arcade_jax.envs.arrays import look_up

# `#` wall, `.` pellet, `o` power pellet, `_` bare floor, `=` door, `H` house. Mirrored below.
_LEFT_HALF = """
##############
#............#
#.####.#####.#
#o####.#####.#
#.####.#####.#
#.............
#.####.##.####
#.####.##.####
#......##....#
######.#####_#
######.#####_#
######.##_____
######.##_###=
######.##_#HHH
______.___#HHH
######.##_#HHH
######.##_####
######.##_____
######.##_####
######.##_####
#............#
#.####.#####.#
#.####.#####.#
#o..##......._
###.##.##.####
###.##.##.####
#......##....#
#.##########.#
#.##########.#
#.............
##############
"""
LAYOUT = np.array([list(half + half[::-1]) for half in _LEFT_HALF.split()])
HEIGHT, WIDTH = LAYOUT.shape

UP, DOWN, LEFT, RIGHT = range(4)  # `heading ^ 1` is the way back
ROW_STEP = np.array([-1, 1, 0, 0], np.int32)
COLUMN_STEP = np.array([0, 0, -1, 1], np.int32)

_floor = np.argwhere(np.isin(LAYOUT, list(".o_")))
_house = np.argwhere(np.isin(LAYOUT, list("=H")))
ROW, COLUMN = np.concatenate([_floor, _house]).astype(np.int32).T
NUM_FLOOR_TILES, NUM_TILES = len(_floor), len(ROW)
TILES = np.arange(NUM_TILES, dtype=np.int32)
TILE_AT = np.full(LAYOUT.shape, -1, np.int32)
TILE_AT[ROW, COLUMN] = TILES

PACMAN_START = TILE_AT[23, 13]
FRUIT = TILE_AT[17, 13]
DOOR = TILE_AT[12, 13]
DOORSTEP = TILE_AT[11, 13]
GHOST_STARTS = TILE_AT[[11, 14, 14, 14], [13, 13, 11, 15]]
GHOST_HOMES = TILE_AT[14, [13, 13, 11, 15]]
POWER_PELLETS = TILE_AT[LAYOUT == "o"]

_beside = TILE_AT[ROW[:, None] + ROW_STEP, (COLUMN[:, None] + COLUMN_STEP) % WIDTH]
NEIGHBOUR = np.where(_beside >= 0, _beside, TILES[:, None])
"""`[tile, direction]`: where a move leads if the door is open; a wall leads nowhere."""
OPEN = (_beside >= 0) & (_beside < NUM_FLOOR_TILES) & (TILES[:, None] < NUM_FLOOR_TILES)
"""`[tile, direction]`: whether Pac-Man or a roaming ghost may move that way."""
EXITS = (OPEN @ (1 << np.arange(4))).astype(np.int32)
"""`[tile]`: `OPEN` with one bit a direction."""


def _pack_dots() -> tuple[np.ndarray, np.ndarray]:
    """Gives each row a word and each dot a bit. No row is split, so a row unpacks with one mask."""
    has_dot = np.isin(LAYOUT, list(".o"))
    word_of_row = np.zeros(HEIGHT, np.int32)
    bit_of_cell = np.zeros(LAYOUT.shape, np.uint32)
    used = np.zeros(HEIGHT, int)
    for row in np.argsort(-has_dot.sum(axis=1), kind="stable"):
        count = has_dot[row].sum()
        word = word_of_row[row] = np.argmax(used + count <= 32)
        bit_of_cell[row, has_dot[row]] = 1 << (used[word] + np.arange(count))
        used[word] += count
    return word_of_row, bit_of_cell


WORD_OF_ROW, BIT_OF_CELL = _pack_dots()
DOT_MASK = np.zeros((NUM_TILES, WORD_OF_ROW.max() + 1), np.uint32)
"""`[tile, word]`: the set that holds only this tile's dot; empty where there is none."""
DOT_MASK[TILES, WORD_OF_ROW[ROW]] = BIT_OF_CELL[ROW, COLUMN]
ALL_DOTS = np.bitwise_or.reduce(DOT_MASK)
NUM_DOTS = int(np.count_nonzero(DOT_MASK))


# Each look-up is a kernel of its own, so what is known of a tile shares one word.
_FACTS = np.isin(TILES, POWER_PELLETS).astype(np.int32) << 14 | EXITS << 10 | ROW << 5 | COLUMN


def place(tile: Array) -> tuple[Array, Array]:
    """A tile's row and column."""
    facts = look_up(_FACTS, tile)
    return facts >> 5 & 31, facts & 31


def exits(tile: Array) -> Array:
    """A tile's `EXITS`."""
    return look_up(_FACTS, tile) >> 10 & 15


def is_power_pellet(tile: Array) -> Array:
    """Whether a tile's dot is a power pellet."""
    return look_up(_FACTS, tile) >> 14 == 1


def separation(tile: Array, other: Array) -> tuple[Array, Array]:
    """The rows and columns between two tiles, ignoring walls and the tunnel."""
    (row, column), (other_row, other_column) = place(tile), place(other)
    return abs(row - other_row), abs(column - other_column)


def has_dot(dots: Array, tile: int) -> Array:
    """Whether a tile that is known when tracing still has its dot."""
    word = WORD_OF_ROW[ROW[tile]]
    return dots[word] & DOT_MASK[tile, word] != 0
