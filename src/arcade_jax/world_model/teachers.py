"""Whose play a frozen model is fitted to."""

import dataclasses
from collections.abc import Iterable
from typing import Any, cast

from arcade_jax import pretrained
from arcade_jax.config.schema import Config, GameConfig
from arcade_jax.envs import levels
from arcade_jax.envs.factory import build_env
from arcade_jax.envs.game import Game
from arcade_jax.errors import InputError
from arcade_jax.evaluation import baselines
from arcade_jax.rl.policy import Policy
from arcade_jax.storage import policies

RANDOM = "random"


def load_teacher(config: Config) -> Policy:
    """The teacher, set to play the config's game."""
    name, (env, params) = config.learning.teacher, build_env(config.game)
    if name == RANDOM and baselines.is_function(name, None):
        return baselines.as_policy(name, env, host=False).replace(params=params)
    teacher = policies.load_policy(name)
    if type(teacher.env.game) is not type(env.game):
        raise InputError(f"teacher {name} does not play {config.game.env}")
    if option := _other_option(teacher.env.game, env.game):
        raise InputError(f"teacher {name} plays with {option}; set the same in options")
    its_env = teacher.env
    if isinstance(env.game, levels.HasLevels):
        its_env = levels.with_levels(teacher.env, teacher.params, env.game.levels)[0]
    return teacher.replace(env=dataclasses.replace(its_env, reward=env.reward), params=params)


def suited_teacher(game: GameConfig, preferred: Iterable[str]) -> str:
    """The first shipped policy that plays this game with these options, or else `random`."""
    shipped = pretrained.policies()
    for name in dict.fromkeys([*preferred, *shipped]):
        if name in shipped and name.partition("-")[0] == game.env.partition("-")[0]:
            its = policies.config_of(shipped[name]).game
            if its.env == game.env and not _other_option(
                *(build_env(g)[0].game for g in (its, game))
            ):
                return name
    return RANDOM


def _other_option(teachers: Game, ours: Game) -> str | None:
    """The first of the teacher's options that makes its game another one, as NAME=VALUE."""
    options = dataclasses.asdict(cast(Any, teachers)).items()
    other = (
        f"{name}={value}"
        for name, value in options
        if name not in ("obs", "levels") and value != getattr(ours, name)
    )
    return next(other, None)
