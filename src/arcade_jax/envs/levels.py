"""What a game with levels provides, and all that the rest of the package does with them."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import jax
import jax.numpy as jnp

from arcade_jax.envs.env import EnvParams
from arcade_jax.envs.game import Game, GameEnv
from arcade_jax.errors import InputError


@runtime_checkable
class HasLevels(Protocol):
    """A game that also has `level_weights` in its params, and `level` in its info."""

    @property
    def levels(self) -> Any:
        """The option that asks for them."""

    @property
    def level_names(self) -> tuple[str, ...]:
        """In the order of `level_weights`."""

    @staticmethod
    def portable(levels: Sequence[str]) -> tuple[str, ...]:
        """A value of `levels` in a form that needs no file, for a run to store."""


def names(game: Game) -> tuple[str, ...]:
    """Those of a game's levels, if it has any."""
    return game.level_names if isinstance(game, HasLevels) else ()


def require_levels(game: Game) -> Any:
    """Returns the game, if it `HasLevels`."""
    if not isinstance(game, HasLevels):
        raise InputError(f"levels are for a game that has some, and {type(game).__name__} has none")
    return game


def with_levels(env: GameEnv, params: EnvParams, levels: Any) -> tuple[GameEnv, EnvParams]:
    """The same env and params, in other levels."""
    game = dataclasses.replace(require_levels(env.game), levels=levels)
    return dataclasses.replace(env, game=game), game.default_params.replace(**params.settings())


def with_changes(
    env: GameEnv, params: EnvParams, changes: dict[str, Any]
) -> tuple[GameEnv, EnvParams]:
    """The env and its params after changes to those, among which may be other `levels`."""
    changes = dict(changes)
    if "levels" in changes:
        env, params = with_levels(env, params, changes.pop("levels"))
    return env, params.replace(**changes)


def in_turn(game: Game, params: EnvParams, episode: Any) -> EnvParams:
    """The params of the episode with this number, if episodes take the levels in turn."""
    if not (count := len(names(game))):
        return params
    return params.replace(level_weights=jax.nn.one_hot(episode % count, count, dtype=jnp.float32))
