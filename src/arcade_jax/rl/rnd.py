"""Curiosity by random network distillation (Burda et al., 2018)."""

import dataclasses
import functools
import math
from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from jax.typing import DTypeLike

from arcade_jax.envs.env import Tree
from arcade_jax.nets.torsos import MLP, dense
from arcade_jax.rl import shards
from arcade_jax.rl.metrics import Metrics
from arcade_jax.rl.minibatches import take
from arcade_jax.rl.optimizers import Optimizer, Trainable
from arcade_jax.rl.rewards import RewardScaler

_TRAINING_SHARE = 4  # the predictor learns from one sample in so many
_ADAM = Optimizer("adam", math.inf)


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
    predictor: Trainable
    scaler: RewardScaler


@dataclasses.dataclass(frozen=True)
class RND:
    """Pays for reaching observations whose random embedding a predictor still gets wrong."""

    layers: tuple[int, ...]  # the widths of both networks, the output last
    scale: Callable[[Tree], Tree]  # from stored observations to network input
    learning_rate: float
    gamma: float
    dtype: DTypeLike = jnp.float32

    @property
    def embedding(self) -> Embedding:
        return Embedding(self.layers, self.dtype)

    def init(self, key: Array, obs: Tree) -> RNDState:
        """`obs` is a batch with one observation an env."""
        target, predictor = (self.embedding.init(k, self.scale(obs)) for k in jax.random.split(key))
        return RNDState(
            target=target,
            predictor=_ADAM.init(predictor),
            scaler=RewardScaler.create(len(jax.tree.leaves(obs)[0])),
        )

    def bonus(
        self, state: RNDState, obs: Tree, last_obs: Tree, mask: Array
    ) -> tuple[RNDState, Array]:
        """The bonus `[T, B]` for leaving each of `obs` `[T, B, ...]`; `last_obs` follows them."""
        errors = functools.partial(self._errors, state.predictor.weights, state)
        reached = jnp.vstack([jax.lax.map(errors, obs)[1:], errors(last_obs)]) * mask
        # Curiosity outlives an episode, so the running return is never cut.
        decays = jnp.full_like(reached, self.gamma)
        scaler, bonus = state.scaler.scale("return", reached, decays=decays, mask=mask)
        return state.replace(scaler=scaler), bonus

    def learn(self, key: Array, state: RNDState, obs: Tree) -> tuple[RNDState, Metrics]:
        """Takes one gradient step on a random quarter of `obs` `[T, B, ...]`."""
        steps, envs = jax.tree.leaves(obs)[0].shape[:2]
        keys, count = shards.keys(key, envs), max(steps // _TRAINING_SHARE, 1)
        rows = jax.vmap(lambda key: jax.random.randint(key, (count,), 0, steps, jnp.int32))(keys)
        sample = take(obs, (rows.T * envs + jnp.arange(envs)).ravel())

        def loss(weights: Tree, sample: Tree) -> tuple[Array, dict[str, Array]]:
            errors = self._errors(weights, state, sample)
            return errors, {"loss/rnd": errors}

        predictor, metrics = _ADAM.apply_gradients(
            loss,
            state.predictor,
            sample,
            rate=self.learning_rate,
            mask=jnp.ones(rows.size, jnp.float32),
        )
        return state.replace(predictor=predictor), metrics

    def _errors(self, predictor: Tree, state: RNDState, obs: Tree) -> Array:
        guess, target = (
            jnp.asarray(self.embedding.apply(weights, self.scale(obs)))
            for weights in (predictor, state.target)
        )
        return jnp.mean((guess - target) ** 2, axis=-1)
