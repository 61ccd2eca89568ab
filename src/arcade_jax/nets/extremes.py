"""A torso for a few bright things on a plain background, which it finds with no coordinates."""

import functools
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from arcade_jax.envs.arrays import once
from arcade_jax.envs.env import Spec, Tree
from arcade_jax.nets.torsos import MLP, flatten, map_images, split_by_rank

# The brightest spot is whatever outshines the sixth brightest row by a margin.
_SPOT_ROWS, _MARGIN = 6, 1.05
_CHANGE_GAIN, _OFFSET_GAIN = 6, 4


class Extremes(nn.Module):
    """Dense layers over five points of each plane: the outermost on each side, and the peak."""

    hidden: tuple[int, ...]
    observation_specs: tuple[Spec, ...]
    dtype: DTypeLike = jnp.float32
    layer_norm: bool = False

    pooled_limit: ClassVar[float] = 1

    @nn.nowrap
    def pool(self, obs: Tree) -> Tree:
        """Turns each image `[B, H, W, C]` into `[B, F]`, in [-1, 1]."""
        split_by_rank(obs, rank=4, needs="network extremes needs an image")
        return map_images(_summary, obs, self.observation_specs)

    @nn.compact
    def __call__(self, pooled: Tree) -> Array:
        return MLP(self.hidden, self.dtype, self.layer_norm)(pooled)


def _summary(images: Array, spec: Spec) -> Array:
    """The newest points, their changes between frames, and their offsets from the brightest."""
    points = jax.vmap(jax.vmap(extreme_points, 2))(images)
    points = points.reshape(len(images), spec.frames, -1, 5, 2)
    newest = points[:, -1]
    changes, offsets = jnp.diff(points, axis=1), newest[:, :, :4] - newest[:, :, 4:]
    return flatten([newest, _CHANGE_GAIN * changes, _OFFSET_GAIN * offsets]).clip(-1, 1)


def extreme_points(plane: Array) -> Array:
    """The leftmost, rightmost, top, bottom and brightest points of `[H, W]`, as `[5, 2]`.

    A point is a row and a column from -1 to 1, to a fraction of a pixel; a missing one is the
    centre. Only what is lighter than its row's background counts.
    """
    # Of the two halves' darkest pixels, the lighter, so that one dark blot does not light a row.
    background = once(jnp.maximum(*(half.min(axis=1) for half in jnp.array_split(plane, 2, 1))))
    peaks = once(plane.max(axis=1) - background).astype(jnp.float32)
    used_columns = functools.reduce(jnp.logical_or, map(jnp.greater, plane, background))

    def lit(rows: Any, columns: Any = np.s_[:]) -> Array:
        return nn.relu(jnp.float32(plane[rows, columns]).T - jnp.float32(background[rows])).T

    down, across = (jnp.float32((2 * np.arange(side) + 1) / side - 1) for side in plane.shape)
    points = []
    for column in _ends(once(used_columns)):
        points.append(_centroid(lit(np.s_[:], column), down, across[column]))
    for row in _ends(peaks > 0):
        points.append(_centroid(lit(row), down[row], across))
    levels, rows = jax.lax.top_k(peaks, min(_SPOT_ROWS, len(peaks)))
    spot = nn.relu(lit(rows) - _MARGIN * levels[-1])
    return jnp.stack([*points, _centroid(spot, down[rows, None], across)])


def _ends(used: Array) -> tuple[Array, Array]:
    """The first and the last index that is true."""
    return jnp.argmax(used), len(used) - 1 - jnp.argmax(used[::-1])


def _centroid(weights: Array, rows: Array, columns: Array) -> Array:
    moments = jnp.stack([jnp.sum(weights * rows), jnp.sum(weights * columns)])
    return moments / jnp.maximum(weights.sum(), 1e-9)
