"""Keeps the last few frames of each image in an observation, on the last axis, oldest first.

Up to four uint8 frames are kept as the bytes of one uint32 for each pixel and channel. Adding a
frame is then a shift in place, which on a CPU is many times faster than moving bytes along an axis.
"""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.arrays import at
from arcade_jax.envs.env import Spec, Tree

_BYTES_IN_WORD = 4


def stacked_spec(spec: Tree, depth: int) -> Tree:
    """The spec of an observation once its images are stacked."""

    def widen(leaf: Spec) -> Spec:
        if not leaf.is_image:
            return leaf
        shape = (*leaf.shape[:2], leaf.shape[2] * depth)
        return dataclasses.replace(leaf, shape=shape, frames=leaf.frames * depth)

    return jax.tree.map(widen, spec)


def start(obs: Tree, depth: int) -> tuple[Tree, Tree]:
    """Returns the history and the stacked observation of an episode's first frame."""
    if depth == 1:
        return None, obs
    history = jax.tree.map(lambda new: _filled(new, depth), obs)
    return history, stacked(history, obs, depth)


def push(history: Tree, obs: Tree, first: Array, depth: int) -> tuple[Tree, Tree]:
    """Adds a frame, and returns what `start` does. On `first` no older frame remains."""
    if depth == 1:
        return None, obs

    def add(new: Array, old: Array | None) -> Array | None:
        filled = _filled(new, depth)
        if old is None or filled is None:
            return None
        if _fits_in_word(new, depth):
            shifted = (old >> 8) | (new.astype(jnp.uint32) << 24)
        else:
            shifted = jnp.concatenate([old[..., new.shape[2] :], new], axis=-1)
        return jnp.where(first, filled, shifted)

    history = jax.tree.map(add, obs, history)
    return history, stacked(history, obs, depth)


def newest(spec: Tree, stacked: Tree) -> Tree:
    """The last frame of a batch of stacked observations. `spec` is that of one frame."""
    return jax.tree.map(
        lambda one, leaf: leaf[..., -one.shape[2] :] if one.is_image else leaf, spec, stacked
    )


def restack(frames: Tree, first: Array) -> Tree:
    """Rebuilds the stacked observation that ends each run of single frames.

    Args:
        frames: `[depth, B, ...]`.
        first: `[depth, B]`, true where an episode starts.
    """
    depth = len(first)
    history, obs = jax.vmap(start, (0, None))(at(frames, 0), depth)
    for step in range(1, depth):
        history, obs = jax.vmap(push, (0, 0, 0, None))(
            history, at(frames, step), first[step], depth
        )
    return obs


def _fits_in_word(image: Array, depth: int) -> bool:
    return image.dtype == jnp.uint8 and depth <= _BYTES_IN_WORD


def _filled(leaf: Array, depth: int) -> Array | None:
    """A history that holds only this frame. What is not an image has none."""
    if leaf.ndim != 3:
        return None
    if _fits_in_word(leaf, depth):
        return leaf.astype(jnp.uint32) * np.uint32(0x01010101)
    return jnp.tile(leaf, depth)


def stacked(history: Tree, obs: Tree, depth: int) -> Tree:
    """The observation whose newest frame is `obs`, once that is in the history."""

    def read(new: Array, kept: Array | None) -> Array:
        if kept is None:
            return new
        if not _fits_in_word(new, depth):
            return kept
        frames = jax.lax.bitcast_convert_type(kept, jnp.uint8)[..., -depth:]  # [H, W, C, depth]
        return frames.swapaxes(2, 3).reshape(*new.shape[:2], -1)

    return jax.tree.map(read, obs, history)
