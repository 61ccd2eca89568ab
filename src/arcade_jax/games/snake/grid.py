"""The `grid` observation: five planes fixed to the board, those of Jumanji's Snake as bytes."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.arrays import once
from arcade_jax.envs.env import Spec
from arcade_jax.games.snake.rules import State

PLANES = BODY, HEAD, TAIL, FOOD, ORDER = range(5)


def spec(size: int) -> Spec:
    """The spec on a board of this side."""
    return Spec((size, size, len(PLANES)), np.uint8, 0, 255)


def observe(state: State) -> Array:
    """Returns uint8 `[size, size, 5]`."""
    marks = [
        state.body > 0,
        state.is_cell(once(state.head)),
        state.body == 1,
        state.is_cell(once(state.shown_food)),
    ]
    # A CPU interleaves bytes slowly, so the four marks of a cell are put together as one word.
    word = sum(mark * np.uint32(255 << 8 * plane) for plane, mark in enumerate(marks))
    marked = jax.lax.bitcast_convert_type(once(word), jnp.uint8)
    planes = jnp.concatenate([marked, state.order(state.body)[:, None]], axis=1)
    return planes.reshape(spec(state.size).shape)
