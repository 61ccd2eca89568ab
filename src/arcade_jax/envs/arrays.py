"""Array operations for game rules, in the forms that XLA compiles best."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike


def select(condition: Array, if_true: Any, if_false: Any) -> Any:
    """Picks one of two pytrees of the same structure by a condition."""
    return jax.tree.map(lambda a, b: a if a is b else jnp.where(condition, a, b), if_true, if_false)


def look_up(table: np.ndarray, *indices: ArrayLike) -> Array:
    """Returns `table[indices]` for traced indices known to be in range, as one flat gather."""
    flat: Any = 0
    for size, index in zip(table.shape, indices, strict=False):
        flat = flat * size + index
    return jnp.take(table.reshape(-1, *table.shape[len(indices) :]), flat, axis=0, mode="clip")


def merge_axes(tree: Any) -> Any:
    """Joins the first two axes of each leaf, `[T, B, ...] -> [T * B, ...]`."""
    return jax.tree.map(lambda leaf: jax.lax.collapse(leaf, 0, 2), tree)


def at(tree: Any, index: Any) -> Any:
    """Indexes each leaf."""
    return jax.tree.map(lambda leaf: leaf[index], tree)


def once(value: ArrayLike) -> Array:
    """Returns `value`, computed one time however many others depend on it.

    XLA on a CPU copies a chain of cheap operations into each of its consumers, so a flag such as
    "died" would be worked out again for every field of the state. A barrier stops that from
    JAX 0.11 on. Earlier releases, such as Colab's, ignore it, but never copy a reduction.
    """
    value = jnp.asarray(value)
    if jax.__version_info__ >= (0, 11):
        return jax.lax.optimization_barrier(value)
    if jnp.ndim(value):
        return jnp.broadcast_to(value[..., None], (*value.shape, 2)).max(axis=-1)
    # With no batch, XLA would see through a reduction of copies of a scalar.
    return jnp.where(jnp.arange(2) == 0, value, False).sum(dtype=jnp.result_type(value))
