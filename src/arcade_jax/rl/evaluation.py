"""Scoring a policy on whole episodes."""

import functools
from typing import TypeAlias

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcade_jax.envs.arrays import select
from arcade_jax.envs.env import Tree
from arcade_jax.rl.policy import Policy
from arcade_jax.rl.rollout import Games

Episodes: TypeAlias = dict[str, Array]
"""`score`, `success` and the rest of `Games.outcome`, each with one entry an episode."""


class Play(struct.PyTreeNode):
    """A policy at play in a batch of its env."""

    key: Array
    games: Games
    carry: Tree  # the policy's, for each game

    @classmethod
    def begin(cls, key: Array, policy: Policy, count: int) -> "Play":
        reset_key, key = jax.random.split(key)
        games = Games.reset(reset_key, policy.env, lambda _: policy.params, count)
        return cls(key, games, jax.vmap(lambda _: policy.initial_carry())(jnp.arange(count)))

    def step(self, policy: Policy) -> "Play":
        now, count = self.games.timestep, len(self.games.lengths)
        keys = jax.random.split(self.key, 2 * count + 1)
        carry, action = jax.vmap(policy.act)(keys[:count], self.carry, now.obs, first=now.first)
        games = self.games.step(keys[count:-1], policy.env, lambda _: policy.params, action)
        return Play(keys[-1], games, carry)


@functools.partial(jax.jit, static_argnames="count")
def play_episodes(key: Array, policy: Policy, count: int) -> Episodes:
    """Plays exactly one episode in each of `count` envs, so that short ones are not favoured."""

    def step(loop: tuple[Play, Episodes, Array]) -> tuple[Play, Episodes, Array]:
        play, episodes, ended = loop
        play = play.step(policy)
        return play, select(ended, episodes, play.games.outcome), ended | play.games.timestep.last

    play = Play.begin(key, policy, count)
    loop = (play, play.games.outcome, jnp.zeros(count, bool))
    return jax.lax.while_loop(lambda loop: ~loop[2].all(), step, loop)[1]
