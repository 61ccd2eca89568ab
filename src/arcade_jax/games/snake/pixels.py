"""The `pixels` observation: the board and its wall in colour, at 7 pixels a cell."""

import numpy as np
from jax import Array

from arcade_jax.envs.env import Spec
from arcade_jax.games.snake import drawing
from arcade_jax.games.snake.rules import State

_SCALE = 7  # 84 × 84 for the default board


def spec(size: int) -> Spec:
    """The spec on a board of this side."""
    side = (size + 2) * _SCALE
    return Spec((side, side, 3), np.uint8, 0, 255)


def observe(state: State) -> Array:
    """Returns the image."""
    return drawing.draw_board(drawing.scene(state), _SCALE)
