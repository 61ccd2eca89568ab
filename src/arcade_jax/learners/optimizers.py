"""Optimisers at a rate of 1. The learner multiplies their steps by its own schedule."""

import jax
import optax

from arcade_jax.envs.env import Tree


def build_optimizer(name: str, max_gradient_norm: float) -> optax.GradientTransformation:
    """Adam, or Muon for the hidden layers' matrices and Adam for the rest."""
    optimizer = optax.adam(1.0, eps=1e-5)
    if name == "muon":
        # consistent_rms gives Muon's steps the size of Adam's, so that one rate serves both.
        muon = optax.contrib.muon(
            1.0, beta=0.9, consistent_rms=0.4, muon_weight_dimension_numbers=_as_matrices
        )
        optimizer = optax.partition({True: muon, False: optimizer}, _is_hidden_matrix)
    return optax.chain(optax.clip_by_global_norm(max_gradient_norm), optimizer)


def _is_hidden_matrix(weights: Tree) -> Tree:
    return jax.tree.map_with_path(
        lambda path, leaf: leaf.ndim >= 2 and not path[-2].key.endswith("head"), weights
    )


def _as_matrices(weights: Tree) -> Tree:
    """A convolution's kernel counts as a matrix from its patch to its channels."""
    return jax.tree.map(
        lambda leaf: optax.contrib.MuonDimensionNumbers(tuple(range(leaf.ndim - 1)), leaf.ndim - 1),
        weights,
    )
