"""Epochs of gradient steps over a batch."""

import functools
import math
from collections.abc import Callable

import chex
import jax
import jax.numpy as jnp
from jax import Array

from arcade_jax.envs.env import Tree
from arcade_jax.rl import shards
from arcade_jax.rl.metrics import Metrics, combine


def minibatch_indices(key: Array, steps: int, envs: int, count: int) -> Array:
    """Splits the flat indices of a `[steps, envs]` batch into random minibatches, `[count, N]`.

    The batch is cut into tiles of `count` cells, as wide as they can be, and each tile gives one
    cell to each minibatch, in a random rotation. So a cell is equally likely to land anywhere, as
    in a shuffle, but nothing is sorted, memory is read in order, and no sample leaves its shard.
    """
    width = math.gcd(count, envs * shards.count())
    height = count // width
    chex.assert_is_divisible(steps, height)
    chex.assert_is_divisible(envs, width)
    draw = functools.partial(
        jax.random.randint, shape=(steps // height,), minval=0, maxval=count, dtype=jnp.int32
    )
    starts = jax.vmap(draw, out_axes=1)(shards.keys(key, envs // width))
    row, column = jnp.divmod((starts + jnp.arange(count)[:, None, None]) % count, width)
    corners = envs * jnp.arange(0, steps, height)[:, None] + jnp.arange(0, envs, width)
    return (corners + row * envs + column).reshape(count, -1)


def most_shards(envs: int, count: int) -> int:
    """Over how many shards `minibatch_indices` can work, or any divisor of that."""
    return envs // math.gcd(count, envs)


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
            return minibatch_indices(key, steps, envs, minibatches)
        return (
            minibatch_indices(key, 1, envs, minibatches)[:, None]
            + envs * jnp.arange(steps)[:, None]
        )

    indices = jax.vmap(epoch)(jax.random.split(key, epochs))
    state, metrics = jax.lax.scan(
        lambda state, chosen: learn(state, take(batch, chosen)),
        state,
        indices.reshape(epochs * minibatches, -1),
    )
    return state, combine(metrics)
