"""Snake as a `Game`."""

import dataclasses
from typing import Literal

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from arcade_jax.envs.env import Tree
from arcade_jax.envs.game import Baseline, Controls, Game, Status
from arcade_jax.envs.jax_settings import methods_in_32_bits
from arcade_jax.envs.params import whole_option
from arcade_jax.envs.randomness import random_word
from arcade_jax.errors import InputError, require_known
from arcade_jax.games.snake import baseline as scripted
from arcade_jax.games.snake import drawing, egocentric, features, grid, pixels, presets, rules
from arcade_jax.games.snake.rules import SnakeParams, State

SIZES = range(3, 33)
VIEWS = range(3, 2 * SIZES[-1], 2)  # The largest shows any board whole, from any cell.

_ACTION_NAMES = {
    "absolute": ("left", "right", "up", "down"),
    "relative": ("straight", "turn_left", "turn_right"),
}


@methods_in_32_bits
@dataclasses.dataclass(frozen=True)
class Snake(Game):
    """Snake, until it crashes or fills the board.

    Attributes:
        obs: What the agent sees.
        size: The side of the board, inside its wall.
        actions: `"absolute"` for the board's four directions, or `"relative"` for three turns.
        view: The side of the `"egocentric"` window.
    """

    obs: Literal["egocentric", "features", "grid", "pixels"] = "egocentric"
    size: int = 10
    actions: Literal["absolute", "relative"] = "absolute"
    view: int = 9

    default_params = SnakeParams()
    agent_options = ("view", "actions")
    baseline = Baseline(scripted.act, scripted.OPTIONS)
    networks = presets.NETWORKS

    def __post_init__(self) -> None:
        require_known("snake obs", self.obs, ("egocentric", "features", "grid", "pixels"))
        require_known("snake actions", self.actions, tuple(_ACTION_NAMES))
        whole_option(self, "size", SIZES[0], SIZES[-1])
        whole_option(self, "view", VIEWS[0], VIEWS[-1])
        if self.view not in VIEWS:
            raise InputError(f"view must be odd, not {self.view}")

    @property
    def action_names(self) -> tuple[str, ...]:
        return _ACTION_NAMES[self.actions]

    @property
    def observation_spec(self) -> Tree:
        return {
            "egocentric": egocentric.spec(self.view),
            "features": features.SPEC,
            "grid": grid.spec(self.size),
            "pixels": pixels.spec(self.size),
        }[self.obs]

    def reset(self, key: Array, params: SnakeParams) -> State:
        return rules.reset(self.size, random_word(key))

    def step(
        self, key: Array, state: State, action: Array, params: SnakeParams
    ) -> tuple[State, Array]:
        heading = rules.turn(state.heading, action) if self.actions == "relative" else action
        return rules.step(state, heading, random_word(key), params)

    def status(self, state: State) -> Status:
        foods = state.length - rules.STARTING_LENGTH
        return Status(
            terminated=state.crashed | state.won,
            score=foods,
            success=state.won,
            # XLA multiplies by the reciprocal, which can miss 1 by a rounding.
            progress=jnp.where(state.won, 1.0, foods / (self.size**2 - rules.STARTING_LENGTH)),
        )

    def time_limit(self, state: State, params: SnakeParams) -> Array:
        return state.fed_at + params.patience * self.size**2

    def longest_episode(self, params: SnakeParams) -> ArrayLike:
        cells = self.size**2
        return (cells - rules.STARTING_LENGTH) * cells * params.patience

    @property
    def controls(self) -> Controls:
        return Controls(self.action_names, heading="right" if self.actions == "absolute" else None)

    def observe(self, state: State) -> Tree:
        if self.obs == "egocentric":
            return egocentric.observe(state, self.view)
        return {"features": features, "grid": grid, "pixels": pixels}[self.obs].observe(state)

    @property
    def scene_spec(self) -> drawing.Scene:
        return drawing.scene_spec(self.size)

    def scene(self, state: State) -> drawing.Scene:
        return drawing.scene(state)

    def draw(self, scene: drawing.Scene) -> Array:
        return drawing.draw(scene)
