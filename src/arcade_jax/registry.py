"""Games and network torsos by name."""

from __future__ import annotations

import dataclasses
import pkgutil
from typing import TYPE_CHECKING, Any

from arcade_jax.errors import require_known

if TYPE_CHECKING:
    from arcade_jax.envs.game import GameEnv

# Built-in entries are import paths, so that listing them does not import JAX.
GAMES: dict[str, str | type] = {
    "pacman": "arcade_jax.games.pacman.game:Pacman",
    "pong": "arcade_jax.games.pong.game:Pong",
}


def register(name: str, cls: type) -> None:
    """Makes a `Game` subclass available under `name`."""
    GAMES[name] = cls


def make(name: str, *, frame_stack: int | None = None, **options: Any) -> GameEnv:
    """Builds a game's env, with its time limit and auto-reset.

    Args:
        name: A built-in or registered game.
        frame_stack: How many frames each image holds; by default, what suits the observation.
        **options: The game's own options, such as `obs`.
    """
    from arcade_jax.envs.game import GameEnv

    cls = _look_up("game", name, GAMES)
    for option in options:
        require_known(f"{name} option", option, [field.name for field in dataclasses.fields(cls)])
    game = cls(**options)
    return GameEnv(game, game.default_frame_stack if frame_stack is None else frame_stack)


def _look_up(what: str, name: str, table: dict[str, str | type]) -> type:
    require_known(what, name, table)
    entry = table[name]
    return pkgutil.resolve_name(entry) if isinstance(entry, str) else entry
