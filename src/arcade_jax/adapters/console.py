"""A game of tiles as a console would run it, which is what Atari wrappers take for granted."""

import dataclasses

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from jax.typing import ArrayLike

from arcade_jax.envs.arrays import select
from arcade_jax.envs.env import Tree
from arcade_jax.envs.game import Game, Status
from arcade_jax.errors import InputError, require_whole

_MOST_FRAMES = 16


class State(struct.PyTreeNode):
    """A game in progress."""

    inner: Tree  # its `heading` is the action that keeps going
    wait: Array  # int32 []; frames until the next move


@dataclasses.dataclass(frozen=True)
class Console(Game):
    """A step is one frame, of which a move takes several. A first action, no-op, keeps going."""

    game: Game
    frames_per_move: int

    def __post_init__(self) -> None:
        require_whole("frames_per_move", self.frames_per_move, 1, _MOST_FRAMES)
        state = jax.eval_shape(lambda: self.game.reset(jax.random.key(0), self.default_params))
        directions = set(self.game.action_names) == {"left", "right", "up", "down"}
        if not (hasattr(state, "heading") and directions) or self.game.masked:
            raise InputError(
                "frames_per_move is for unmasked Pac-Man, and Snake with absolute actions"
            )

    @property
    def default_params(self) -> Tree:  # type: ignore[override]
        return self.game.default_params

    @property
    def action_names(self) -> tuple[str, ...]:
        return ("noop", *self.game.action_names)

    @property
    def observation_spec(self) -> Tree:
        return self.game.observation_spec

    def reset(self, key: Array, params: Tree) -> State:
        return State(self.game.reset(key, params), jnp.int32(self.frames_per_move))

    def step(self, key: Array, state: State, action: Array, params: Tree) -> tuple[State, Array]:
        direction = jnp.where(action == 0, state.inner.heading, action - 1)
        inner, reward = self.game.step(key, state.inner, direction, params)
        moved = State(inner, jnp.int32(self.frames_per_move)), reward
        return select(state.wait == 1, moved, (state.replace(wait=state.wait - 1), 0))

    def status(self, state: State) -> Status:
        return self.game.status(state.inner)

    def time_limit(self, state: State, params: Tree) -> ArrayLike:
        moves = self.game.time_limit(state.inner, params)
        return jnp.minimum(moves, (2**31 - 1) // self.frames_per_move) * self.frames_per_move

    def observe(self, state: State) -> Tree:
        return self.game.observe(state.inner)

    def scene(self, state: State) -> Tree:
        return self.game.scene(state.inner)

    def draw(self, scene: Tree) -> Array:
        return self.game.draw(scene)

    @property
    def has_picture(self) -> bool:
        return self.game.has_picture

    def steps_per_second(self, params: Tree) -> float:
        return self.game.steps_per_second(params) * self.frames_per_move
