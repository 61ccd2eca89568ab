"""Weighted means that add up across steps, minibatches and updates."""

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from jax.typing import ArrayLike

from arcade_jax.rl import shards


class Mean(struct.PyTreeNode):
    """A weighted mean, kept as two sums. With no weight it has no value, and is not logged."""

    total: Array  # float32 []
    weight: Array  # float32 []

    @classmethod
    def of(cls, values: ArrayLike, mask: ArrayLike = 1.0) -> "Mean":
        values, mask = jnp.broadcast_arrays(jnp.float32(values), jnp.float32(mask))
        return cls(jnp.sum(values * mask), jnp.sum(mask))

    @property
    def value(self) -> Array:
        """The mean over all shards, or 0 if there is no weight."""
        whole = shards.total(self)
        return whole.total / jnp.maximum(whole.weight, 1e-8)

    @property
    def share(self) -> Array:
        """This shard's term of `value`, for a loss whose terms have different masks."""
        return self.total / jnp.maximum(shards.total(self.weight), 1e-8)


def moments(values: Array, mask: Array) -> tuple[Array, Array, Array]:
    """The total weight, the mean and the variance, over all shards and in one exchange."""
    own = Mean.of(values, mask)
    centre = own.total / jnp.maximum(own.weight, 1e-8)
    spread = jnp.sum(mask * (values - centre) ** 2)
    # Each shard's own mean is sent, since a sum of squares loses a small spread to rounding.
    counts, centres, spreads = shards.each(jnp.stack([own.weight, centre, spread])).T
    weight = counts.sum()
    divisor = jnp.maximum(weight, 1e-8)
    shares = counts / divisor
    mean = jnp.sum(shares * centres)
    within, between = spreads.sum() / divisor, jnp.sum(shares * (centres - mean) ** 2)
    return weight, mean, within + between


type Metrics = dict[str, Mean]


def combine(stacked: Metrics) -> Metrics:
    """Merges the metrics that a scan has stacked."""
    return jax.tree.map(jnp.sum, stacked)
