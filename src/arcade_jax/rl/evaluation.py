"""Scoring a policy on whole episodes."""

import functools
from typing import TypeAlias

import jax
import jax.numpy as jnp
from jax import Array

from arcade_jax.envs.env import Tree
from arcade_jax.rl.policy import Policy
from arcade_jax.rl.rollout import Games

Episodes: TypeAlias = dict[str, Array]
"""`score`, `success` and the rest of `Games.outcome`, each with one entry an episode."""


@functools.partial(jax.jit, static_argnames="count")
def play_episodes(key: Array, policy: Policy, count: int) -> Episodes:
    """Plays exactly one episode in each of `count` envs, so that short ones are not favoured."""

    def params_of(_: Array) -> Tree:
        return policy.params

    def step(loop: tuple) -> tuple:
        key, games, carry, episodes, ended = loop
        keys = jax.random.split(key, 2 * count + 1)
        now = games.timestep
        carry, action = jax.vmap(policy.act)(keys[:count], carry, now.obs, first=now.first)
        games = games.step(keys[count:-1], policy.env, params_of, action)
        episodes = jax.tree.map(functools.partial(jnp.where, ended), episodes, games.outcome)
        return keys[-1], games, carry, episodes, ended | games.timestep.last

    reset_key, key = jax.random.split(key)
    games = Games.reset(reset_key, policy.env, params_of, count)
    carry = jax.vmap(lambda _: policy.initial_carry())(jnp.arange(count))
    loop = (key, games, carry, games.outcome, jnp.zeros(count, bool))
    return jax.lax.while_loop(lambda loop: ~loop[-1].all(), step, loop)[-2]
