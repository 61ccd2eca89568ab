"""Shrinking an image without losing where small things are."""

import jax.numpy as jnp
from jax import Array

from arcade_jax.envs.arrays import once


def downsampled_shape(shape: tuple[int, ...], factor: int) -> tuple[int, int, int]:
    """What `downsample` makes of an image `[H, W, C]`."""
    return shape[0] // factor - 1, shape[1] // factor - 1, shape[2]


def downsample(images: Array, factor: int) -> Array:
    """Bilinear downsampling of `[B, H, W, C]`, in float32.

    It is a convolution with a fixed triangular kernel, twice as wide as its stride. Each pixel is
    shared among its nearest outputs, so a thing's place survives to a fraction of a pixel. Both
    passes run along whole rows of the image, which a CPU vectorises.
    """
    count, (rows, columns, planes) = len(images), downsampled_shape(images.shape[1:], factor)
    kernel = [*range(1, 2 * factor, 2), *range(2 * factor - 1, 0, -2)]
    exact = jnp.uint16 if images.dtype == jnp.uint8 and 255 * sum(kernel) < 2**16 else jnp.float32

    lines = images.reshape(count, images.shape[1], -1)
    sums = sum(
        weight * lines[:, tap : tap + rows * factor : factor].astype(exact)
        for tap, weight in enumerate(kernel)
    )
    lines, span = once(sums), ((columns - 1) * factor + 1) * planes
    blurred = sum(
        weight * lines[..., tap * planes : tap * planes + span].astype(jnp.float32)
        for tap, weight in enumerate(kernel)
    )
    return once(blurred).reshape(count, rows, -1, planes)[:, :, ::factor] / sum(kernel) ** 2
