"""Scoring a Pong policy in the real Atari game."""

import contextlib
from pathlib import Path
from typing import Any

import jax
import numpy as np

from arcade_jax.envs.arrays import at
from arcade_jax.envs.env import TimeStep, Tree
from arcade_jax.evaluation.scoring import as_count, fresh_key, prepare, summary_of
from arcade_jax.hardware import compiling
from arcade_jax.rl.policy import Policy


@compiling.cached()
def evaluate_in_ale(
    policy: Policy | str | Path,
    *,
    episodes: int = 100,
    seed: int = 0,
    greedy: bool | None = None,
    final: bool = False,
    **params: Any,
) -> dict[str, Any]:
    """Like `evaluate`, but a Pong policy plays the real game in the Arcade Learning Environment."""
    from arcade_jax.games.pong.ale import RealPong

    key, episodes = fresh_key(seed), as_count("episodes", episodes)
    policy = prepare(policy, greedy, params, final=final)

    @jax.jit
    def act(key: jax.Array, carry: Tree, now: TimeStep) -> tuple[jax.Array, Tree, jax.Array]:
        keys = jax.random.split(key, len(now.first) + 1)
        return keys[0], *jax.vmap(policy.act)(keys[1:], carry, now.obs, first=now.first)

    ale = RealPong(policy.env, policy.params, num_envs=episodes, seed=seed)
    with contextlib.closing(ale):
        acting, (lengths, actions) = np.arange(episodes), np.zeros((2, episodes), int)
        carry, now = jax.vmap(lambda _: policy.initial_carry())(acting), ale.reset()
        while not now.last.all():
            # One long match must not keep the network running for all that have ended.
            if 4 * np.sum(playing := ~now.last[acting]) <= len(acting):
                acting, carry = acting[playing], at(carry, playing)
            lengths += ~now.last
            key, carry, actions[acting] = act(key, carry, at(now, acting))
            now = ale.step(actions)
    return summary_of(now.outcome | {"length": lengths}, policy)
