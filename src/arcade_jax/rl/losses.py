"""Losses, one value a sample."""

import chex
import jax
import jax.numpy as jnp
from jax import Array


def clipped_surrogate(ratios: Array, advantages: Array, clip: float) -> Array:
    """PPO's policy loss, `-min(r A, clip(r, 1 - ε, 1 + ε) A)` (Schulman et al., 2017).

    Args:
        ratios: `[B]`, each action's probability now over its probability when it was taken.
        advantages: `[B]`.
        clip: ε.
    """
    chex.assert_equal_shape([ratios, advantages])
    return -jnp.minimum(ratios * advantages, jnp.clip(ratios, 1 - clip, 1 + clip) * advantages)


def value_of(values: Array, action: Array) -> Array:
    """Picks from `[B, A]` by `[B]`. A product's gradient is quicker than a gather's."""
    return jnp.sum(values * jax.nn.one_hot(action, values.shape[1], dtype=values.dtype), axis=1)
