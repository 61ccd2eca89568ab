"""Random actions, each from one uniform number in [0, 1), its `luck`."""

import jax
import jax.numpy as jnp
from jax import Array


def at_random(luck: Array, actions: Array, share: Array, num_actions: int) -> Array:
    """Replaces each action, with probability `share`, by one drawn uniformly."""
    # Given that it is below `share`, the one draw is still uniform, so it also picks the action.
    drawn = jnp.minimum(luck / share * num_actions, num_actions - 1).astype(actions.dtype)
    return jnp.where(luck < share, drawn, actions)


def by_probability(luck: Array, logits: Array) -> Array:
    """Samples from the softmax of `[B, A]` logits, by inverting its distribution function."""
    below = jnp.cumsum(jax.nn.softmax(logits), axis=1)
    return jnp.sum(below[:, :-1] <= luck[:, None] * below[:, -1:], axis=1, dtype=jnp.int32)
