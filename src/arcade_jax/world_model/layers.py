"""The networks that a world model is made of."""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

from arcade_jax.nets.conv import Conv
from arcade_jax.nets.torsos import dense


class Stack(nn.Module):
    """Dense layers, each with RMSNorm and SiLU, and then a linear layer if it has `outputs`."""

    hidden: tuple[int, ...]
    dtype: DTypeLike
    outputs: int = 0
    gain: float = 1.0  # of the linear layer's initial weights

    @nn.compact
    def __call__(self, features: Array) -> Array:
        for width in self.hidden:
            features = _activate(dense(width, self.dtype)(features), self.dtype)
        if not self.outputs:
            return features
        return dense(self.outputs, self.dtype, gain=self.gain, name="head")(features).astype(
            jnp.float32
        )


class Core(nn.Module):
    """DreamerV3's GRU, which normalises its gates and leans toward keeping its memory."""

    width: int
    dtype: DTypeLike

    @nn.compact
    def __call__(self, deter: Array, inputs: Array) -> Array:
        joined = jnp.concatenate([Stack((self.width,), self.dtype)(inputs), deter], axis=-1)
        gates = nn.RMSNorm()(dense(3 * deter.shape[-1], self.dtype)(joined))
        reset, candidate, update = jnp.split(gates, 3, axis=-1)
        candidate = jnp.tanh(nn.sigmoid(reset) * candidate)
        return deter + nn.sigmoid(update - 1) * (candidate - deter)


class ImageEncoder(nn.Module):
    """Convolutions that each halve an image, `[B, H, W, C] -> [B, F]`."""

    channels: tuple[int, ...]
    dtype: DTypeLike

    @nn.compact
    def __call__(self, image: Array) -> Array:
        for channels in self.channels:
            image = _activate(Conv(channels, 3, 2, 1, self.dtype)(image), self.dtype)
        return jax.lax.collapse(image, 1)


class Surroundings(nn.Module):
    """What lies within two cells of each cell of an image, in the light of a `[B, F]` context.

    A rule such as "a step eats the dot ahead" is then learned once, not once for each place.
    """

    channels: int
    dtype: DTypeLike

    @nn.compact
    def __call__(self, image: Array, context: Array) -> Array:
        for _ in range(2):
            bias = dense(self.channels, self.dtype, gain=0.3, use_bias=False)(context)
            image = nn.relu(Conv(self.channels, 3, 1, 1, self.dtype)(image) + bias[:, None, None])
        return image


def upsample(
    features: Array, shape: tuple[int, ...], channels: tuple[int, ...], dtype: DTypeLike
) -> Array:
    """`ImageEncoder` undone, `[B, F] -> [B, *shape]`, by layers whose channels become 2 x 2 pixels.

    The layers belong to the module that calls it.
    """
    count, zoom = len(features), 2 ** len(channels)
    height, width = (math.ceil(side / zoom) for side in shape[:2])
    image = dense(height * width * channels[-1], dtype)(features).reshape(count, height, width, -1)
    for depth in (*channels[-2::-1], shape[2]):
        image = Conv(4 * depth, 3, 1, 1, dtype)(_activate(image, dtype))
        image = image.reshape(count, height, width, 2, -1).swapaxes(2, 3)
        height, width = 2 * height, 2 * width
        image = image.reshape(count, height, width, depth)
    return image[:, : shape[0], : shape[1]]


class ImageDecoder(nn.Module):
    """The changes to an image: upsampled from features, and then refined cell by cell."""

    channels: tuple[int, ...]  # the encoder's
    dtype: DTypeLike

    @nn.compact
    def __call__(self, features: Array, last: Array, context: Array) -> Array:
        """Returns the changes to `last`, an image `[B, H, W, C]`."""
        image = upsample(features, last.shape[1:], self.channels, self.dtype)
        both = jnp.concatenate([image, last.astype(self.dtype)], axis=-1)
        nearby = Surroundings(self.channels[0], self.dtype)(both, context)
        return image + dense(last.shape[3], self.dtype, gain=1.0, name="head")(nearby)


def _activate(features: Array, dtype: DTypeLike) -> Array:
    return nn.silu(nn.RMSNorm(dtype=dtype, use_scale=False)(features))
