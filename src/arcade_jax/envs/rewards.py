"""Rewards of a user's own, in place of a game's."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING

from jax import Array
from jax.typing import ArrayLike

from arcade_jax.envs.env import Tree

if TYPE_CHECKING:
    from arcade_jax.envs.game import Status


@dataclasses.dataclass(frozen=True)
class Transition:
    """One step of one game, as a reward function sees it."""

    reward: Array  # what the game itself paid
    action: Array
    before: "Status"
    after: "Status"
    state: Tree  # the game's own, before the step
    next_state: Tree
    params: Tree


@dataclasses.dataclass(frozen=True)
class Reward:
    """A pure function that gives each step's reward, and the name that a config knows it by."""

    name: str
    function: Callable[[Transition], ArrayLike]
