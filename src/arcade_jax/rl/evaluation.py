"""Scoring a policy on whole episodes."""

import functools

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from jax.typing import ArrayLike

from arcade_jax.envs import levels
from arcade_jax.envs.arrays import select
from arcade_jax.envs.env import Tree
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.rl.policy import Policy
from arcade_jax.rl.rollout import Games

type Episodes = dict[str, Array]
"""`score`, `success` and the rest of `Games.outcome`, each with one entry an episode."""


class Play(struct.PyTreeNode):
    """A policy at play in a batch of its env."""

    key: Array
    games: Games
    carry: Tree  # the policy's, for each game

    @classmethod
    @standard_promotion()
    def begin(cls, key: Array, policy: Policy, count: int, offset: ArrayLike = 0) -> "Play":
        """Starts the games. If there are levels, they take them in turn from number `offset`."""

        def params_of(index: Array) -> Tree:
            return levels.in_turn(policy.env.game, policy.params, offset + index)

        reset_key, key = jax.random.split(key)
        games = Games.reset(jax.random.split(reset_key, count), policy.env, params_of)
        return cls(key, games, jax.vmap(lambda _: policy.initial_carry())(jnp.arange(count)))

    @property
    def game_keys(self) -> Array:
        """The keys that the games will get in the next step."""
        return jax.random.split(jax.random.fold_in(self.key, 0), len(self.games.lengths))

    def step(self, policy: Policy, forced: Array | int = -1) -> tuple["Play", Array]:
        """Plays one step, and returns its actions. `forced` ones are taken, if allowed.

        A `forced` action of -1 leaves the choice to the policy.
        """
        now = self.games.timestep
        keys = jax.random.split(jax.random.fold_in(self.key, 1), len(now.first) + 1)
        key, keys = keys[0], keys[1:]
        carry, outputs, _ = jax.vmap(policy.think)(
            keys, self.carry, now.obs, now.first, now.action_mask
        )
        chosen = jax.vmap(policy.choose)(keys, outputs)
        action = jnp.where(forced < 0, chosen, jnp.int32(forced))
        if now.action_mask is not None:
            action = jnp.where(now.action_mask[jnp.arange(len(action)), action], action, chosen)
        games = self.games.step(self.game_keys, policy.env, lambda _: policy.params, action)
        return Play(key, games, jax.vmap(policy.remember)(carry, action)), action


def play_episodes(key: Array, policy: Policy, count: int, offset: int = 0) -> Episodes:
    """Plays exactly one episode in each of `count` envs, so that short ones are not favoured."""
    return _play(key, policy.replace(config=None), count, offset)  # one program serves all seeds


@functools.partial(jax.jit, static_argnames="count")
def _play(key: Array, policy: Policy, count: int, offset: int) -> Episodes:
    def step(loop: tuple[Play, Episodes, Array]) -> tuple[Play, Episodes, Array]:
        play, episodes, ended = loop
        play, _ = play.step(policy)
        return play, select(ended, episodes, play.games.outcome), ended | play.games.timestep.last

    play = Play.begin(key, policy, count, offset)
    loop = (play, play.games.outcome, jnp.zeros(count, bool))
    return jax.lax.while_loop(lambda loop: ~loop[2].all(), step, loop)[1]
