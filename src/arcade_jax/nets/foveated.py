"""A torso that looks out from the agent: sharply nearby, and more coarsely with distance."""

import functools
import itertools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from arcade_jax.envs.arrays import once
from arcade_jax.envs.env import Spec, Tree
from arcade_jax.errors import InputError
from arcade_jax.nets.torsos import (
    MLP,
    PerAction,
    activate,
    dense,
    flatten,
    map_images,
    split_by_rank,
    split_images,
)

_DIRECTIONS = ("up", "left", "down", "right")  # anticlockwise


class Foveated(nn.Module):
    """Dense layers over a view that is centred on the brightest cell of one plane.

    If the actions are up, down, left and right, the first layer is turned to face each, and the
    later ones are those of `PerAction`. So what is learned about one direction holds for all.
    """

    hidden: tuple[int, ...]
    fovea_plane: int | None
    fovea_cell: int
    fovea_rings: tuple[int, ...]
    action_names: tuple[str, ...]
    observation_specs: tuple[Spec, ...]
    dtype: DTypeLike = jnp.float32
    layer_norm: bool = False

    @nn.nowrap
    def pool(self, obs: Tree) -> Tree:
        """Turns each image `[B, H, W, C]` into a view of `V x V` bins, as `fold` lays it out."""
        split_by_rank(obs, rank=4, needs="network foveated needs an image")
        return map_images(
            lambda images, spec: jax.vmap(self._view, (0, None))(images, spec),
            obs,
            self.observation_specs,
        )

    @nn.nowrap
    def _view(self, image: Array, spec: Spec) -> Array:
        """The greatest value in each bin, for each plane of the newest frame.

        Each older frame adds one plane, with what has faded since. A last plane marks the bins that
        lie within the image.
        """
        height, width, channels = image.shape
        planes, side = channels // spec.frames, 2 * len(self.fovea_rings) - 1
        if self.fovea_plane is None:
            raise InputError("network foveated needs a fovea_plane, the plane that marks the agent")
        if not 0 <= spec.low < spec.high < np.inf:
            raise InputError(
                "network foveated needs an image whose values are bounded and not negative, not "
                f"from {spec.low} to {spec.high}"
            )
        if self.fovea_plane >= planes or self.fovea_cell > min(height, width):
            raise InputError(
                f"fovea_plane {self.fovea_plane} and fovea_cell {self.fovea_cell} do not fit "
                f"frames of {height} x {width} with {planes} planes"
            )
        marked = channels - planes + self.fovea_plane
        levels = image if image.dtype == jnp.uint8 else image * (255 / spec.high)
        row, column = _brightest_cell(levels.astype(jnp.uint8), marked, self.fovea_cell)
        rows, inside_rows = _max_in_rings(image.reshape(height, -1), row, self.fovea_rings, axis=0)
        rows = rows.reshape(side, width, channels)
        view, inside_columns = _max_in_rings(rows, column, self.fovea_rings, axis=1)

        maps = [view[..., channel].ravel() for channel in range(channels)]
        *older, newest = itertools.batched(maps, planes)
        faded = [functools.reduce(jnp.maximum, map(_fall, frame, newest)) for frame in older]
        inside = (inside_rows[:, None] & inside_columns) * jnp.asarray(spec.high, image.dtype)
        return fold([*newest, *faded, inside.ravel()])

    @nn.compact
    def __call__(self, pooled: Tree) -> Array:
        if sorted(self.action_names) != sorted(_DIRECTIONS) or not self.hidden:
            return MLP(self.hidden, self.dtype, self.layer_norm)(pooled)
        views, others = split_images(pooled, self.observation_specs)
        width, side = self.hidden[0], 2 * len(self.fovea_rings) - 1
        turned = [TurnedDense(width, side, self.dtype)(view) for view in views]
        facing = sum(turned[1:], start=turned[0])
        rows = jnp.stack([facing[_DIRECTIONS.index(name)] for name in self.action_names])
        if others:
            rows += dense(width, self.dtype, gain=0.5, use_bias=False)(flatten(others))
        rows = activate(rows, self.layer_norm)
        return PerAction(self.hidden[1:], self.dtype, self.layer_norm)(rows.swapaxes(0, 1))


class TurnedDense(nn.Module):
    """One dense layer over square planes, turned to face up, left, down and right.

    It maps planes that `fold` has laid out, `[B, F]`, to `[4, B, width]`. A half turn swaps the two
    halves of that layout. So the products for opposite directions both follow from the sum and the
    difference of the halves, which takes half the arithmetic.
    """

    width: int
    side: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, folded: Array) -> Array:
        shape = (folded.shape[1] // (self.side**2 + 1) * self.side**2, self.width)
        kernel = self.param("kernel", nn.initializers.he_uniform(), shape).astype(self.dtype)
        bias = self.param("bias", nn.initializers.zeros, (self.width,)).astype(self.dtype)
        up = kernel.reshape(-1, self.side, self.side, self.width)
        up_and_left = jnp.concatenate([up, jnp.rot90(up, axes=(1, 2))], axis=-1)

        kernels = jnp.split(fold(list(jax.lax.collapse(up_and_left, 1, 3))), 2)
        halves = jnp.split(folded, 2, axis=1)
        even, odd = (join(*halves) @ (join(*kernels) / 2) for join in (jnp.add, jnp.subtract))
        rows = [*jnp.split(even + odd, 2, axis=1), *jnp.split(even - odd, 2, axis=1)]
        return jnp.stack(rows) + bias


def fold(planes: list[Array]) -> Array:
    """Joins flat planes, each read from its start to its centre, and then each from its end."""
    half = len(planes[0]) // 2 + 1
    return jnp.concatenate([plane[::way][:half] for way in (1, -1) for plane in planes])


def _brightest_cell(image: Array, channel: int, cell: int) -> tuple[Array, Array]:
    """The row and the column of the middle pixel of that cell. Of equal cells, it is the first."""
    rows, columns = image.shape[0] // cell, image.shape[1] // cell
    lines = image[: rows * cell, : columns * cell].reshape(rows, cell, -1)
    if cell > 1:
        lines = once(sum(lines[:, line].astype(jnp.uint16) for line in range(cell)))
    cells = lines.reshape(rows * columns, cell, -1)[..., channel].astype(jnp.int32)
    # One reduction finds the brightness and the place, which on a CPU is far faster than `argmax`.
    last = len(cells) - 1
    ranks = sum(cells.T) * len(cells) + (last - jnp.arange(len(cells), dtype=jnp.int32))
    place = once(last - once(ranks).max() % len(cells))
    return once(place // columns * cell + cell // 2), once(place % columns * cell + cell // 2)


def _max_in_rings(
    image: Array, centre: Array, rings: tuple[int, ...], axis: int
) -> tuple[Array, Array]:
    """Pools one axis into `V` bins about `centre`. Also says which lie within the image, `[V]`."""
    edges = np.array([*(-end for end in rings[::-1]), *(end + 1 for end in rings)], np.int32)
    length = image.shape[axis]

    def line(offset: int) -> Array:
        index = centre + offset
        found = jax.lax.dynamic_index_in_dim(image, index, axis, allow_negative_indices=False)
        return jnp.where((index >= 0) & (index < length), found, 0)

    bins = [
        functools.reduce(jnp.maximum, map(line, range(*pair))) for pair in itertools.pairwise(edges)
    ]
    return jnp.concatenate(bins, axis), (centre + edges[1:] > 0) & (centre + edges[:-1] < length)


def _fall(before: Array, now: Array) -> Array:
    """How much darker values have become. Unsigned ones do not wrap around."""
    return jnp.maximum(before, now) - now
