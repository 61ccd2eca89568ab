"""Pac-Man's scripted baseline."""

from typing import Any

import jax.numpy as jnp
from jax import Array

OPTIONS: dict[str, Any] = {"obs": "features"}

# Columns of `moves`.
_OPEN, _NEAREST_DOT, _FROM_GHOSTS = 0, 4, slice(12, 16)


def act(key: Array, obs: dict[str, Array], action_mask: Array | None = None) -> Array:
    """Takes the open move towards the nearest dot, unless a ghost is about to arrive there."""
    moves = obs["moves"]  # [4, 20]
    threat = moves[:, _FROM_GHOSTS].max(axis=1)  # [4]
    worth = 10 * moves[:, _OPEN] + moves[:, _NEAREST_DOT] - 3 * threat**8  # [4]
    if action_mask is not None:
        worth = jnp.where(action_mask, worth, -jnp.inf)
    return jnp.argmax(worth).astype(jnp.int32)
