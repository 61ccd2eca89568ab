"""The `features` observation: Smart_Snake's 8 numbers, as its network gets them."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.env import Spec
from arcade_jax.games.snake.rules import State

SPEC = Spec((8,), np.float32, 0, 2)  # Floats, because a network would scale integers.


def observe(state: State) -> Array:
    """The wall beside the head, the way to the food, and the body above, below, left and right."""
    x, y, last = state.x, state.y, state.size - 1
    food_x, food_y = state.place(state.food)
    neighbours = ((x, y - 1), (x, y + 1), (x - 1, y), (x + 1, y))
    values = [
        _side(x == 0, x == last),
        _side(y == 0, y == last),
        _side(food_x < x, food_x > x),
        _side(food_y < y, food_y > y),
        *(state.body_at(*place) > 0 for place in neighbours),
    ]
    return jnp.stack(values, dtype=jnp.float32)


def _side(before: Array, after: Array) -> Array:
    """1 for left or above, 2 for right or below, and 0 for neither."""
    return before + 2 * after
