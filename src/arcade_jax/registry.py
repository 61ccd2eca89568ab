"""Games, network torsos and reward functions by name."""

from __future__ import annotations

import dataclasses
import pkgutil
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from arcade_jax.errors import InputError, as_python, require_known

if TYPE_CHECKING:
    from arcade_jax.envs.game import GameEnv

# Built-in entries are import paths, so that listing them does not import JAX.
GAMES: dict[str, Any] = {
    "pacman": "arcade_jax.games.pacman.game:Pacman",
    "pong": "arcade_jax.games.pong.game:Pong",
    "pong-return": "arcade_jax.games.pong.returning:PongReturn",
    "snake": "arcade_jax.games.snake.game:Snake",
    "platformer": "arcade_jax.games.platformer.game:Platformer",
    "gymnax": "arcade_jax.adapters.gymnax_game:GymnaxGame",
}
TORSOS: dict[str, Any] = {
    "mlp": "arcade_jax.nets.torsos:MLP",
    "cnn": "arcade_jax.nets.torsos:CNN",
    "per_action": "arcade_jax.nets.torsos:PerAction",
    "centroids": "arcade_jax.nets.torsos:Centroids",
}
REWARDS: dict[str, Any] = {}

_OWN = "If it is your own, register it first: --import MODULE"


def register(name: str, thing: Callable) -> None:
    """Makes your own code available by name, which is all that a run stores of it.

    Args:
        name: What to call it.
        thing: A `Game` subclass, for `env=name`; a Flax module class, for `network=name`; or a
            function from a `Transition` to its reward, for `reward=name`.
    """
    from flax.linen import Module

    from arcade_jax.envs.game import Game

    if isinstance(thing, type) and issubclass(thing, Game | Module):
        table = GAMES if issubclass(thing, Game) else TORSOS
    elif callable(thing) and not isinstance(thing, type | Module):
        table = REWARDS
    else:
        raise InputError(
            f"register takes a subclass of Game or of a Flax module, or a function, not {thing!r}"
        )
    if isinstance(table.get(name), str):
        raise InputError(f"{name!r} is built in; register under another name")
    if table is GAMES and not getattr(
        getattr(thing, "__dataclass_params__", None), "frozen", False
    ):
        raise InputError(f"game {name!r} needs the decorator @dataclasses.dataclass(frozen=True)")
    table[name] = thing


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
    from arcade_jax.envs.game import GameEnv
    from arcade_jax.envs.rewards import Reward

    cls = look_up("game", name, GAMES)
    for option in options:
        require_known(f"{name} option", option, [field.name for field in dataclasses.fields(cls)])
    game = cls(**{option: as_python(value) for option, value in options.items()})
    return GameEnv(
        game,
        game.default_frame_stack if frame_stack is None else as_python(frame_stack),
        None if reward is None else Reward(reward, look_up("reward", reward, REWARDS)),
    )


def look_up(what: str, name: str, table: Mapping[str, Any]) -> Any:
    """What `table` holds under `name`."""
    require_known(what, name, table, advice=_OWN)
    entry = table[name]
    return pkgutil.resolve_name(entry) if isinstance(entry, str) else entry
