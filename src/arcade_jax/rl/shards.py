"""A batch that the runner has spread over devices.

Each device runs a learner's functions on its own shard of the envs, with its own copy of the
weights. Randomness belongs to a row of the whole batch and sums go over all of it, so the number of
devices changes an update only by rounding. Outside the runner there is one shard, which is all.
"""

import jax
import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree

from arcade_jax.envs.env import Tree
from arcade_jax.hardware.devices import AXIS


def count() -> int:
    """How many shards there are."""
    mesh = jax.sharding.get_abstract_mesh()
    return mesh.shape[AXIS] if AXIS in mesh.manual_axes else 1


def local(size: int) -> int:
    """The rows that a shard has of a batch of `size`."""
    return size // count()


def offset(rows: int) -> Array | int:
    """Where this shard's `rows` begin in the whole batch."""
    return rows * jax.lax.axis_index(AXIS) if count() > 1 else 0


def keys(key: Array, rows: int) -> Array:
    """A key for each of this shard's rows."""
    return jax.vmap(jax.random.fold_in, (None, 0))(key, offset(rows) + jnp.arange(rows))


def own(whole: Array) -> Array:
    """This shard's rows of an array that all shards have."""
    rows = local(len(whole))
    return jax.lax.dynamic_slice_in_dim(whole, offset(rows), rows)


def total(tree: Tree) -> Tree:
    """Sums each leaf over the shards, in one exchange."""
    if count() == 1:
        return tree
    flat, restore = ravel_pytree(tree)
    return restore(jax.lax.psum(flat, AXIS))


def each(row: Array) -> Array:
    """Every shard's `row`, stacked, in one exchange."""
    return total(jnp.zeros((count(), *row.shape), row.dtype).at[offset(1)].set(row))
