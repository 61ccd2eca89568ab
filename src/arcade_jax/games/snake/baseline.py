"""Snake's scripted baseline."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.games.snake.grid import BODY, FOOD, HEAD, TAIL
from arcade_jax.games.snake.rules import DOWN, HEADINGS, LEFT, RIGHT, UP, direction

OPTIONS: dict[str, Any] = {"obs": "grid", "actions": "absolute"}


def act(key: Array, obs: Array) -> Array:
    """Follows a fixed cycle round the board, and takes any safe move where that is blocked.

    It is blocked only in the first steps, while the snake may be facing against the cycle.
    """
    planes, size = obs > 0, len(obs)  # [size, size, 5]
    y, x = jnp.divmod(jnp.argmax(planes[..., HEAD]), size)
    # The corner that an odd board's cycle leaves out can stand in for the cell diagonal to it.
    detour = planes[-1, 0, FOOD] & (y == size - 1) & (x == 1)
    heading = jnp.where(detour, LEFT, jnp.asarray(_cycle(size))[y, x])

    headings = np.array(HEADINGS)
    across, down = direction(headings)
    free = jnp.pad(~planes[..., BODY] | planes[..., TAIL], 1)  # [size + 2, size + 2]
    safe = free[1 + y + down, 1 + x + across]  # [4]
    return jnp.argmax(2 * safe + (headings == heading)).astype(jnp.int32)


def _cycle(size: int) -> np.ndarray:
    """`[y, x]`: the heading that winds down the rows, and returns up the first column.

    No cycle covers an odd board. There it weaves through the last two rows together, and leaves out
    the bottom left corner.
    """
    cycle = np.full((size, size), LEFT)
    cycle[::2] = RIGHT
    cycle[::2, -1] = DOWN
    cycle[1:-1:2, 1] = DOWN
    cycle[1:, 0] = UP
    if size % 2:
        cycle[-2, 1:] = np.resize([LEFT, DOWN], size - 1)
        cycle[-1, 1:] = np.resize([UP, LEFT], size - 1)
    return cycle
