"""Observations as fractions and as one vector, for networks that take nothing else."""

import dataclasses
import math

import jax
import jax.numpy as jnp
import numpy as np

from arcade_jax.envs.env import Spec, Tree


def scaled_spec(specs: Tree) -> Tree:
    """The spec of what `scaled` returns."""

    def convert(spec: Spec) -> Spec:
        if not _needs_scaling(spec):
            return spec
        return dataclasses.replace(
            spec, dtype=np.float32, low=spec.low / spec.high, high=1, kind="real"
        )

    return jax.tree.map(convert, specs)


def scaled(specs: Tree, obs: Tree) -> Tree:
    """Divides each integer leaf by its greatest value, if that is above 1."""

    def convert(spec: Spec, leaf: jax.Array) -> jax.Array:
        if not _needs_scaling(spec):
            return leaf
        # XLA multiplies by the reciprocal, which can pass a bound by a rounding.
        return (leaf.astype(np.float32) / float(spec.high)).clip(float(spec.low / spec.high), 1)

    return jax.tree.map(convert, specs, obs)


def flat_spec(specs: Tree) -> Spec:
    """The spec of what `flat` returns."""
    leaves = jax.tree.leaves(scaled_spec(specs))
    size = sum(math.prod(spec.shape) for spec in leaves)
    low, high = min(spec.low for spec in leaves), max(spec.high for spec in leaves)
    return Spec((size,), np.float32, low, high)


def flat(specs: Tree, obs: Tree) -> jax.Array:
    """One game's observation, scaled and joined into a float32 vector."""
    leaves = jax.tree.leaves(scaled(specs, obs))
    return jnp.concatenate([leaf.astype(np.float32).ravel() for leaf in leaves])


def _needs_scaling(spec: Spec) -> bool:
    return np.issubdtype(spec.dtype, np.integer) and spec.high > 1
