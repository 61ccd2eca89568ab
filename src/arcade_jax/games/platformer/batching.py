"""Makes `vmap` put the batch axis last.

A game has eight slots for moving things. Under a plain `vmap` their arrays are `[B, 8]`, which a
CPU works through one element at a time, while `[8, B]` is vectorised. So the rules are written for
arrays with any trailing axes, where `[B]` broadcasts against `[8, B]` just as `[]` does against
`[8]`, and are handed the whole batch at once.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from arcade_jax.envs.env import Tree
from arcade_jax.envs.jax_settings import in_32_bits

type Function = Callable[[Tree, Tree], Tree]


def batch_last(function: Function) -> Function:
    """Wraps `function(own, shared)`, which accepts a further last axis on every leaf of `own`."""
    wrapped = jax.custom_batching.custom_vmap(function)

    @wrapped.def_vmap
    @in_32_bits  # `vmap` of `jit` calls it after the game's own method has returned
    def whole_batch(size: int, batched: Tree, own: Tree, shared: Tree) -> tuple[Tree, Tree]:
        def fill(leaf: Array, is_batched: bool) -> Array:
            return leaf if is_batched else jnp.broadcast_to(leaf, (size, *leaf.shape))

        own = jax.tree.map(fill, own, batched[0])
        if any(jax.tree.leaves(batched[1])):
            result = jax.vmap(function)(own, jax.tree.map(fill, shared, batched[1]))
        else:
            result = function(jax.tree.map(lambda leaf: jnp.moveaxis(leaf, 0, -1), own), shared)
            result = jax.tree.map(lambda leaf: jnp.moveaxis(leaf, -1, 0), result)
        return result, jax.tree.map(lambda _: True, result)

    return wrapped


def positions(count: int, like: Array) -> Array:
    """Returns 0 to `count - 1` on a new first axis, to broadcast against `like`."""
    return jnp.arange(count, dtype=jnp.int32).reshape(count, *[1] * like.ndim)
