"""Torsos: from a batch of observations to features, `[B, F]`, or `[A, B, F]` for each action.

A torso is any Flax module. Its fields are its settings: those of `TorsoConfig`, and any with a
plain default. `dtype` receives the compute type, `action_names` the env's, and `observation_specs`
the spec of each leaf. If it has a `pool` method, that is applied first,
and rollouts store its result. If that is real-valued, a world model of it needs `pooled_limit`, its
greatest magnitude.
"""

import math
from collections.abc import Callable
from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from arcade_jax.envs.arrays import once
from arcade_jax.envs.env import Spec, Tree
from arcade_jax.errors import InputError
from arcade_jax.nets.conv import Conv
from arcade_jax.nets.downsampling import downsample, downsampled_shape

_CHANGE_GAIN = 3  # successive frames differ by much less than they hold


def flatten(obs: Tree) -> Array:
    """Joins all leaves of a batch into `[B, F]`."""
    return jnp.concatenate([jax.lax.collapse(leaf, 1) for leaf in jax.tree.leaves(obs)], axis=1)


def dense(width: int, dtype: DTypeLike, *, gain: float = math.sqrt(2), **options: Tree) -> nn.Dense:
    """A layer that scales its input's variance by `gain` squared."""
    init = nn.initializers.variance_scaling(gain**2, "fan_in", "uniform")
    return nn.Dense(width, dtype=dtype, kernel_init=init, **options)


def activate(features: Array, layer_norm: bool) -> Array:
    """ReLU, after a layer norm if one is wanted."""
    return nn.relu(nn.LayerNorm(dtype=features.dtype)(features) if layer_norm else features)


class MLP(nn.Module):
    """Dense layers over the flattened observation."""

    hidden: tuple[int, ...]
    dtype: DTypeLike = jnp.float32
    layer_norm: bool = False

    @nn.compact
    def __call__(self, obs: Tree) -> Array:
        features = flatten(obs)
        for width in self.hidden:
            features = activate(dense(width, self.dtype)(features), self.layer_norm)
        return features


class CNN(nn.Module):
    """Convolutions over each image, then dense layers over the result and the other leaves."""

    channels: tuple[int, ...]
    kernels: tuple[int, ...]
    strides: tuple[int, ...]
    padding: int
    subtract_background: bool
    downsampling: int
    frame_differences: bool
    hidden: tuple[int, ...]
    observation_specs: tuple[Spec, ...]
    dtype: DTypeLike = jnp.float32
    layer_norm: bool = False

    @property
    def pooled_limit(self) -> float:
        """For images of whole numbers, or of values within ±1."""
        gain = self.downsampling if self.subtract_background else 1
        return gain * (_CHANGE_GAIN if self.frame_differences else 1)

    @nn.nowrap
    def pool(self, obs: Tree) -> Tree:
        """Shrinks each image, subtracts its background and its earlier frames, and flattens it."""
        split_by_rank(obs, rank=4, needs="network cnn needs an image")

        def prepare(images: Array, spec: Spec) -> Array:
            if min(self._shape(spec)) < 1:
                raise InputError(f"downsampling {self.downsampling} is too large for this image")
            high = spec.high if jnp.issubdtype(images.dtype, jnp.integer) else 1
            if self.downsampling > 1:
                images = downsample(images, self.downsampling) / high
            elif self.frame_differences or images.dtype != jnp.uint8:  # bytes are cheaper to store
                images = images.astype(jnp.float32) / high
            if self.subtract_background:
                images = (images - images.min(axis=2, keepdims=True)) * self.downsampling
            if self.frame_differences:
                planes = spec.shape[2] // spec.frames
                changes = _CHANGE_GAIN * (images[..., planes:] - images[..., :-planes])
                images = jnp.concatenate([images[..., -planes:], changes], axis=3)
            return jax.lax.collapse(images, 1)

        return map_images(prepare, obs, self.observation_specs)

    @nn.nowrap
    def _shape(self, spec: Spec) -> tuple[int, ...]:
        shrinks = self.downsampling > 1
        return downsampled_shape(spec.shape, self.downsampling) if shrinks else spec.shape

    @nn.compact
    def __call__(self, pooled: Tree) -> Array:
        def convolve(flat: Array, spec: Spec) -> Array:
            image = flat.reshape(-1, *self._shape(spec))
            for layer in zip(self.channels, self.kernels, self.strides, strict=True):
                if min(image.shape[1:3]) + 2 * self.padding < layer[1]:
                    raise InputError(f"kernels {self.kernels} are too large for this observation")
                image = activate(Conv(*layer, self.padding, self.dtype)(image), self.layer_norm)
            return image

        images, others = split_images(pooled, self.observation_specs)
        features = map(convolve, images, (spec for spec in self.observation_specs if spec.is_image))
        return MLP(self.hidden, self.dtype, self.layer_norm)([*features, *others])


class PerAction(nn.Module):
    """The same dense layers for each action, so that what is learned about one holds for all.

    It reads the observation's leaves of shape `[A, F]` row by row. The first layer also sees the
    other leaves, and each later one sees the mean of the rows before it.
    """

    hidden: tuple[int, ...]
    dtype: DTypeLike = jnp.float32
    layer_norm: bool = False

    @nn.compact
    def __call__(self, obs: Tree) -> Array:
        tables, others = split_by_rank(
            obs, rank=3, needs="network per_action needs a row for each action"
        )
        if len({table.shape[1] for table in tables}) > 1:
            raise InputError(
                "network per_action needs tables with equally many rows, unlike this obs"
            )
        rows = jnp.concatenate(tables, axis=-1).swapaxes(0, 1)
        context = flatten(others) if others else mean_over_actions(rows)
        for width in self.hidden:
            shared = dense(width, self.dtype, gain=0.5)(context)
            own = dense(width, self.dtype, use_bias=False)(rows.reshape(-1, rows.shape[-1]))
            rows = activate(own.reshape(*rows.shape[:2], width) + shared, self.layer_norm)
            context = mean_over_actions(rows)
        return rows


class Centroids(nn.Module):
    """Dense layers over where the brightness lies in a few upright strips of each frame.

    The pooling is fixed, and suits a few bright things on a background that is the same along each
    row. It finds them to a fraction of a pixel, at a small part of a CNN's cost.
    """

    hidden: tuple[int, ...]
    crop: tuple[float, float]
    strips: tuple[float, ...]
    dtype: DTypeLike = jnp.float32
    layer_norm: bool = False

    pooled_limit: ClassVar[float] = 1

    @nn.nowrap
    def pool(self, obs: Tree) -> Tree:
        """Turns each image `[B, H, W, frames]` into `[B, F]`, in [-1, 1]."""
        split_by_rank(obs, rank=4, needs="network centroids needs an image")
        return jax.tree.map(lambda leaf: self._summary(leaf) if leaf.ndim == 4 else leaf, obs)

    @nn.nowrap
    def moments(self, image: Array) -> Array:
        """`[B, 3, strips, frames]`: brightness above the background, its mean row and column."""
        count, height, width, frames = image.shape
        image = image[:, round(self.crop[0] * height) : round(self.crop[1] * height)]
        # Row by row, because XLA would copy the whole image, widened, to reduce it.
        rows = [
            row.reshape(count, -1).astype(jnp.int32)
            for row in jnp.split(image, image.shape[1], axis=1)
        ]
        sums = [sum(rows), sum(index * row for index, row in enumerate(rows))]
        stacked = jnp.stack([once(each) for each in sums]).reshape(2, count, width, frames)
        mass, by_row = (
            stacked - stacked.min(axis=2, keepdims=True)
        ) / 255  # the darkest column is empty

        columns = (np.arange(width, dtype=np.float32)[:, None] + 0.5) / width
        weighted = jnp.stack(
            [mass, 2 * by_row / len(rows) - mass, mass * (2 * columns - 1)], axis=1
        )
        edges = np.searchsorted(columns[:, 0], self.strips)
        totals = jnp.stack([part.sum(2) for part in jnp.split(weighted, edges, axis=2)], axis=2)
        return totals / (totals[:, :1] + np.array([1, 1e-3, 1e-3], np.float32)[:, None, None])

    @nn.nowrap
    def _summary(self, image: Array) -> Array:
        """The newest moments, their changes between frames, and the strips' heights compared."""
        moments = self.moments(image)
        changes, offsets = jnp.diff(moments, axis=3), jnp.diff(moments[:, 1, :, -1], axis=1)
        return flatten([moments[..., -1], 6 * changes, 4 * offsets]).clip(-1, 1)

    @nn.compact
    def __call__(self, pooled: Tree) -> Array:
        return MLP(self.hidden, self.dtype, self.layer_norm)(pooled)


def mean_over_actions(rows: Array) -> Array:
    """`[A, B, F] -> [B, F]`. On a CPU, adding the few slices beats a reduction."""
    return sum(rows[1:], start=rows[0]) / len(rows)


def split_by_rank(obs: Tree, *, rank: int, needs: str) -> tuple[list[Array], list[Array]]:
    """The leaves of that rank, and the others. It is an error if there are none of that rank."""
    leaves = jax.tree.leaves(obs)
    matching = [leaf for leaf in leaves if leaf.ndim == rank]
    if not matching:
        raise InputError(f"{needs}, which this obs lacks; choose another obs or network")
    return matching, [leaf for leaf in leaves if leaf.ndim != rank]


def map_images(
    function: Callable[[Array, Spec], Array], obs: Tree, specs: tuple[Spec, ...]
) -> Tree:
    """Applies a function to each leaf that is an image, with its spec."""
    leaves, structure = jax.tree.flatten(obs)
    pairs = zip(leaves, specs, strict=True)
    return jax.tree.unflatten(
        structure, [function(leaf, spec) if spec.is_image else leaf for leaf, spec in pairs]
    )


def split_images(pooled: Tree, specs: tuple[Spec, ...]) -> tuple[list[Array], list[Array]]:
    """The leaves that were images before pooling, and the others, previous actions included."""
    leaves = jax.tree.leaves(pooled)
    images = [index for index, spec in enumerate(specs) if spec.is_image]
    others = [leaf for index, leaf in enumerate(leaves) if index not in images]
    return [leaves[index] for index in images], others
