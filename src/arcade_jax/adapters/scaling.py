"""Integer observations as fractions, for networks that do not scale their own inputs."""

import dataclasses

import jax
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
        return (leaf.astype(np.float32) / spec.high).clip(spec.low / spec.high, 1)

    return jax.tree.map(convert, specs, obs)


def _needs_scaling(spec: Spec) -> bool:
    return np.issubdtype(spec.dtype, np.integer) and spec.high > 1
