"""Gradient steps. The learner gives the rate of each, by its own schedule."""

from collections.abc import Callable

import jax
import optax
from flax import struct
from jax.typing import ArrayLike

from arcade_jax.envs.env import Tree
from arcade_jax.envs.jax_settings import in_32_bits
from arcade_jax.rl import shards

COPIES = 4  # of the weights in training: themselves, their gradients, and two moments


class Trainable(struct.PyTreeNode):
    """Weights, and their optimiser's state."""

    weights: Tree
    moments: optax.OptState


class Optimizer:
    """Adam, RMSprop, or Muon for the hidden layers' matrices and Adam for the rest."""

    def __init__(self, name: str, max_gradient_norm: float) -> None:
        rule = optax.rmsprop(1.0, decay=0.99) if name == "rmsprop" else optax.adam(1.0, eps=1e-5)
        if name == "muon":
            # consistent_rms gives Muon's steps the size of Adam's, so that one rate serves both.
            muon = optax.contrib.muon(
                1.0, beta=0.9, consistent_rms=0.4, muon_weight_dimension_numbers=_as_matrices
            )
            # The many small leaves move as one vector, which is far less to compile.
            rule = optax.partition({True: muon, False: optax.flatten(rule)}, _is_hidden_matrix)
        self._rule = optax.chain(optax.clip_by_global_norm(max_gradient_norm), rule)

    @in_32_bits
    def init(self, weights: Tree) -> Trainable:
        return Trainable(weights, self._rule.init(weights))

    def descend(
        self, loss: Callable, rate: ArrayLike, trainable: Trainable, batch: Tree
    ) -> tuple[Trainable, Tree]:
        """Takes a step down `loss(weights, batch)`, which returns its shard's share and metrics."""
        gradients, metrics = jax.grad(loss, has_aux=True)(trainable.weights, batch)
        steps, moments = in_32_bits(self._rule.update)(
            shards.total(gradients), trainable.moments, trainable.weights
        )
        return Trainable(optax.tree.add_scale(trainable.weights, rate, steps), moments), metrics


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
