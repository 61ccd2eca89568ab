"""A convolution whose gradient stays fast inside `lax.scan` on a CPU."""

import functools
import math

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

_CACHED_VALUES = 2**18  # the patches of a chunk, which stay in a core's own cache
_LEAST_CHUNKS = 8  # fewer are not worth a loop


class Conv(nn.Module):
    """A square 2-D convolution, `[B, H, W, C] -> [B, H', W', channels]`.

    Inside a loop, XLA's gradient of a convolution is tens of times slower on a CPU than outside.
    There this layer is one matrix product over patches. The weights are the same everywhere.
    """

    channels: int
    kernel: int
    stride: int = 1
    padding: int = 0
    dtype: DTypeLike = jnp.float32
    kernel_init: nn.initializers.Initializer = nn.initializers.he_normal()

    @nn.compact
    def __call__(self, image: Array) -> Array:
        shape = (self.kernel, self.kernel, image.shape[-1], self.channels)
        kernel = self.param("kernel", self.kernel_init, shape).astype(self.dtype)
        bias = self.param("bias", nn.initializers.zeros, (self.channels,)).astype(self.dtype)
        edge = (self.padding, self.padding)
        image = image.astype(self.dtype)
        stride = self.stride
        if stride > 1 and self.kernel % stride == 0:
            # The same sums, with a stride of 1 over many more channels, which suits any device.
            image = _fold(jnp.pad(image, [(0, 0), edge, edge, (0, 0)]), stride)
            kernel = jnp.moveaxis(_fold(jnp.moveaxis(kernel, 3, 0), stride), 0, 3)
            stride, edge = 1, (0, 0)
        return bias + jax.lax.platform_dependent(
            image,
            kernel,
            cpu=functools.partial(_in_chunks, stride=stride, edge=edge),
            default=functools.partial(_native, stride=stride, edge=edge),
        )


def _fold(images: Array, block: int) -> Array:
    """Moves each square block of pixels into the channels; a rim too thin for one is dropped."""
    count, height, width = len(images), images.shape[1] // block, images.shape[2] // block
    blocks = images[:, : height * block, : width * block].reshape(count, height, block, width, -1)
    return blocks.swapaxes(2, 3).reshape(count, height, width, -1)


def _native(image: Array, kernel: Array, *, stride: int, edge: tuple[int, int]) -> Array:
    return jax.lax.conv_general_dilated(
        image, kernel, (stride, stride), (edge, edge), dimension_numbers=("NHWC", "HWIO", "NHWC")
    )


def _in_chunks(image: Array, kernel: Array, *, stride: int, edge: tuple[int, int]) -> Array:
    """A few images at a time, since the patches of a large batch cost more to move than to use.

    The gradient builds each chunk's patches again rather than storing them.
    """
    convolve = functools.partial(_by_patches, kernel=kernel, stride=stride, edge=edge)
    count, patch = len(image), math.prod(kernel.shape[:3])
    most = max(_CACHED_VALUES * stride**2 // (patch * math.prod(image.shape[1:3])), 1)
    if count < _LEAST_CHUNKS * most or patch <= kernel.shape[3]:
        return convolve(image)
    size = max(each for each in range(1, most + 1) if count % each == 0)
    chunks = image.reshape(-1, size, *image.shape[1:])
    return jax.lax.collapse(jax.lax.map(jax.checkpoint(convolve), chunks), 0, 2)


def _by_patches(image: Array, kernel: Array, *, stride: int, edge: tuple[int, int]) -> Array:
    image = jnp.pad(image, [(0, 0), edge, edge, (0, 0)])
    if stride == 1 and kernel.shape[3] < kernel.shape[2]:
        return _by_shifted_sums(image, kernel)
    # Columns first, then rows: 2k slices instead of k², each copying longer runs.
    for axis in (2, 1):
        span = image.shape[axis] - len(kernel) + 1
        slices = [
            jax.lax.slice_in_dim(image, offset, offset + span, stride, axis)
            for offset in range(len(kernel))
        ]
        image = jnp.concatenate(slices, axis=-1)
    flat = jax.lax.collapse(image, 0, 3) @ jax.lax.collapse(kernel, 0, 3)
    return flat.reshape(*image.shape[:3], -1)


def _by_shifted_sums(image: Array, kernel: Array) -> Array:
    """Multiplies first and shifts after, which moves less where the output has fewer channels."""
    size, (count, height, width, _) = len(kernel), image.shape
    products = jax.lax.collapse(image, 0, 3) @ jax.lax.collapse(jnp.moveaxis(kernel, 2, 0), 1)
    products = products.reshape(count, height, width, size, size, -1)
    shifted = [
        products[:, y : y + height - size + 1, x : x + width - size + 1, y, x]
        for y in range(size)
        for x in range(size)
    ]
    return sum(shifted[1:], start=shifted[0])
