"""Weighted means that add up across steps, minibatches and updates."""

from typing import TypeAlias

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from jax.typing import ArrayLike


class Mean(struct.PyTreeNode):
    """A weighted mean, kept as two sums. With no weight it has no value, and is not logged."""

    total: Array  # float32 []
    weight: Array  # float32 []

    @classmethod
    def of(cls, values: ArrayLike, weights: ArrayLike = 1.0) -> "Mean":
        values, weights = jnp.broadcast_arrays(jnp.float32(values), jnp.float32(weights))
        return cls(jnp.sum(values * weights), jnp.sum(weights))

    @property
    def value(self) -> Array:
        """The mean, or 0 if there is no weight."""
        return self.total / jnp.maximum(self.weight, 1e-8)


Metrics: TypeAlias = dict[str, Mean]


def combine(stacked: Metrics) -> Metrics:
    """Merges the metrics that a scan has stacked."""
    return jax.tree.map(jnp.sum, stacked)
