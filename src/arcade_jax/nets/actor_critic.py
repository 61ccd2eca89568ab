"""A torso with a head for the actions and a head for the state's value."""

import dataclasses
from typing import Any, Literal, cast

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

from arcade_jax import registry
from arcade_jax.config.schema import ModelConfig
from arcade_jax.envs.env import ActionMask, Env, Observation, Tree, Weights, blank
from arcade_jax.envs.jax_settings import in_32_bits, standard_promotion
from arcade_jax.errors import InputError
from arcade_jax.nets.memory import GRU, NO_ACTION, Memory
from arcade_jax.nets.torsos import MLP, dense, mean_over_actions

FORBIDDEN = -1e9  # the logit or value of a masked action; finite, so that 0 times it is 0


class ActorCritic(nn.Module):
    """Maps a batch of pooled observations to logits or action values `[B, A]`, and values `[B]`."""

    torso: nn.Module
    num_actions: int
    highs: tuple[float, ...]  # of each observation leaf
    head: Literal["policy", "q", "dueling"] = "policy"
    head_hidden: tuple[int, ...] = ()
    recurrent: int = 0  # the GRU's width
    previous_actions: int = 0
    previous_actions_hidden: tuple[int, ...] = ()
    dtype: DTypeLike = jnp.float32

    @nn.nowrap
    @standard_promotion()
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
    def __call__(
        self, pooled: Observation, memory: Memory, first: Tree, action_mask: ActionMask = None
    ) -> tuple[Array, Array, Memory]:
        inputs = self.scale(pooled)
        if self.previous_actions:
            memory = memory.replace(actions=jnp.where(first[:, None], NO_ACTION, memory.actions))
            taken = jax.nn.one_hot(memory.actions, self.num_actions, dtype=self.dtype)
            encoder = MLP(self.previous_actions_hidden, self.dtype, name="previous_actions_layers")
            inputs = (inputs, encoder(taken))
        features = self.torso(inputs)
        if features.ndim == 3 and len(features) != self.num_actions:
            raise InputError(f"network gives {len(features)} rows for {self.num_actions} actions")
        if self.recurrent:
            features, hidden = self._recall(features, memory.hidden, first)
            memory = memory.replace(hidden=hidden)
        return *self._heads(features, action_mask), memory

    def _recall(self, features: Array, hidden: Array, first: Array) -> tuple[Array, Array]:
        """Joins the GRU's state to the features, which keep their direct way to the heads."""
        summary = mean_over_actions(features) if features.ndim == 3 else features
        steps = (-1, len(hidden))
        hidden, states = GRU(self.dtype)(
            hidden, summary.reshape(*steps, summary.shape[-1]), first.reshape(steps)
        )
        states = jnp.broadcast_to(
            jax.lax.collapse(states, 0, 2), (*features.shape[:-1], self.recurrent)
        )
        return jnp.concatenate([features, states.astype(features.dtype)], axis=-1), hidden

    def _heads(self, features: Array, action_mask: ActionMask) -> tuple[Array, Array]:
        def masked(outputs: Array) -> Array:
            return outputs if action_mask is None else jnp.where(action_mask, outputs, FORBIDDEN)

        per_action = features.ndim == 3
        actor = MLP(self.head_hidden, self.dtype)(features.reshape(-1, features.shape[-1]))
        width = 1 if per_action else self.num_actions
        outputs = dense(width, jnp.float32, gain=0.01, name="policy_head")(actor)
        outputs = outputs.reshape(self.num_actions, -1).T if per_action else outputs
        if self.head == "q":
            return masked(outputs), masked(outputs).max(axis=1)
        critic = MLP(self.head_hidden, self.dtype)(
            mean_over_actions(features) if per_action else features
        )
        value = dense(1, jnp.float32, gain=1.0, name="value_head")(critic)
        if self.head == "policy":
            return masked(outputs), value[:, 0]
        outputs += value - outputs.mean(axis=1, keepdims=True)  # Wang et al., 2016
        return masked(outputs), masked(outputs).max(axis=1)

    @nn.nowrap
    @standard_promotion()
    def step(
        self,
        weights: Weights,
        pooled: Observation,
        memory: Memory,
        first: Tree,
        action_mask: ActionMask = None,
    ) -> tuple[Array, Array, Memory]:
        """Applies the network with these weights, forgetting the past where `first`.

        With a GRU, the batch may be several steps of `len(memory.hidden)` envs, time-major.
        """
        outputs = self.apply({"params": weights}, pooled, memory, first, action_mask)
        return cast(tuple[Array, Array, Memory], outputs)

    @nn.nowrap
    def run(
        self, weights: Weights, pooled: Observation, action_mask: ActionMask = None
    ) -> tuple[Array, Array]:
        """`step` for a network that has no memory."""
        return self.step(weights, pooled, Memory(), None, action_mask)[:2]

    @nn.nowrap
    def blank_memory(self, count: int) -> Memory:
        actions = jnp.full((count, self.previous_actions), NO_ACTION, jnp.int32)
        return Memory(
            hidden=jnp.zeros((count, self.recurrent), jnp.float32) if self.recurrent else None,
            actions=actions if self.previous_actions else None,
        )

    @nn.nowrap
    @in_32_bits
    def initial_weights(self, key: Array, env: Env) -> Weights:
        pooled = self.pool(blank(env.observation_spec, 1))
        return self.init(key, pooled, self.blank_memory(1), jnp.ones(1, bool))["params"]


def build_network(model: ModelConfig, env: Env, **options: Any) -> ActorCritic:
    """The network that `model` describes, sized for `env`. `options` are `ActorCritic`'s."""
    dtype, torso = (
        jnp.dtype(model.compute_dtype),
        registry.look_up("network", model.network, registry.TORSOS),
    )
    specs = tuple(jax.tree.leaves(env.observation_spec))
    settings = dict(model) | {
        "dtype": dtype,
        "action_names": env.action_names,
        "observation_specs": specs,
    }
    wanted = {field.name for field in dataclasses.fields(torso)}
    return ActorCritic(
        torso=torso(**{name: value for name, value in settings.items() if name in wanted}),
        num_actions=env.num_actions,
        highs=tuple(spec.high for spec in specs),
        head_hidden=model.head_hidden,
        dtype=dtype,
        **options,
    )
