"""Pac-Man as a `Game`."""

import dataclasses
from typing import ClassVar

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from arcade_jax.envs.env import Tree
from arcade_jax.envs.game import Baseline, Game, Status
from arcade_jax.envs.jax_settings import methods_in_32_bits
from arcade_jax.envs.randomness import random_word
from arcade_jax.errors import InputError, require_known
from arcade_jax.games.pacman import baseline as scripted
from arcade_jax.games.pacman import (
    drawing,
    features,
    grid,
    levels,
    mask,
    maze,
    pixels,
    places,
    presets,
    rules,
)
from arcade_jax.games.pacman.state import PacmanParams, State

_OBSERVATIONS = {"features": features, "grid": grid, "pixels": pixels, "places": places}


@methods_in_32_bits
@dataclasses.dataclass(frozen=True)
class Pacman(Game):
    """Pac-Man: a tile game at difficulties 0 to 2, and the arcade's rules at 3.

    Attributes:
        obs: What the agent sees.
        masked: Forbid moves into walls, and reversing.
    """

    obs: str = "features"
    masked: bool = dataclasses.field(default=False, repr=False)  # datasets know a game by its repr

    action_names = ("up", "down", "left", "right")
    default_params = PacmanParams()
    suite: ClassVar = {"difficulty": (0, 1, 2, 3)}
    baseline = Baseline(scripted.act, scripted.OPTIONS)
    networks = presets.NETWORKS

    def __post_init__(self) -> None:
        require_known("pacman observation", self.obs, _OBSERVATIONS)
        if self.masked not in (False, True):
            raise InputError(f"masked must be True or False, not {self.masked!r}")

    @property
    def observation_spec(self) -> Tree:
        return _OBSERVATIONS[self.obs].SPEC

    def reset(self, key: Array, params: PacmanParams) -> State:
        return rules.reset(params)

    def step(
        self, key: Array, state: State, action: Array, params: PacmanParams
    ) -> tuple[State, Array]:
        return rules.step(state, action, random_word(key), params)

    def status(self, state: State) -> Status:
        success = state.levels_cleared > 0
        return Status(
            terminated=state.game_over,
            score=state.score,
            success=success,
            progress=jnp.where(success, 1.0, state.dots_eaten / maze.NUM_DOTS),
            info={"levels_cleared": state.levels_cleared, "lives": state.lives},
        )

    def time_limit(self, state: State, params: PacmanParams) -> Array:
        return state.maze_began + params.maze_steps

    def observe(self, state: State) -> Tree:
        return _OBSERVATIONS[self.obs].observe(state)

    @property
    def scene_spec(self) -> drawing.Scene:
        return drawing.SCENE_SPEC

    def scene(self, state: State) -> drawing.Scene:
        return drawing.scene(state)

    def draw(self, scene: drawing.Scene) -> Array:
        return drawing.draw(scene)

    def draw_dream(self, scene: drawing.Scene) -> Array:
        """With no score or level, whose digits a model does not keep exact."""
        return drawing.draw_board(scene, drawing.SCALE)

    def action_mask(self, state: State) -> Array:
        return mask.action_mask(state)

    def longest_episode(self, params: PacmanParams) -> ArrayLike:
        mazes = jnp.where(params.difficulty == levels.ARCADE, levels.LAST_LEVEL, 1)
        return mazes * params.maze_steps

    def steps_per_second(self, params: PacmanParams) -> float:
        return levels.STEPS_PER_SECOND
