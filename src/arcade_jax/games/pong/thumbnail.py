"""A 40 × 40 grey frame of the court alone: the ball and paddles on black.

The court is 160 × 160, so each pixel stands for a square of 4 × 4, and shows how much of it is
covered. A rectangle's coverage is the product of a profile down the rows and one across.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.arrays import once
from arcade_jax.envs.env import Spec
from arcade_jax.games.pong import picture
from arcade_jax.games.pong.rules import Console

SIZE = 40
SPEC = Spec((SIZE, SIZE, 1), np.uint8, 0, 255)

_SHRINK = picture.WIDTH // SIZE
_EDGES = _SHRINK * np.arange(SIZE, dtype=np.int32)
_BALL_GREY, _PADDLE_GREY = 256, 128  # of a pixel that is wholly covered


def thumbnail(console: Console) -> Array:
    """Returns uint8 `[40, 40, 1]`."""
    scene = picture.scene(console)
    # The ball is widened to one pixel's square, so that its greys tell exactly where it is. It is
    # also kept inside the court, where the console would let it sink into a wall.
    furthest = picture.WIDTH - _SHRINK
    left = jnp.clip(scene.ball_left - 1, 0, furthest)
    top = jnp.clip(scene.ball_top - picture.FIELD_TOP, 0, furthest)
    grey = jnp.where(console.serve_in == 0, _BALL_GREY // _SHRINK**2, 0)
    image = once(grey * _covered(top, top + _SHRINK))[:, None] * once(
        _covered(left, left + _SHRINK)
    )

    tops, bottoms = (rows - picture.FIELD_TOP for rows in scene.paddle_rows)
    for side, column in enumerate(picture.PADDLE_LEFTS):
        down = once(_PADDLE_GREY // _SHRINK * _covered(tops[side], bottoms[side]))
        image += jnp.where(column == _EDGES, down[:, None], 0)  # A paddle fills its column.
    return jnp.minimum(image, 255).astype(jnp.uint8)[..., None]


def _covered(start: Array, stop: Array) -> Array:
    """How many of each pixel's 4 rows or columns lie in a range, int32 `[40]`."""
    return jnp.clip(once(stop) - _EDGES, 0, _SHRINK) - jnp.clip(once(start) - _EDGES, 0, _SHRINK)
