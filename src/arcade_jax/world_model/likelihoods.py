"""How a head's raw outputs are scored against, and read as, each kind of value."""

import dataclasses
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from arcade_jax.envs.env import Spec, Tree

_SMOOTHING = 0.004  # smaller errors in a real value, scaled to [-1, 1], count as squares


def to_input(spec: Spec, value: Array) -> Array:
    """A leaf as network input: one-hot, or moved into [-1, 1]. Unbounded values take a symlog."""
    if spec.kind == "categorical":
        return jax.nn.one_hot(value, int(spec.high) + 1, dtype=jnp.float32)
    value = value.astype(jnp.float32)
    if spec.kind == "binary":
        return value
    if math.isinf(spec.high - spec.low):
        return _symlog(value)
    return 2 * (value - spec.low) / (spec.high - spec.low) - 1


def absolute_error(error: Array) -> Array:
    """Unlike a squared error, it keeps pressing on small errors, and takes one of two values."""
    return jnp.sqrt(error**2 + _SMOOTHING**2) - _SMOOTHING


def loss(
    spec: Spec,
    outputs: Array,
    value: Array,
    *,
    real_weight: float,
    real_loss: Callable[[Array], Array] = absolute_error,
) -> Array:
    """The loss of each element of `value`: cross-entropy, or `real_loss` of its scaled error."""
    if spec.kind == "categorical":
        logits = outputs.reshape(*value.shape, -1)
        return optax.softmax_cross_entropy_with_integer_labels(logits, value.astype(jnp.int32))
    outputs, target = outputs.reshape(value.shape), to_input(spec, value)
    if spec.kind == "binary":
        return optax.sigmoid_binary_cross_entropy(outputs, target)
    return real_weight * real_loss(outputs - target)


def total(losses: Tree) -> Array:
    """Sums all leaves' elements, for each sample."""
    sums = (leaf.reshape(len(leaf), -1).sum(axis=1) for leaf in jax.tree.leaves(losses))
    return sum(sums, start=jnp.float32(0))


def likeliest(spec: Spec, outputs: Array) -> Array:
    """The value, `[B, *spec.shape]`, that a decoder's outputs stand for."""
    if spec.kind == "categorical":
        return outputs.reshape(len(outputs), *spec.shape, -1).argmax(-1).astype(spec.dtype)
    outputs = outputs.reshape(len(outputs), *spec.shape)
    if spec.kind == "binary":
        return (outputs > 0).astype(spec.dtype)
    if math.isinf(spec.high - spec.low):
        value = _symexp(outputs)
    else:
        value = spec.low + (outputs.clip(-1, 1) + 1) / 2 * (spec.high - spec.low)
    return (value.round() if jnp.issubdtype(spec.dtype, jnp.integer) else value).astype(spec.dtype)


@dataclasses.dataclass(frozen=True)
class TwoHot:
    """A value as a distribution over bins that are evenly spaced in symlog (Hafner et al., 2023).

    Attributes:
        count: The number of bins.
        limit: The symlog of the last bin.
        mixes_symlogs: Whether the target and the mean are taken among the symlogs, as published, or
            among the values.
    """

    count: int
    limit: float
    mixes_symlogs: bool

    @classmethod
    def of_rewards(cls, count: int) -> "TwoHot":
        """The mean is of the rewards themselves, so that a likely death costs what it should."""
        return cls(count, limit=7, mixes_symlogs=False)

    def loss(self, logits: Array, value: Array) -> Array:
        """Cross-entropy against the two bins around each value, `[B, count], [B] -> [B]`."""
        indices = np.arange(self.count, dtype=np.float32)
        place = jnp.interp(_symlog(value) if self.mixes_symlogs else value, self._bins, indices)
        two_hot = jnp.maximum(1 - abs(place[..., None] - indices), 0)
        return optax.softmax_cross_entropy(logits, two_hot)

    def mean(self, logits: Array) -> Array:
        """The value that logits stand for."""
        mean = jax.nn.softmax(logits) @ self._bins
        return _symexp(mean) if self.mixes_symlogs else mean

    @property
    def _bins(self) -> Array:
        symlogs = jnp.linspace(-self.limit, self.limit, self.count, dtype=jnp.float32)
        return symlogs if self.mixes_symlogs else _symexp(symlogs)


def _symlog(value: Array) -> Array:
    return jnp.sign(value) * jnp.log1p(abs(value))


def _symexp(value: Array) -> Array:
    return jnp.sign(value) * jnp.expm1(abs(value))
