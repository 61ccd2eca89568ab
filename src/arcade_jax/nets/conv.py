"""A convolution whose gradient stays fast inside `lax.scan` on a CPU."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike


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
            cpu=functools.partial(_by_patches, stride=stride, edge=edge),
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
