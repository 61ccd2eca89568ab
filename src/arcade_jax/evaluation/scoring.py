"""Scoring a policy on fresh episodes."""

import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from arcade_jax.config.schema import MAX_EPISODES
from arcade_jax.envs import levels
from arcade_jax.envs.arrays import at
from arcade_jax.envs.factory import unmeasured
from arcade_jax.envs.game import GameEnv
from arcade_jax.envs.randomness import key_of
from arcade_jax.errors import InputError, as_whole
from arcade_jax.evaluation import baselines
from arcade_jax.evaluation.statistics import summarize
from arcade_jax.hardware import compiling
from arcade_jax.rl.evaluation import play_episodes
from arcade_jax.rl.policy import Policy
from arcade_jax.storage.policies import load_policy

type Player = Policy | str | Path | Callable[..., Any]

_CLEARED = 0.8  # the success rate at which a level counts as cleared
_FRESH = 2**31 - 1  # training folds smaller numbers into its seed


def prepare(
    policy: Player,
    greedy: bool | None,
    params: dict[str, Any],
    *,
    final: bool = False,
    env: GameEnv | str | None = None,
    host: bool = False,
) -> Policy:
    """Loads a policy if it is named, and sets its action mode and its game's params."""
    if baselines.is_function(policy, env):
        if final or greedy is not None:
            raise InputError("final and greedy are for a trained policy")
        policy = baselines.as_policy(policy, env, host=host)
    elif env is not None or host:
        raise InputError(
            "env and host are for a function, random or scripted; a policy has its env"
        )
    elif isinstance(policy, str | os.PathLike):
        policy = load_policy(policy, final=final)
    elif not isinstance(policy, Policy):
        raise InputError(
            f"expected a policy, its name or a run folder, not {type(policy).__name__}"
        )
    elif final:
        raise InputError("final is for a run folder; this policy is loaded already")
    its_env, its_params = levels.with_changes(policy.env, policy.params, params)
    greedy = policy.greedy if greedy is None else greedy
    return policy.replace(env=its_env, params=its_params, greedy=greedy)


def fresh_key(seed: int) -> jax.Array:
    """A key that no training run uses, whatever its seed."""
    return jax.random.fold_in(key_of(as_whole("seed", seed, 0, 2**31 - 1)), _FRESH)


@compiling.cached()
def evaluate(
    policy: Player,
    *,
    env: GameEnv | str | None = None,
    episodes: int = 1000,
    seed: int = 0,
    greedy: bool | None = None,
    final: bool = False,
    host: bool = False,
    batch: int = 1000,
    **params: Any,
) -> dict[str, Any]:
    """Plays fresh episodes and summarises them.

    Args:
        policy: A policy, a shipped name or a run folder. With `env` it is instead "random",
            "scripted", or a function `act(key, obs) -> action` for one env.
        env: A game's name, or an env from `make`.
        episodes: How many to play.
        seed: Picks the episodes.
        greedy: Overrides the policy's action mode.
        final: Score a run's last weights rather than its best.
        host: The function is ordinary Python, not JAX. It gets NumPy arrays, and a NumPy generator
            in place of the key.
        batch: The most episodes to play at once.
        **params: Changes to the game's params, such as `difficulty=3`, or other `levels`.

    Returns:
        Means and intervals. A game with levels plays them in turn, and `levels` has a row for each.
    """
    key, episodes = fresh_key(seed), as_count("episodes", episodes)
    batch = min(as_count("batch", batch), episodes)
    policy = prepare(policy, greedy, params, final=final, env=env, host=host)
    batches = [
        jax.device_get(play_episodes(jax.random.fold_in(key, start), policy, batch, start))
        for start in range(0, episodes, batch)
    ]
    played = jax.tree.map(lambda *parts: np.concatenate(parts)[:episodes], *batches)
    return summary_of(played, policy)


def suite(policy: Policy) -> list[dict[str, Any]]:
    """Each combination of the values in its game's `suite`."""
    grid = policy.env.game.suite
    return [dict(zip(grid, row, strict=True)) for row in itertools.product(*grid.values())]


def evaluate_suite(policy: Player, **options: Any) -> list[dict[str, Any]]:
    """Calls `evaluate` at each setting of the `suite`, and returns a row for each."""
    which = {name: options.pop(name) for name in ("final", "env", "host") if name in options}
    policy = prepare(policy, options.pop("greedy", None), {}, **which)
    if fixed := [name for name in policy.env.game.suite if name in options]:
        raise InputError(f"the suite varies {fixed[0]}, so it cannot also be fixed")
    return [setting | evaluate(policy, **options, **setting) for setting in suite(policy)]


def as_count(name: str, value: Any) -> int:
    """A count, which may be written like `1e3`."""
    return as_whole(name, value, 1, MAX_EPISODES)


def summary_of(episodes: dict[str, Any], policy: Policy) -> dict[str, Any]:
    """What `evaluate` returns for these episodes."""
    game = policy.env.game
    names = levels.names(game)
    episodes = {name: values for name, values in episodes.items() if name not in unmeasured(game)}
    level = episodes.pop("level", None) if names else None
    report = summarize(episodes) | {"action_mode": policy.action_mode}
    if level is None:
        return report
    rows: list[dict[str, Any]] = [
        {"level": names[index]} | summarize(at(episodes, level == index))
        for index in np.unique(level)
    ]
    if "success" in episodes:
        report["levels_cleared"] = sum(row["success_rate"] >= _CLEARED for row in rows)
    return report | {"levels_unplayed": len(names) - len(rows), "levels": rows}
