"""Pong's scripted baseline."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.games.pong.rules import ACTION_NAMES

OPTIONS: dict[str, Any] = {"obs": "state"}

_STAY, _UP, _DOWN = map(ACTION_NAMES.index, ("NOOP", "RIGHT", "LEFT"))
_SCALES = np.array([80, 96, 4, 3, 96, 12, 24], np.float32)  # undo those of the first 7 features

# In pixels, with positions measured from the centre of the court.
_PADDLE_X, _TOP, _BOTTOM = 60, -83, 78
_OVERSHOOT = 6  # The paddle's edge returns a ball steeply, which the opponent often misses.
_TOLERANCE = 6


def act(key: Array, obs: Array) -> Array:
    """Moves to just beyond where the ball will arrive, so as to hit it with the paddle's edge."""
    x, y, velocity_x, velocity_y, paddle_y, _, still_to_move = obs[:7] * _SCALES
    distance = jnp.where(velocity_x > 0, jnp.maximum(_PADDLE_X - x, 0), 0)  # 0 if it is leaving
    frames = distance / jnp.maximum(velocity_x, 1)
    arrival = y + velocity_y * frames
    arrival = 2 * jnp.clip(arrival, _TOP, _BOTTOM) - arrival  # after a bounce, if there is one
    error = arrival + _OVERSHOOT * jnp.sign(velocity_y) - (paddle_y + still_to_move)
    return jnp.select([error < -_TOLERANCE, error > _TOLERANCE], [_UP, _DOWN], _STAY)
