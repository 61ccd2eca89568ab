"""Random actions, each made from one uniform sample in [0, 1)."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from arcade_jax.envs.env import ActionMask
from arcade_jax.nets.actor_critic import FORBIDDEN


def sample_action(uniform: Array, logits: Array) -> Array:
    """Samples int32 `[B]` from the softmax of `[B, A]` logits, by inverting its distribution."""
    below = jnp.cumsum(jax.nn.softmax(logits), axis=1)
    return jnp.sum(below[:, :-1] <= uniform[:, None] * below[:, -1:], axis=1, dtype=jnp.int32)


def epsilon_greedy(
    uniform: Array, values: Array, epsilon: ArrayLike, action_mask: ActionMask = None
) -> Array:
    """The best action by `[B, A]` values, or with probability ε any allowed one; int32 `[B]`."""
    greedy = values.argmax(axis=1).astype(jnp.int32)
    if action_mask is None:
        return replace_at_random(uniform, greedy, epsilon, values.shape[1])
    explores = uniform < epsilon
    again = jnp.where(explores, uniform / jnp.maximum(epsilon, 1e-9), 0).clip(max=1 - 2**-24)
    return jnp.where(explores, sample_action(again, FORBIDDEN * ~action_mask), greedy)


def replace_at_random(uniform: Array, actions: Array, share: ArrayLike, num_actions: int) -> Array:
    """Replaces each action, with probability `share`, by one drawn uniformly."""
    # Given that it is below `share`, the one draw is still uniform, so it also picks the action.
    drawn = jnp.minimum(uniform / share * num_actions, num_actions - 1).astype(actions.dtype)
    return jnp.where(uniform < share, drawn, actions)
