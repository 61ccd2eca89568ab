"""Random actions."""

import jax
import jax.numpy as jnp
from jax import Array


def at_random(key: Array, actions: Array, share: Array, num_actions: int) -> Array:
    """Replaces each action, with probability `share`, by one drawn uniformly."""
    luck = jax.random.uniform(key, actions.shape)
    # Given that it is below `share`, the one draw is still uniform, so it also picks the action.
    drawn = jnp.minimum(luck / share * num_actions, num_actions - 1).astype(actions.dtype)
    return jnp.where(luck < share, drawn, actions)
