"""A convolution whose gradient stays fast inside `lax.scan` on a CPU."""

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
        return bias + jax.lax.platform_dependent(
            image.astype(self.dtype), kernel, cpu=self._by_patches, default=self._native
        )

    def _native(self, image: Array, kernel: Array) -> Array:
        return jax.lax.conv_general_dilated(
            image,
            kernel,
            window_strides=(self.stride, self.stride),
            padding=[(self.padding, self.padding)] * 2,
            dimension_numbers=("NHWC", "HWIO", "NHWC"),
        )

    def _by_patches(self, image: Array, kernel: Array) -> Array:
        edge = (self.padding, self.padding)
        image = jnp.pad(image, [(0, 0), edge, edge, (0, 0)])
        # Columns first, then rows: 2k slices instead of k², each copying longer runs.
        for axis in (2, 1):
            span = image.shape[axis] - self.kernel + 1
            image = jnp.concatenate(
                [
                    jax.lax.slice_in_dim(image, offset, offset + span, self.stride, axis)
                    for offset in range(self.kernel)
                ],
                axis=-1,
            )
        flat = image.reshape(-1, image.shape[-1]) @ kernel.reshape(-1, self.channels)
        return flat.reshape(*image.shape[:3], self.channels)
