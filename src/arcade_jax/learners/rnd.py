"""Curiosity by random network distillation (Burda et al., 2018)."""

import dataclasses
from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import Array
from jax.typing import DTypeLike

from arcade_jax.envs.env import Tree
from arcade_jax.nets.torsos import MLP, dense
from arcade_jax.rl.metrics import Mean, Metrics
from arcade_jax.rl.minibatches import take
from arcade_jax.rl.rewards import RewardScaler

_TRAINING_SHARE = 4  # the predictor learns from one sample in so many


class Embedding(nn.Module):
    """The shape of both the fixed target and its predictor."""

    layers: tuple[int, ...]
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, obs: Tree) -> Array:
        hidden = MLP(self.layers[:-1], self.dtype)(obs)
        return dense(self.layers[-1], self.dtype)(hidden).astype(jnp.float32)


class RNDState(struct.PyTreeNode):
    """Both networks, and the scale of the bonus."""

    target: Tree
    predictor: Tree
    optimizer: optax.OptState
    scaler: RewardScaler


@dataclasses.dataclass(frozen=True)
class RND:
    """Pays for reaching observations whose random embedding a predictor still gets wrong."""

    embedding: Embedding
    scale: Callable[[Tree], Tree]  # from stored observations to network input
    learning_rate: float
    gamma: float

    def init(self, key: Array, obs: Tree) -> RNDState:
        """`obs` is a batch with one observation an env."""
        target, predictor = (self.embedding.init(k, self.scale(obs)) for k in jax.random.split(key))
        return RNDState(
            target=target,
            predictor=predictor,
            optimizer=optax.adam(self.learning_rate).init(predictor),
            scaler=RewardScaler.create(len(jax.tree.leaves(obs)[0])),
        )

    def bonus(
        self, state: RNDState, obs: Tree, last_obs: Tree, weights: Array
    ) -> tuple[RNDState, Array]:
        """The bonus `[T, B]` for leaving each of `obs` `[T, B, ...]`; `last_obs` follows them."""
        errors = jax.lax.map(
            lambda obs: self._errors(state.predictor, state, obs),
            obs,
        )
        reached = jnp.vstack([errors[1:], self._errors(state.predictor, state, last_obs)]) * weights
        # Curiosity outlives an episode, so the running return is never cut.
        decays = jnp.full_like(reached, self.gamma)
        scaler, bonus = state.scaler.scale("return", reached, decays=decays, weights=weights)
        return state.replace(scaler=scaler), bonus

    def learn(self, key: Array, state: RNDState, obs: Tree) -> tuple[RNDState, Metrics]:
        """Takes one gradient step on a random quarter of `obs` `[T, B, ...]`."""
        steps, envs = jax.tree.leaves(obs)[0].shape[:2]
        size = max(steps * envs // _TRAINING_SHARE, 1)
        sample = take(obs, jax.random.randint(key, (size,), 0, steps * envs))
        loss, gradients = jax.value_and_grad(
            lambda predictor: self._errors(predictor, state, sample).mean()
        )(state.predictor)
        updates, optimizer = optax.adam(self.learning_rate).update(gradients, state.optimizer)
        predictor = optax.apply_updates(state.predictor, updates)
        return state.replace(predictor=predictor, optimizer=optimizer), {"loss/rnd": Mean.of(loss)}

    def _errors(self, predictor: Tree, state: RNDState, obs: Tree) -> Array:
        guess, target = (
            jnp.asarray(self.embedding.apply(weights, self.scale(obs)))
            for weights in (predictor, state.target)
        )
        return jnp.mean((guess - target) ** 2, axis=-1)
