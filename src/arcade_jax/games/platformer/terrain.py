"""The tiles near the screen, as a ring of 32 columns with one word each.

Bit `row` of a word says that the tile is solid, and bit `16 + row` that it is loose: a coin if it
is not solid, else a brick or an unused block. The camera never goes back, so a column that has
left the screen is overwritten, and the state need not remember the rest of the level.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.arrays import once
from arcade_jax.games.platformer.batching import positions
from arcade_jax.games.platformer.kinds import GROUND, LOOSE_TILES, ROWS, TILE_BITS

RING = 32
AHEAD = 27  # The newest column is this far right of the camera's.
ALL_ROWS = (1 << ROWS) - 1


def encode(tiles: np.ndarray) -> np.ndarray:
    """Turns tiles `[..., 16]` into words, int32 `[...]`."""
    bits = np.concatenate([tiles >= GROUND, np.isin(tiles, LOOSE_TILES)], axis=-1)
    return np.packbits(bits, axis=-1, bitorder="little").view("<i4")[..., 0]


def columns_at(terrain: Array, x: Array) -> Array:
    """The words of the columns that hold `x`, which has a leading axis."""
    index = (x >> TILE_BITS) & (RING - 1)
    return once(jnp.take_along_axis(terrain, index, axis=0, mode="promise_in_bounds"))


def with_column(terrain: Array, x: Array, word: Array) -> Array:
    """Replaces the column that holds `x`."""
    return jnp.where(positions(RING, x) == (x >> TILE_BITS) & (RING - 1), word, terrain)


def row_at(y: Array) -> Array:
    """The row that holds `y`. The first and the last go on for ever."""
    return jnp.clip(y >> TILE_BITS, 0, ROWS - 1)


def rows_between(top: Array, bottom: Array) -> Array:
    """A bit for each row from `top` down to just above `bottom`."""
    return (2 << row_at(bottom - 1)) - (1 << row_at(top))


def solid(word: Array, y: Array) -> Array:
    """Whether a column is solid at `y`."""
    return (word >> row_at(y)) & 1 == 1


def loose(word: Array) -> Array:
    """A bit for each loose tile of a column."""
    return (word >> ROWS) & ALL_ROWS
