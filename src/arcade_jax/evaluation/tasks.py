"""Parts a config into the task that it sets, and the method that it tries on that task."""

import dataclasses
import hashlib
from collections.abc import Collection, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.interpreters import partial_eval

from arcade_jax.config import overrides
from arcade_jax.config.schema import Config
from arcade_jax.envs import levels
from arcade_jax.envs.env import TimeStep, Tree
from arcade_jax.envs.factory import build_env
from arcade_jax.envs.game import EnvState, GameEnv
from arcade_jax.errors import InputError

_LEVELS_SHOWN = 3


def settings(config: Config) -> dict[str, Any]:
    """Every setting with the game's defaults filled in, so that equal runs have equal settings.

    The game's own are named `options.NAME` and `params.NAME`.
    """
    env, params = build_env(config.game)
    game: Any = env.game
    options = {field.name: getattr(game, field.name) for field in dataclasses.fields(game)}
    if names := levels.names(game):
        options["levels"] = _levels(names, params)
    flat = config.settings()
    del flat["options"], flat["params"]
    flat |= {"obs": options.pop("obs", None), "frame_stack": env.frame_stack}
    flat |= {f"options.{name}": value for name, value in options.items()}
    numbers = config.game.params | params.settings()
    return flat | {f"params.{name}": value for name, value in numbers.items()}


def require_one_task(configs: Mapping[str, Config]) -> None:
    """Refuses runs, given by name, whose scores do not measure the same thing."""
    runs = {run: settings(config) for run, config in configs.items()}
    first, config = next(iter(configs.items()))
    names = varied(runs.values(), "env")
    if not names:
        agents = {f"options.{name}" for name in build_env(config.game)[0].game.agent_options}
        names = varied(runs.values(), "options.") - agents
    if not names and (names := varied(runs.values(), "params.")):
        names -= {f"params.{name}" for name in _reward_params(*build_env(config.game))}

    def value(run: str, name: str) -> str:
        return str(runs[run].get(name, "its default"))

    for run in runs:
        differences = [
            f"{name.rpartition('.')[2]} is {value(first, name)} in {first} "
            f"and {value(run, name)} in {run}"
            for name in sorted(names)
            if runs[run].get(name) != runs[first].get(name)
        ]
        if differences:
            raise InputError(f"a report needs runs of one task, but {'; '.join(differences)}")


def varied(runs: Collection[dict[str, Any]], prefix: str = "") -> set[str]:
    """The names with this prefix on which these `settings` do not all agree."""
    names = {name for run in runs for name in run if name.startswith(prefix)}
    return {name for name in names if len({run.get(name) for run in runs}) > 1}


def digest(tree: Tree) -> str:
    """A hash of a pytree's values, in hex."""
    parts = (np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(tree))
    return hashlib.sha256(b"".join(parts)).hexdigest()


def _levels(names: tuple[str, ...], params: Tree) -> str:
    """The levels in words that depend on what they hold, and not on how they were asked for."""
    order = np.argsort(names)
    tables = [leaf[order] for leaf in jax.tree.leaves(params) if np.shape(leaf)[:1] == order.shape]
    shown = ", ".join(sorted(names)[:_LEVELS_SHOWN])
    more = f" and {len(names) - _LEVELS_SHOWN} more" if len(names) > _LEVELS_SHOWN else ""
    return f"{shown}{more} (hash {digest([sorted(names), tables])[:8]})"


def _reward_params(env: GameEnv, params: Tree) -> set[str]:
    """The params on which nothing that the env emits depends, other than the reward.

    This is read from the traced game, so it is right for a user's own, and for one whose score is
    its return.
    """
    names = sorted(params.settings().keys() - overrides.PARAM_SHORTCUTS.keys())

    def play(values: list[jax.Array], key: jax.Array, actions: jax.Array) -> TimeStep:
        traced = params.replace(**dict(zip(names, values, strict=True)))

        def step(state: EnvState, action: jax.Array) -> tuple[EnvState, TimeStep]:
            state, timestep = env.step(key, state, action, traced)
            return state, timestep.replace(reward=None)

        return jax.lax.scan(step, env.reset(key, traced)[0], actions)[1]

    values = [getattr(params, name) for name in names]
    jaxpr = jax.make_jaxpr(play)(values, jax.random.key(0), jnp.zeros(2, jnp.int32)).jaxpr
    _, used = partial_eval.dce_jaxpr(jaxpr, [True] * len(jaxpr.outvars))
    return {name for name, is_used in zip(names, used, strict=False) if not is_used}
