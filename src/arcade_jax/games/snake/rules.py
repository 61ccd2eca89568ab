"""The rules of Snake, all in integers.

Positions count from 0, and y grows downwards. The snake is no list of cells: each cell of the board
counts down the steps until the snake leaves it, so a move is one pass over a few bytes.
"""

import math

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array
from jax.typing import ArrayLike

from arcade_jax.envs.arrays import look_up, once
from arcade_jax.envs.params import Params, setting
from arcade_jax.games.snake import bitboard

HEADINGS = LEFT, RIGHT, UP, DOWN = range(4)
STARTING_LENGTH = 3

# The new heading, by the old one and by going straight, turning left or turning right.
_TURNS = np.array(
    [[LEFT, DOWN, UP], [RIGHT, UP, DOWN], [UP, LEFT, RIGHT], [DOWN, RIGHT, LEFT]], np.int32
)


class SnakeParams(Params):
    """What can change without compiling again. The rewards are Smart_Snake's."""

    food_reward: float = setting(100.0)
    death_reward: float = setting(-100.0)
    step_reward: float = setting(-0.1)  # for a move that neither eats nor dies
    patience: int = setting(4, low=1, high=1000)  # steps without food, for each cell of the board


class State(struct.PyTreeNode):
    """A game in progress."""

    # uint8 or uint16 [size²], row by row: the steps until each cell is left, if no food is eaten.
    # That is 0 where it is free, 1 at the tail and `length` at a head that has not crashed.
    body: Array
    free: bitboard.Bitboard  # the cells where `body` is 0
    x: Array  # int32 []; of the head, which a crash can put in the wall
    y: Array  # int32 []
    heading: Array  # int32 []; of the last move
    length: Array  # int32 []
    tail: Array  # int32 []; a cell
    food: Array  # int32 []; a cell, which on a full board is the head's
    crashed: Array  # bool []
    steps: Array  # int32 []
    fed_at: Array  # int32 []; `steps` at the last meal

    @property
    def size(self) -> int:
        return math.isqrt(self.body.shape[-1])

    @property
    def head(self) -> Array:
        """The head's cell, or `size²` after a crash."""
        return jnp.where(self.crashed, self.size**2, self.y * self.size + self.x)

    @property
    def won(self) -> Array:
        return self.length == self.size**2

    @property
    def shown_food(self) -> Array:
        """The food's cell, or `size²` on a full board."""
        return jnp.where(self.won, self.size**2, self.food)

    def order(self, body: Array) -> Array:
        """Values of `body` as shares of the snake's length, in 255ths rounded up: uint8."""
        # One division, not one a cell. Twenty bits make it exact for any length up to 1,024.
        share = once((255 << 20) // self.length)
        return ((body * share + (2**20 - 1)) >> 20).astype(jnp.uint8)

    def place(self, cell: Array) -> tuple[Array, Array]:
        """The x and y of a cell."""
        # cell // size, without a division: XLA ends a fused kernel at each one.
        y = (cell.astype(jnp.int32) * (2**16 // self.size + 1)) >> 16
        return cell - y * self.size, y

    def on_board(self, x: Array, y: Array) -> Array:
        """Whether these places are inside the walls."""
        return (x >= 0) & (x < self.size) & (y >= 0) & (y < self.size)

    def body_at(self, x: Array, y: Array) -> Array:
        """`body` at these places, and 0 outside the board."""
        inside = jnp.take(self.body, y * self.size + x, mode="clip")
        return jnp.where(self.on_board(x, y), inside, 0)

    def is_cell(self, cell: ArrayLike) -> Array:
        """Marks one cell, bool `[size²]`. None has the number `size²`."""
        dtype = self.body.dtype
        return jnp.asarray(cell).astype(dtype) == np.arange(self.size**2, dtype=dtype)


def direction(heading: ArrayLike) -> tuple[Array, Array]:
    """The change in x and in y that a move makes."""
    sign = 2 * (jnp.asarray(heading) & 1) - 1
    upright = jnp.greater_equal(heading, UP)
    return jnp.where(upright, 0, sign), jnp.where(upright, sign, 0)


def turn(heading: Array, action: Array) -> Array:
    """The heading after going straight (0), turning left (1) or turning right (2)."""
    return look_up(_TURNS, heading, action)


def reset(size: int, bits: Array) -> State:
    """A snake lying anywhere along a row and facing right, and food on any other cell.

    Args:
        size: The side of the board.
        bits: 32 random bits.
    """
    bits, y = _draw(bits, size)
    bits, tail_x = _draw(bits, size - STARTING_LENGTH + 1)
    _, food = _draw(bits, size**2 - STARTING_LENGTH)
    tail = once(y * size + tail_x)
    dtype = np.min_scalar_type(size**2)
    from_tail = np.arange(1, size**2 + 1, dtype=dtype) - tail.astype(dtype)  # It wraps.
    free = bitboard.full(size**2)
    for offset in range(STARTING_LENGTH):
        free = bitboard.toggle(free, tail + offset)
    return State(
        body=jnp.where(from_tail <= STARTING_LENGTH, from_tail, 0),
        free=free,
        x=tail_x + STARTING_LENGTH - 1,
        y=y,
        heading=jnp.int32(RIGHT),
        length=jnp.int32(STARTING_LENGTH),
        tail=tail,
        food=jnp.where(food < tail, food, food + STARTING_LENGTH),
        crashed=jnp.bool(False),
        steps=jnp.int32(0),
        fed_at=jnp.int32(0),
    )


def step(state: State, heading: Array, bits: Array, params: SnakeParams) -> tuple[State, Array]:
    """Moves one cell, and returns the new state and the reward."""
    state = _move_head(state, heading)
    ate = once(state.head == state.food)
    state = _move_body(state, ate)
    state = _replace_food(state, ate, bits)
    reward = jnp.where(ate, params.food_reward, params.step_reward)
    return state, jnp.where(state.crashed, params.death_reward, reward)


def _draw(bits: Array, count: int) -> tuple[Array, Array]:
    """Returns the bits that are left, and a number below `count`."""
    bits, number = jnp.divmod(bits, np.uint32(count))
    return bits, number.astype(jnp.int32)


def _move_head(state: State, heading: Array) -> State:
    """The cell that the tail is leaving is safe. The neck is not, so reversing is fatal."""
    across, down = direction(heading)
    x, y = state.x + across, state.y + down
    crashed = once(~state.on_board(x, y) | (state.body_at(x, y) > 1))
    return state.replace(x=x, y=y, heading=heading, crashed=crashed, steps=state.steps + 1)


def _move_body(state: State, ate: Array) -> State:
    """Counts every cell down, unless the snake grows, and lays the head on its new cell."""
    dtype, length = state.body.dtype, state.length + ate
    body = state.body - jnp.minimum(state.body, (~ate).astype(dtype))
    body = jnp.where(state.is_cell(once(state.head)), length.astype(dtype), body)
    free = bitboard.toggle(state.free, state.tail, ~ate)
    free = bitboard.toggle(free, state.head, ~state.crashed)
    tail = jnp.where(ate, state.tail, _before_tail(state))
    return state.replace(body=body, free=free, length=length, tail=tail)


def _before_tail(state: State) -> Array:
    """The cell that is next to the tail along the body."""
    # Only one cell holds 2, so looking round the end of a row does no harm.
    cells = [
        jnp.clip(state.tail + offset, 0, state.size**2 - 1)
        for offset in (-1, 1, -state.size, state.size)
    ]
    found = cells[0]
    for cell in cells[1:]:
        found = jnp.where(jnp.take(state.body, cell, mode="clip") == 2, cell, found)
    return found


def _replace_food(state: State, ate: Array, bits: Array) -> State:
    """Puts food that was eaten on any free cell, each as likely as the others."""
    choices = jnp.maximum(state.size**2 - state.length, 1).astype(jnp.uint32)
    food = bitboard.nth(state.free, bits % choices)
    return state.replace(
        food=jnp.where(ate & ~state.won, food, state.food),
        fed_at=jnp.where(ate, state.steps, state.fed_at),
    )
