"""From a game's name, or from a run's config, to its env."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import pydantic

from arcade_jax import registry
from arcade_jax.config.schema import GameConfig
from arcade_jax.config.settings import listed, read_number
from arcade_jax.envs.env import EnvParams
from arcade_jax.envs.game import Game, GameEnv
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.envs.randomness import key_of
from arcade_jax.envs.rewards import Reward
from arcade_jax.errors import InputError, as_python, require_known


def make(
    name: str, /, *, frame_stack: int | None = None, reward: str | None = None, **options: Any
) -> GameEnv:
    """Builds a game's env, with its time limit and auto-reset.

    Args:
        name: A built-in or registered game.
        frame_stack: How many frames each image holds; by default, what suits the observation.
        reward: A registered function to pay in place of the game's own rewards.
        **options: The game's own options, such as `obs`.
    """
    kind = registry.look_up("game", name, registry.GAMES)
    for option in options:
        require_known(f"{name} option", option, [field.name for field in dataclasses.fields(kind)])
    game = kind(**as_python(options))
    paid = Reward(reward, registry.look_up("reward", reward, registry.REWARDS)) if reward else None
    return GameEnv(game, game.default_frame_stack if frame_stack is None else frame_stack, paid)


def build_env(config: GameConfig) -> tuple[GameEnv, EnvParams]:
    """The env and its params. A run builds its env once, however often it is asked for."""
    kind = registry.look_up("game", config.env, registry.GAMES)
    defaults = {field.name: field.default for field in dataclasses.fields(kind)}
    options = {name: _like(defaults.get(name), name, each) for name, each in config.options.items()}
    options |= {"frame_stack": config.frame_stack, "reward": config.reward}
    if config.obs is not None:
        options["obs"] = config.obs
    sources = kind, registry.REWARDS.get(config.reward or ""), portable_levels(config)
    env = _made(config.env, tuple(options.items()), sources)
    return env, env.default_params.replace(**config.params)


@functools.lru_cache(maxsize=4)
def _made(name: str, options: tuple[tuple[str, Any], ...], sources: tuple) -> GameEnv:
    """`sources` are what the names stand for, which may change: code, and the text of files."""
    return make(name, **dict(options))


def portable_levels(config: GameConfig, levels: Any = None) -> tuple[str, ...] | None:
    """The config's levels, or others of its game, with files as their text. None if it has none."""
    kind = registry.look_up("game", config.env, registry.GAMES)
    levels = levels or config.options.get("levels")
    return kind.portable(listed(levels)) if levels and hasattr(kind, "portable") else None


def _like(default: Any, name: str, value: Any) -> Any:
    """Reads an option's text as what its default is: true or false, or several numbers."""
    if isinstance(default, bool):
        try:
            return pydantic.TypeAdapter(bool).validate_python(value)
        except pydantic.ValidationError:
            raise InputError(f"{name} must be true or false, not {value!r}") from None
    if isinstance(default, tuple) and default and isinstance(default[0], int | float):
        return tuple(map(read_number, value if isinstance(value, tuple) else str(value).split(",")))
    return value


@functools.lru_cache(maxsize=16)
@standard_promotion()
def unmeasured(game: Game) -> tuple[str, ...]:
    """Those of success and progress that a game's status leaves constant."""
    names: list[str] = []

    def look() -> None:
        status = game.status(jax.tree.map(jnp.asarray, game.reset(key_of(0), game.default_params)))
        for name in ("success", "progress"):
            if isinstance(getattr(status, name), bool | float):
                names.append(name)

    jax.eval_shape(look)
    return tuple(names)
