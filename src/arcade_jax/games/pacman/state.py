"""Pac-Man's parameters and state."""

from collections.abc import Callable

import jax.numpy as jnp
from flax import struct
from jax import Array

from arcade_jax.envs.arrays import look_up
from arcade_jax.envs.params import Params, setting
from arcade_jax.games.pacman import levels, maze

BLINKY, PINKY, INKY, CLYDE = range(4)

# A ghost's modes: on the floor, in the house, on its way out, eaten and on the floor, and eaten and
# on the last stretch home. The order matters: from EYES on it is harmless.
ROAMING, WAITING, LEAVING, EYES, ENTERING = range(5)


class PacmanParams(Params):
    """The difficulty, the time limit and the reward table."""

    difficulty: Array = setting(2, low=0, high=levels.ARCADE)
    maze_steps: Array = setting(3000, low=1, high=1_000_000)  # allowed for each maze
    step_reward: Array = setting(-0.01)
    pellet_reward: Array = setting(1.0)
    power_pellet_reward: Array = setting(2.0)
    ghost_reward: Array = setting(5.0)  # times 1, 2, 3, 4 on one power pellet
    fruit_reward: Array = setting(3.0)
    clear_reward: Array = setting(50.0)
    death_reward: Array = setting(-10.0)
    game_over_reward: Array = setting(-25.0)  # on top of the last death's
    proximity_reward: Array = setting(-0.3)  # each step, for each dangerous ghost within 2 tiles


class Ghost(struct.PyTreeNode):
    """One ghost."""

    tile: Array  # int32 []
    heading: Array  # int32 []
    charge: Array  # int32 []; toward the next move
    mode: Array  # int32 []
    frightened: Array  # bool []
    reversing: Array  # bool []; will turn back on its next move as a roaming ghost

    @property
    def dangerous(self) -> Array:
        """Whether it is out of the house, or on its way out, and would kill."""
        return ((self.mode == ROAMING) | (self.mode == LEAVING)) & ~self.frightened


class House(struct.PyTreeNode):
    """The arcade's counters that let ghosts out."""

    inky_dots: Array  # int32 []; eaten while he was first in line
    clyde_dots: Array  # int32 []
    shared_dots: Array  # int32 []; eaten since the last death, or -1 when this counter is off
    hunger: Array  # int32 []; steps since the last dot
    elroy_suspended: Array  # bool []; from a death until Clyde leaves


class State(struct.PyTreeNode):
    """One game of Pac-Man."""

    difficulty: Array  # int32 []
    levels_cleared: Array  # int32 []
    lives: Array  # int32 []
    score: Array  # int32 []
    steps: Array  # int32 []
    maze_began: Array  # int32 []; the step at which this maze appeared

    tile: Array  # int32 []
    heading: Array  # int32 []
    charge: Array  # int32 []; toward the next move
    # A tuple, not an axis: under `vmap` a CPU vectorises `[B]` arrays, but not `[B, 4]` ones.
    ghosts: tuple[Ghost, ...]
    house: House

    dots: Array  # uint32 [8]; a bit for each pellet and power pellet left
    dots_eaten: Array  # int32 []; in this maze
    phase: Array  # int32 []; of the scatter and chase timetable
    phase_steps: Array  # int32 []; since it began
    fright_left: Array  # int32 []; steps
    ghosts_eaten: Array  # int32 []; on this power pellet
    fruit_left: Array  # int32 []; steps

    @property
    def arcade(self) -> Array:
        return self.difficulty == levels.ARCADE

    @property
    def level(self) -> levels.Level:
        return levels.level_at(self.difficulty, self.levels_cleared)

    @property
    def chasing(self) -> Array:
        """Whether the timetable says chase rather than scatter."""
        return look_up(levels.PHASE_CHASES, self.level.timetable + self.phase) == 1

    @property
    def phase_left(self) -> Array:
        """Steps until the timetable moves on."""
        return look_up(levels.PHASE_STEPS, self.level.timetable + self.phase) - self.phase_steps

    @property
    def elroy(self) -> Array:
        """How often Blinky has sped up as Cruise Elroy: 0, 1 or 2."""
        left, threshold = maze.NUM_DOTS - self.dots_eaten, self.level.elroy_dots
        stage = (left <= threshold).astype(jnp.int32) + (2 * left <= threshold).astype(jnp.int32)
        return jnp.where(self.house.elroy_suspended, 0, stage)

    @property
    def actors(self) -> tuple["State | Ghost", ...]:
        """All that have a tile and a heading: Pac-Man, and then the ghosts."""
        return (self, *self.ghosts)

    def map_ghosts(self, change: Callable[[Ghost], Ghost]) -> "State":
        return self.replace(ghosts=tuple(map(change, self.ghosts)))

    @property
    def game_over(self) -> Array:
        return (self.lives == 0) | (
            self.levels_cleared >= jnp.where(self.arcade, levels.LAST_LEVEL, 1)
        )
