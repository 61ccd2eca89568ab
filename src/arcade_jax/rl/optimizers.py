"""Gradient steps. The learner gives the rate of each, by its own schedule."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import Array
from jax.typing import ArrayLike

from arcade_jax.envs.env import Tree, Weights
from arcade_jax.envs.jax_settings import in_32_bits
from arcade_jax.errors import InputError
from arcade_jax.rl import shards
from arcade_jax.rl.metrics import Mean, Metrics
from arcade_jax.rl.muon import muon

type Loss = Callable[[Weights, Tree], tuple[Array, dict[str, Array]]]
"""From weights and a batch to each sample's loss, `[B]`, and metrics, each `[B]` too."""

COPIES = 4  # of the weights in training: themselves, their gradients, and two moments


class Trainable(struct.PyTreeNode):
    """Weights, and their optimiser's state."""

    weights: Weights
    moments: optax.OptState


class Optimizer:
    """Adam, RMSprop, or Muon for the hidden layers' matrices and Adam for the rest."""

    def __init__(self, name: str, max_gradient_norm: float) -> None:
        rule = optax.rmsprop(1.0, decay=0.99) if name == "rmsprop" else optax.adam(1.0, eps=1e-5)
        if name in ("muon", "scaled-muon"):
            hidden = muon() if name == "muon" else optax.chain(scale_by_input_rms(), muon())
            # The many small leaves move as one vector, which is far less to compile.
            rule = optax.partition({True: hidden, False: optax.flatten(rule)}, _is_hidden_matrix)
        self._rule = optax.chain(optax.clip_by_global_norm(max_gradient_norm), rule)

    @in_32_bits
    def init(self, weights: Weights) -> Trainable:
        return Trainable(weights, self._rule.init(weights))

    def apply_gradients(
        self,
        loss: Loss,
        trainable: Trainable,
        batch: Tree,
        *,
        rate: ArrayLike,
        mask: Array,
        count: Array | None = None,
    ) -> tuple[Trainable, Metrics]:
        """Takes a step down the mean of a loss, over the samples of all devices.

        Args:
            loss: Gives a value for each sample of this device's part of the batch.
            trainable: The weights that `loss` takes.
            batch: Its second argument.
            rate: The learning rate.
            mask: float32 `[B]`, each sample's share in the means; 0 for one that is no transition.
            count: The sum of `mask` over all devices, if that is known already.

        Returns:
            The new weights, and the mean of each of the loss's metrics.
        """
        count = shards.total(jnp.sum(mask, dtype=jnp.float32)) if count is None else count

        def share(weights: Weights) -> tuple[Array, Metrics]:
            losses, metrics = loss(weights, batch)
            for name, values in ({"the loss": losses} | metrics).items():
                if jnp.shape(values) not in ((), mask.shape):
                    raise InputError(
                        f"{name} must have a value for each sample, {mask.shape}, not "
                        f"{jnp.shape(values)}"
                    )
            means = {name: Mean.of(values, mask) for name, values in metrics.items()}
            return Mean.of(losses, mask).total / jnp.maximum(count, 1e-8), means

        gradients, metrics = jax.grad(share, has_aux=True)(trainable.weights)
        return self.step(trainable, gradients, rate), metrics

    def step(self, trainable: Trainable, gradients: Weights, rate: ArrayLike) -> Trainable:
        """Follows the sum of the devices' gradients."""
        steps, moments = in_32_bits(self._rule.update)(
            shards.total(gradients), trainable.moments, trainable.weights
        )
        return Trainable(optax.tree.add_scale(trainable.weights, rate, steps), moments)


def scale_by_input_rms(decay: float = 0.99, damping: float = 0.01) -> optax.GradientTransformation:
    """Divides the gradient of each input's weights by its running root mean square.

    Muon evens out a layer's outputs, but not its inputs when those are many more. So an input that
    is seldom lit, such as a far cell of a grid, would hardly be learned. `damping` is the share of
    the layer's mean square that is added to each input's.
    """

    def init(weights: Weights) -> Tree:
        return jax.tree.map(lambda leaf: jnp.zeros_like(leaf[..., :1]), weights)

    def update(gradients: Weights, squares: Tree, weights: Weights = None) -> tuple[Tree, Tree]:
        def average(gradient: Array, square: Array) -> Array:
            return decay * square + (1 - decay) * jnp.mean(gradient**2, axis=-1, keepdims=True)

        def scale(gradient: Array, square: Array) -> Array:
            # Relative to the layer's mean, which leaves no bias at the start to correct.
            return gradient * jax.lax.rsqrt(square / (square.mean() + 1e-30) + damping)

        squares = jax.tree.map(average, gradients, squares)
        return jax.tree.map(scale, gradients, squares), squares

    return optax.GradientTransformation(init, update)


def _is_hidden_matrix(weights: Tree) -> Tree:
    return jax.tree.map_with_path(
        lambda path, leaf: leaf.ndim >= 2 and not path[-2].key.endswith("head"), weights
    )
