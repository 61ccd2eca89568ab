"""Keeps the last few frames of each image in an observation, on the last axis, oldest first."""

import dataclasses

import jax
import jax.numpy as jnp
from jax import Array

from arcade_jax.envs.env import Spec, Tree


def stacked_spec(spec: Tree, depth: int) -> Tree:
    """The spec of an observation once its images are stacked."""

    def widen(leaf: Spec) -> Spec:
        if not leaf.is_image:
            return leaf
        return dataclasses.replace(leaf, shape=(*leaf.shape[:2], leaf.shape[2] * depth))

    return jax.tree.map(widen, spec)


def start(obs: Tree, depth: int) -> tuple[Tree, Tree]:
    """Returns the history and the stacked observation of an episode's first frame."""
    if depth == 1:
        return None, obs
    stacked = jax.tree.map(lambda leaf: jnp.tile(leaf, depth) if leaf.ndim == 3 else leaf, obs)
    return stacked, stacked


def push(history: Tree, obs: Tree, first: Array, depth: int) -> tuple[Tree, Tree]:
    """Adds a frame, and returns what `start` does. On `first` no older frame remains."""
    if depth == 1:
        return None, obs

    def shift(old: Array, new: Array) -> Array:
        if new.ndim != 3:
            return new
        shifted = jnp.concatenate([old[..., new.shape[2] :], new], axis=-1)
        return jnp.where(first, jnp.tile(new, depth), shifted)

    stacked = jax.tree.map(shift, history, obs)
    return stacked, stacked
