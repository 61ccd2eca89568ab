"""A game's params as gymnax's."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from flax import struct

from arcade_jax.adapters.gymnax_api import NO_LIMIT, EnvParams
from arcade_jax.adapters.keywords import field_names
from arcade_jax.envs.env import Tree
from arcade_jax.envs.game import Game


@struct.dataclass
class GymnaxParams(EnvParams):
    """The game's params, which are also attributes of these, and the time limit."""

    max_steps_in_episode: int = NO_LIMIT
    game: Tree = None
    rules: Game = struct.field(pytree_node=False, default=None)

    @classmethod
    def of(cls, rules: Game, game: Tree) -> "GymnaxParams":
        """With the length of the longest possible episode as the limit."""
        with jax.ensure_compile_time_eval():
            longest = rules.longest_episode(game)
            return cls(NO_LIMIT if longest is None else _number(jnp.max(longest)), game, rules)

    def __getattr__(self, name: str) -> Any:
        if "game" in vars(self) and name in field_names(self.game):
            return getattr(self.game, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


def _replace(self: GymnaxParams, **changes: Any) -> GymnaxParams:
    """Takes the game's params too. A limit that is the longest episode's length stays so."""
    own = {name: changes.pop(name) for name in field_names(self) if name in changes}
    new = dataclasses.replace(self, **own)
    if changes:
        new = dataclasses.replace(new, game=new.game.replace(**changes))
    limit = new.max_steps_in_episode  # None in the `in_axes` of a `vmap`
    if new.game is self.game or "max_steps_in_episode" in own or limit is None:
        return new
    before, after = (GymnaxParams.of(p.rules, p.game).max_steps_in_episode for p in (self, new))
    with jax.ensure_compile_time_eval():
        limit = _number(jnp.where(limit == before, after, limit))
    return dataclasses.replace(new, max_steps_in_episode=limit)


GymnaxParams.replace = _replace  # `struct.dataclass` overwrites one that is in the class.


def _number(value: jax.Array) -> Any:
    """An int, which can be a scan's length, unless the value is traced or batched."""
    return value if isinstance(value, jax.core.Tracer) or value.ndim else int(value)
