"""A set of cells as one bit each, from which a cell can be picked by rank in a few operations.

The words are separate arrays, because under `vmap` a CPU vectorises `[B]` but not `[B, 4]`.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import population_count
from jax.typing import ArrayLike

type Bitboard = tuple[Array, ...]
"""Arrays of uint32 `[]`. Cell `c` is bit `c % 32` of word `c // 32`."""

_WIDTH = 32


def full(cells: int) -> Bitboard:
    """The set of all cells below `cells`."""
    return tuple(
        jnp.uint32(2 ** min(cells - first, _WIDTH) - 1) for first in range(0, cells, _WIDTH)
    )


def toggle(board: Bitboard, cell: Array, condition: ArrayLike = True) -> Bitboard:
    """Adds a cell that is absent, or removes one that is present, if `condition` holds."""
    bit = jnp.asarray(condition, jnp.uint32) << (cell & _WIDTH - 1).astype(jnp.uint32)
    return tuple(jnp.where(cell >> 5 == i, word ^ bit, word) for i, word in enumerate(board))


def nth(board: Bitboard, rank: Array) -> Array:
    """The cell of the set that has `rank` (uint32) others before it."""
    word, cell, left = board[0], jnp.int32(0), rank
    before = population_count(word)
    for index, later in enumerate(board[1:], 1):
        reached = before <= rank
        word = jnp.where(reached, later, word)
        cell = jnp.where(reached, index * _WIDTH, cell)
        left = jnp.where(reached, rank - before, left)
        before += population_count(later)
    bit = jnp.uint32(0)
    for half in np.array([16, 8, 4, 2, 1], np.uint32):
        below = population_count(word & ((1 << bit + half) - 1))
        bit += half * (below <= left)
    return cell + bit.astype(jnp.int32)
