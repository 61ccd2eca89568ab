"""A torso with a policy head and a value head."""

import dataclasses
from typing import cast

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

from arcade_jax import registry
from arcade_jax.config.schema import ModelConfig
from arcade_jax.envs.env import Env, Tree
from arcade_jax.errors import InputError
from arcade_jax.nets.torsos import MLP, dense, mean_over_actions


class ActorCritic(nn.Module):
    """Maps a batch of pooled observations to logits `[B, A]` and values `[B]`."""

    torso: nn.Module
    num_actions: int
    highs: tuple[float, ...]  # of each observation leaf
    head_hidden: tuple[int, ...] = ()
    dtype: DTypeLike = jnp.float32

    @nn.nowrap
    def pool(self, obs: Tree) -> Tree:
        """Applies the torso's fixed `pool` method, if it has one. Rollouts store the result."""
        return self.torso.pool(obs) if hasattr(self.torso, "pool") else obs

    @nn.nowrap
    def scale(self, pooled: Tree) -> Tree:
        """Casts to the compute type, and divides integer leaves by their greatest value."""
        leaves, structure = jax.tree.flatten(pooled)
        scaled = [
            leaf.astype(self.dtype) / (high if jnp.issubdtype(leaf.dtype, jnp.integer) else 1)
            for leaf, high in zip(leaves, self.highs, strict=True)
        ]
        return jax.tree.unflatten(structure, scaled)

    @nn.compact
    def __call__(self, pooled: Tree) -> tuple[Array, Array]:
        features = self.torso(self.scale(pooled))
        per_action = features.ndim == 3
        if per_action and len(features) != self.num_actions:
            raise InputError(f"network gives {len(features)} rows for {self.num_actions} actions")
        actor = MLP(self.head_hidden, self.dtype)(features.reshape(-1, features.shape[-1]))
        critic = MLP(self.head_hidden, self.dtype)(
            mean_over_actions(features) if per_action else features
        )
        width = 1 if per_action else self.num_actions
        logits = dense(width, jnp.float32, gain=0.01, name="policy_head")(actor)
        value = dense(1, jnp.float32, gain=1.0, name="value_head")(critic)
        return logits.reshape(self.num_actions, -1).T if per_action else logits, value[:, 0]

    @nn.nowrap
    def run(self, weights: Tree, pooled: Tree) -> tuple[Array, Array]:
        """Applies the network with these weights."""
        return cast(tuple[Array, Array], self.apply({"params": weights}, pooled))

    @nn.nowrap
    def initial_weights(self, key: Array, env: Env) -> Tree:
        return self.init(key, self.pool(blank_observation(env)))["params"]


def blank_observation(env: Env) -> Tree:
    """A batch of one observation, all zeros."""
    return jax.tree.map(lambda spec: jnp.zeros((1, *spec.shape), spec.dtype), env.observation_spec)


def build_network(config: ModelConfig, env: Env) -> ActorCritic:
    """The network that `config` describes, sized for `env`."""
    dtype = jnp.dtype(config.compute_dtype)
    torso = registry.look_up("network", config.network, registry.TORSOS)
    settings = dict(config) | {"dtype": dtype}
    wanted = {field.name for field in dataclasses.fields(torso)}
    return ActorCritic(
        torso=torso(**{name: value for name, value in settings.items() if name in wanted}),
        num_actions=env.num_actions,
        highs=tuple(spec.high for spec in jax.tree.leaves(env.observation_spec)),
        head_hidden=config.head_hidden,
        dtype=dtype,
    )
