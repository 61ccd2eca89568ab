"""The `egocentric` observation: the board as the head sees it, always facing up."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.arrays import look_up, once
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
    """Reads each cell of the window once, from a board with walls so thick that none is outside."""
    margin = view // 2 + 1
    width, wall = state.size + 2 * margin, np.iinfo(state.body.dtype).max
    walled = jnp.pad(state.body.reshape(state.size, -1), margin, constant_values=wall)

    def walled_cell(x: Array, y: Array) -> Array:
        return once(((y + margin) * width + x + margin).astype(jnp.int16))

    cells = walled_cell(state.x, state.y) + look_up(_offsets(view, width), state.heading)
    seen = once(jnp.take(walled.reshape(-1), cells, mode="clip"))
    planes = [
        jnp.minimum(seen, _SOON) * (255 // _SOON),
        jnp.where(seen == wall, 0, state.order(seen)),
        ((cells == walled_cell(*state.place(state.food))) & ~state.won) * np.uint8(255),
    ]
    return jnp.stack(planes, axis=-1, dtype=jnp.uint8).reshape(view, view, -1)


def _offsets(view: int, width: int) -> np.ndarray:
    """From the head to each cell of the window, by heading: int16 `[4, view²]`."""
    steps = np.arange(view, dtype=np.int16) - view // 2
    facing_up = np.add.outer(steps * width, steps)
    quarter_turns = {rules.UP: 0, rules.RIGHT: 1, rules.DOWN: 2, rules.LEFT: 3}
    return np.stack([np.rot90(facing_up, quarter_turns[way]).ravel() for way in rules.HEADINGS])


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
