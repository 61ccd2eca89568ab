"""Epochs of gradient steps over a batch."""

from collections.abc import Callable

import chex
import jax
import jax.numpy as jnp
from jax import Array

from arcade_jax.envs.env import Tree
from arcade_jax.rl.metrics import Metrics, combine


def deal(key: Array, size: int, hands: int) -> Array:
    """Deals the indices below `size` into equal random sets, `[hands, size // hands]`.

    Each run of `hands` indices is dealt starting from a random hand. So an index is equally likely
    to land anywhere, as in a shuffle, but nothing is sorted and each set reads memory in order.
    """
    chex.assert_is_divisible(size, hands)
    starts = jax.random.randint(key, (size // hands,), 0, hands)
    return jnp.arange(0, size, hands) + (starts + jnp.arange(hands)[:, None]) % hands


def take(batch: Tree, indices: Array) -> Tree:
    """Picks samples from a `[T, B, ...]` batch by flat index."""
    return jax.tree.map(
        lambda leaf: jnp.take(leaf.reshape(-1, *leaf.shape[2:]), indices, axis=0, mode="clip"),
        batch,
    )


def run_epochs(
    key: Array,
    learn: Callable[[Tree, Tree], tuple[Tree, Metrics]],
    state: Tree,
    batch: Tree,
    *,
    epochs: int,
    minibatches: int,
    whole_envs: bool = False,
) -> tuple[Tree, Metrics]:
    """Calls `learn(state, minibatch)` on each part of a `[T, B, ...]` batch, `epochs` times.

    A minibatch is flat. With `whole_envs` it holds all the steps of some envs, time-major.
    """
    chex.assert_equal_shape_prefix(jax.tree.leaves(batch), 2)
    steps, envs = jax.tree.leaves(batch)[0].shape[:2]

    def epoch(key: Array) -> Array:
        if not whole_envs:
            return deal(key, steps * envs, minibatches)
        return deal(key, envs, minibatches)[:, None] + envs * jnp.arange(steps)[:, None]

    indices = jax.vmap(epoch)(jax.random.split(key, epochs))
    state, metrics = jax.lax.scan(
        lambda state, chosen: learn(state, take(batch, chosen)),
        state,
        indices.reshape(epochs * minibatches, -1),
    )
    return state, combine(metrics)
