"""Playing many envs side by side."""

import functools
from collections.abc import Callable, Collection

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcade_jax.envs.env import Env, TimeStep, Tree
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.envs.randomness import uniform
from arcade_jax.rl import shards
from arcade_jax.rl.metrics import Mean, Metrics

type ParamsOf = Callable[[Array], Tree]
"""Gives the params of the env with a given index."""

type Act = Callable[[Array, Tree, TimeStep], tuple[Tree, Array, Tree]]
"""`(uniform, memory, timestep) -> (memory, action, record)`, with a uniform sample for each env."""

_AGENTS_STREAM = 1000


class Games(struct.PyTreeNode):
    """A batch of envs in play."""

    state: Tree  # [B, ...]
    timestep: TimeStep  # [B, ...]; the latest
    returns: Array  # float32 [B]; the episode's rewards so far
    lengths: Array  # int32 [B]; its steps so far
    survival: Array  # float32 [B]; the product of its discounts: in a dream, the chance it goes on

    @classmethod
    @standard_promotion()
    def reset(cls, keys: Array, env: Env, params_of: ParamsOf) -> "Games":
        state, timestep = jax.vmap(lambda key, index: env.reset(key, params_of(index)))(
            keys, jnp.arange(len(keys))
        )
        zeros = jnp.zeros(len(keys), jnp.int32)
        return cls(state, timestep, zeros.astype(jnp.float32), zeros, timestep.discount)

    @standard_promotion()
    def step(self, keys: Array, env: Env, params_of: ParamsOf, actions: Array) -> "Games":
        state, timestep = jax.vmap(
            lambda key, state, action, index: env.step(key, state, action, params_of(index))
        )(keys, self.state, actions, jnp.arange(len(actions)))
        return Games(
            state=state,
            timestep=timestep,
            returns=jnp.where(timestep.first, 0, self.returns + self.survival * timestep.reward),
            lengths=jnp.where(timestep.first, 0, self.lengths + 1),
            survival=jnp.where(timestep.first, 1, self.survival) * timestep.discount,
        )

    @property
    def outcome(self) -> dict[str, Array]:
        """What each episode would be reported as, if it ended now."""
        return {**self.timestep.outcome, "return": self.returns, "length": self.lengths}


class Trajectory(struct.PyTreeNode):
    """A rollout's transitions."""

    action: Array  # int32 [T, B]
    record: Tree  # [T, B, ...]; whatever the agent kept of the time step that it acted on
    reward: Array  # float32 [T, B]
    discount: Array  # float32 [T, B]; 0 at termination, and without gamma
    first: Array  # bool [T, B]; the step reset the env, so it is no transition
    last: Array  # bool [T, B]; the step ended the episode
    outcome: dict[str, Array]  # [T, B]; what the episode is reported as, where it ended
    mask: Array  # float32 [T, B]; 0 on a reset; else 1, or in a dream the chance of getting here


def reported(outcome: dict[str, Array], lacking: Collection[str] = ()) -> dict[str, Array]:
    """Leaves out what a game is `lacking`, and the level's number, which has no mean."""
    return {name: value for name, value in outcome.items() if name not in ("level", *lacking)}


def episode_metrics(outcome: dict[str, Array], last: Array, lacking: Collection[str]) -> Metrics:
    """Means over the episodes that ended."""
    measures = reported(outcome, lacking)
    return {f"train/{name}": Mean.of(value, last) for name, value in measures.items()}


def rollout(
    key: Array,
    env: Env,
    params_of: ParamsOf,
    start: tuple[Games, Tree],
    act: Act,
    steps: int,
) -> tuple[tuple[Games, Tree], Trajectory]:
    """Plays `steps` steps from some games and the agent's memory of them."""

    # The clones compile to nothing. `jax_debug_key_reuse` takes keys that were transposed, here or
    # by a `vmap` over seeds, for used ones.
    def step(loop: tuple[Games, Tree], keys: Array) -> tuple[tuple[Games, Tree], Trajectory]:
        before, memory = loop
        keys = jax.random.clone(keys)
        memory, action, record = act(jax.vmap(_uniform)(keys), memory, before.timestep)
        games = before.step(keys, env, params_of, action)
        now = games.timestep
        return (games, memory), Trajectory(
            action,
            record,
            now.reward,
            now.discount,
            now.first,
            now.last,
            games.outcome,
            before.survival * ~now.first,
        )

    split = functools.partial(jax.random.split, num=steps)
    keys = jax.vmap(split, out_axes=1)(shards.keys(key, len(start[0].lengths)))
    return jax.lax.scan(step, start, jax.random.clone(keys))


def _uniform(key: Array) -> Array:
    """Independent of what a game draws from the same key."""
    return uniform(key, stream=_AGENTS_STREAM)
