"""Scoring a policy on fresh episodes."""

import contextlib
import itertools
from pathlib import Path
from typing import Any

import jax
import numpy as np

from arcade_jax.config.schema import MAX_EPISODES
from arcade_jax.envs.arrays import at
from arcade_jax.envs.env import TimeStep, Tree
from arcade_jax.errors import InputError, as_whole
from arcade_jax.evaluation.statistics import summarize
from arcade_jax.hardware import compiling
from arcade_jax.learners.assembly import key_of, unmeasured, with_levels
from arcade_jax.rl.evaluation import play_episodes
from arcade_jax.rl.policy import Policy
from arcade_jax.storage.policies import load_policy

_SUITE = {"difficulty": (0, 1, 2, 3), "mode": (0, 1), "sticky": (0.0, 0.25)}
_CLEARED = 0.8  # the success rate at which a level counts as cleared
_FRESH = 2**31 - 1  # training folds smaller numbers into its seed


def prepare(policy: Policy | str | Path, greedy: bool | None, params: dict[str, Any]) -> Policy:
    """Loads a policy if it is named, and sets its action mode and its game's params."""
    if not isinstance(policy, Policy):
        policy = load_policy(policy)
    params = dict(params)
    if "levels" in params:
        env, chosen = with_levels(policy.env, policy.params, params.pop("levels"))
        policy = policy.replace(env=env, params=chosen)
    return policy.replace(
        params=policy.params.replace(**params), greedy=policy.greedy if greedy is None else greedy
    )


def fresh_key(seed: int) -> jax.Array:
    """A key that no training run uses, whatever its seed."""
    return jax.random.fold_in(key_of(as_whole("seed", seed, 0, 2**31 - 1)), _FRESH)


@compiling.cached()
def evaluate(
    policy: Policy | str | Path,
    *,
    episodes: int = 1000,
    seed: int = 0,
    greedy: bool | None = None,
    batch: int = 1000,
    **params: Any,
) -> dict[str, Any]:
    """Plays fresh episodes and summarises them.

    Args:
        policy: A policy, a shipped name or a run folder.
        episodes: How many to play.
        seed: Picks the episodes.
        greedy: Overrides the policy's action mode.
        batch: The most episodes to play at once.
        **params: Changes to the game's params, such as `difficulty=3`, or other `levels`.

    Returns:
        Means and intervals. A game with levels plays them in turn, and `levels` has a row for each.
    """
    key, episodes = fresh_key(seed), as_count("episodes", episodes)
    policy, batch = prepare(policy, greedy, params), min(as_count("batch", batch), episodes)
    batches = [
        jax.device_get(play_episodes(jax.random.fold_in(key, start), policy, batch, start))
        for start in range(0, episodes, batch)
    ]
    played = jax.tree.map(lambda *parts: np.concatenate(parts)[:episodes], *batches)
    return _report(played, policy)


def suite(policy: Policy) -> list[dict[str, Any]]:
    """Each combination of difficulty, mode and sticky probability, as far as the game has them."""
    grid = {name: values for name, values in _SUITE.items() if hasattr(policy.params, name)}
    return [dict(zip(grid, row, strict=True)) for row in itertools.product(*grid.values())]


def evaluate_suite(policy: Policy | str | Path, **options: Any) -> list[dict[str, Any]]:
    """Calls `evaluate` at each setting of the `suite`, and returns a row for each."""
    if fixed := [name for name in _SUITE if name in options]:
        raise InputError(f"the suite varies {fixed[0]}, so it cannot also be fixed")
    policy = prepare(policy, None, {})
    return [setting | evaluate(policy, **options, **setting) for setting in suite(policy)]


@compiling.cached()
def evaluate_in_ale(
    policy: Policy | str | Path,
    *,
    episodes: int = 100,
    seed: int = 0,
    greedy: bool | None = None,
    **params: Any,
) -> dict[str, Any]:
    """Like `evaluate`, but a Pong policy plays the real game in the Arcade Learning Environment."""
    from arcade_jax.games.pong.ale import RealPong

    key, episodes = fresh_key(seed), as_count("episodes", episodes)
    policy = prepare(policy, greedy, params)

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
    return _report(now.outcome | {"length": lengths}, policy)


def as_count(name: str, value: Any) -> int:
    """A count, which may be written like `1e3`."""
    return as_whole(name, value, 1, MAX_EPISODES)


def _report(episodes: dict[str, Any], policy: Policy) -> dict[str, Any]:
    game = policy.env.game
    episodes = {name: values for name, values in episodes.items() if name not in unmeasured(game)}
    level = episodes.pop("level", None) if game.level_names else None
    report = summarize(episodes) | {"action_mode": "greedy" if policy.greedy else "sample"}
    if level is None:
        return report
    rows: list[dict[str, Any]] = [
        {"level": game.level_names[index]} | summarize(at(episodes, level == index))
        for index in np.unique(level)
    ]
    if "success" in episodes:
        report["levels_cleared"] = sum(row["success_rate"] >= _CLEARED for row in rows)
    return report | {"levels_unplayed": len(game.level_names) - len(rows), "levels": rows}
