"""Games and network torsos by name."""

from __future__ import annotations

import dataclasses
import pkgutil
from typing import TYPE_CHECKING, Any

from arcade_jax.errors import InputError, require_known

if TYPE_CHECKING:
    from arcade_jax.envs.game import GameEnv

# Built-in entries are import paths, so that listing them does not import JAX.
GAMES: dict[str, str | type] = {
    "pacman": "arcade_jax.games.pacman.game:Pacman",
    "pong": "arcade_jax.games.pong.game:Pong",
    "pong-return": "arcade_jax.games.pong.returning:PongReturn",
    "snake": "arcade_jax.games.snake.game:Snake",
    "platformer": "arcade_jax.games.platformer.game:Platformer",
}
TORSOS: dict[str, str | type] = {
    "mlp": "arcade_jax.nets.torsos:MLP",
    "cnn": "arcade_jax.nets.torsos:CNN",
    "per_action": "arcade_jax.nets.torsos:PerAction",
    "centroids": "arcade_jax.nets.torsos:Centroids",
}


def register(name: str, cls: type) -> None:
    """Makes a `Game` subclass available as `env=name`, or a Flax module as `network=name`."""
    from flax.linen import Module

    from arcade_jax.envs.game import Game

    if not (isinstance(cls, type) and issubclass(cls, Game | Module)):
        raise InputError(f"register takes a subclass of Game or of a Flax module, not {cls!r}")
    table = GAMES if issubclass(cls, Game) else TORSOS
    if isinstance(table.get(name), str):
        raise InputError(f"{name!r} is built in; register under another name")
    table[name] = cls


def make(name: str, /, *, frame_stack: int | None = None, **options: Any) -> GameEnv:
    """Builds a game's env, with its time limit and auto-reset.

    Args:
        name: A built-in or registered game.
        frame_stack: How many frames each image holds; by default, what suits the observation.
        **options: The game's own options, such as `obs`.
    """
    from arcade_jax.envs.game import GameEnv

    cls = look_up("game", name, GAMES)
    for option in options:
        require_known(f"{name} option", option, [field.name for field in dataclasses.fields(cls)])
    game = cls(**options)
    return GameEnv(game, game.default_frame_stack if frame_stack is None else frame_stack)


def look_up(what: str, name: str, table: dict[str, str | type]) -> type:
    """The class that `table` holds under `name`."""
    require_known(what, name, table)
    entry = table[name]
    return pkgutil.resolve_name(entry) if isinstance(entry, str) else entry
