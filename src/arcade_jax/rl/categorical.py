"""The distribution over actions that `[..., A]` logits give. A logit may be minus infinity."""

import jax
import jax.numpy as jnp
from jax import Array


def log_probability(logits: Array, action: Array) -> Array:
    """Of each action, `[...]`."""
    taken = jax.nn.one_hot(action, logits.shape[-1], dtype=bool)
    return jnp.sum(jax.nn.log_softmax(logits), axis=-1, where=taken)


def entropy(logits: Array) -> Array:
    """In nats, `[...]`."""
    log_p = jax.nn.log_softmax(logits)
    return -jnp.sum(jnp.exp(log_p) * jnp.where(jnp.isneginf(log_p), 0, log_p), axis=-1)
