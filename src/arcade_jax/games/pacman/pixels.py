"""The `pixels` observation: the board in colour, at 3 pixels a tile."""

import numpy as np
from jax import Array

from arcade_jax.envs.env import Spec
from arcade_jax.games.pacman import drawing
from arcade_jax.games.pacman.state import State

SPEC = Spec((99, 84, 3), np.uint8, 0, 255)


def observe(state: State) -> Array:
    """Returns the image."""
    return drawing.draw_board(drawing.scene(state), scale=3)
