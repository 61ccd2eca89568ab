"""The `egocentric` observation: the board as the head sees it, always facing up."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.arrays import once
from arcade_jax.envs.env import Spec
from arcade_jax.games.snake import rules
from arcade_jax.games.snake.rules import State

PLANES = BLOCKED, ORDER, FOOD = range(3)
SCALARS = 15
_SOON = 5  # `BLOCKED` counts the steps until a cell is left up to this, which divides 255.


def spec(view: int) -> dict[str, Spec]:
    """The spec with a window of this side."""
    return {
        "planes": Spec((view, view, len(PLANES)), np.uint8, 0, 255),
        "scalars": Spec((SCALARS,), np.float32, -1, 1),
    }


def observe(state: State, view: int) -> dict[str, Array]:
    """Returns `planes` and `scalars`."""
    return {"planes": _planes(state, view), "scalars": _scalars(state)}


def _planes(state: State, view: int) -> Array:
    """Cuts the window from one board that holds walls and food as times that no body has."""
    wall = np.iinfo(state.body.dtype).max
    food = wall - 1
    board = jnp.where(state.is_cell(once(state.shown_food)), food, state.body)
    board = jnp.pad(board.reshape(state.size, -1), view // 2 + 1, constant_values=wall)
    window = once(jax.lax.dynamic_slice(board, (state.y + 1, state.x + 1), (view, view)))
    seen = once(_facing_up(window, state.heading)).reshape(-1)
    planes = [
        jnp.where(seen == food, 0, jnp.minimum(seen, _SOON) * (255 // _SOON)),
        jnp.where(seen >= food, 0, state.order(seen)),
        jnp.where(seen == food, 255, 0),
    ]
    return jnp.stack(planes, axis=-1, dtype=jnp.uint8).reshape(view, view, -1)


def _facing_up(window: Array, heading: Array) -> Array:
    """Turning it every way and choosing one is several times faster than a gather."""
    left, right, up, down = (jnp.rot90(window, quarters) for quarters in (3, 1, 0, 2))
    sideways = jnp.where(heading == rules.LEFT, left, right)
    return jnp.where(heading < rules.UP, sideways, jnp.where(heading == rules.UP, up, down))


def _scalars(state: State) -> Array:
    across, down = rules.direction(state.heading)
    last = state.size - 1

    def turned(x: Array, y: Array) -> tuple[Array, Array]:
        """How far ahead and how far to the right."""
        return x * across + y * down, y * across - x * down

    def offset(cell: Array) -> tuple[Array, Array]:
        x, y = state.place(cell)
        return turned(x - state.x, y - state.y)

    food, tail = offset(state.food), offset(state.tail)
    centred = turned(2 * state.x - last, 2 * state.y - last)  # in half cells
    values = [
        *(distance * (1 / last) for distance in (*food, *tail, *centred)),
        *(jnp.sign(distance) for distance in food),
        *(((distance + last) >> 1) & 1 for distance in centred),
        state.length * (1 / state.size**2),
        *(state.heading == heading for heading in rules.HEADINGS),
    ]
    return jnp.stack([jnp.clip(value, -1.0, 1.0) for value in values], dtype=jnp.float32)
