"""How a head's raw outputs are scored against, and read as, each kind of value."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from arcade_jax.envs.env import Spec
from arcade_jax.envs.jax_settings import standard_promotion

_SMOOTHING = 0.004  # smaller errors in a real value, scaled to [-1, 1], count as squares
_REWARD_RANGE = 7.0  # in symlog: rewards up to about 1,000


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


def loss(spec: Spec, outputs: Array, value: Array, *, real_weight: float) -> Array:
    """The loss of each element of `value`.

    A real value's is its absolute error. Unlike a squared error, that keeps pressing on small
    errors, and it settles on one of two likely values rather than between them.
    """
    if spec.kind == "categorical":
        logits = outputs.reshape(*value.shape, -1)
        return optax.softmax_cross_entropy_with_integer_labels(logits, value.astype(jnp.int32))
    outputs, target = outputs.reshape(value.shape), to_input(spec, value)
    if spec.kind == "binary":
        return optax.sigmoid_binary_cross_entropy(outputs, target)
    return real_weight * (jnp.sqrt((outputs - target) ** 2 + _SMOOTHING**2) - _SMOOTHING)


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


def reward_loss(logits: Array, reward: Array) -> Array:
    """Cross-entropy against the two bins around the reward (Hafner et al., 2023)."""
    bins = _reward_bins(logits.shape[-1])
    place = jnp.interp(reward, bins, np.arange(len(bins), dtype=np.float32))
    two_hot = jnp.maximum(1 - abs(place[..., None] - np.arange(len(bins))), 0)
    return optax.softmax_cross_entropy(logits, two_hot)


@standard_promotion()
def expected_reward(logits: Array) -> Array:
    """The mean of the distribution over bins."""
    return jax.nn.softmax(logits) @ _reward_bins(logits.shape[-1])


def _reward_bins(count: int) -> Array:
    return _symexp(jnp.linspace(-_REWARD_RANGE, _REWARD_RANGE, count, dtype=jnp.float32))


def _symlog(value: Array) -> Array:
    return jnp.sign(value) * jnp.log1p(abs(value))


def _symexp(value: Array) -> Array:
    return jnp.sign(value) * jnp.expm1(abs(value))
