"""The action mask of `masked=True`."""

import numpy as np
from jax import Array

from arcade_jax.games.pacman import maze
from arcade_jax.games.pacman.state import State

_BITS = 1 << np.arange(4, dtype=np.int32)


def action_mask(state: State) -> Array:
    """Returns bool `[4]`: the moves that meet no wall or door, and are not the way back.

    The maze has no dead end, so at least one is left.
    """
    way_back = 1 << (state.heading ^ 1)
    return maze.exits(state.tile) & ~way_back & _BITS != 0
