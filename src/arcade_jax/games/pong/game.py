"""Pong as a `Game`: frame skip, sticky actions and no-op starts around the rules."""

import dataclasses
from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcade_jax.envs.env import Spec
from arcade_jax.envs.game import Game, Status
from arcade_jax.envs.params import Params, setting
from arcade_jax.envs.randomness import random_word
from arcade_jax.errors import InputError, require_known
from arcade_jax.games.pong import features, picture, pixels, rules

FRAMES_PER_SECOND = 60
MAX_FRAME_SKIP = 16
MIN_SIZE = 8


class PongParams(Params):
    """What can change without compiling again. The defaults are those of ALE/Pong-v5."""

    difficulty: int = setting(0, low=0, high=3)
    mode: int = setting(0, low=0, high=1)
    sticky: float = setting(0.25, low=0, high=1)  # the chance that a frame repeats the last action
    noop_max: int = setting(0, low=0, high=30)  # a match opens with 1 to this many idle frames


class PongState(struct.PyTreeNode):
    """A match in progress."""

    console: rules.Console
    previous: rules.Console | None  # the frame before, kept only where pixels are pooled
    returns: Array  # int32 []; balls that the player has hit back


@dataclasses.dataclass(frozen=True)
class Pong(Game):
    """Atari Pong, to 21 points.

    Attributes:
        obs: `"state"` for 16 numbers, or `"pixels"` for what Atari preprocessing gives.
        frame_skip: The number of console frames in a step.
        size: The side of the `"pixels"` observation.
    """

    obs: Literal["state", "pixels"] = "state"
    frame_skip: int = 4
    size: int = 84

    default_params = PongParams()

    def __post_init__(self) -> None:
        require_known("pong obs", self.obs, ("state", "pixels"))
        _require_whole("frame_skip", self.frame_skip, 1, MAX_FRAME_SKIP)
        _require_whole("size", self.size, MIN_SIZE, picture.WIDTH)

    @property
    def action_names(self) -> tuple[str, ...]:
        return rules.ACTION_NAMES

    @property
    def observation_spec(self) -> Spec:
        if self.obs == "pixels":
            return Spec((self.size, self.size, 1), np.uint8, 0, 255)
        return Spec((features.SIZE,), np.float32, -1, 1)

    @property
    def default_frame_stack(self) -> int:
        return 4 if self.obs == "pixels" else 1

    def reset(self, key: Array, params: PongParams) -> PongState:
        fraction = (random_word(key) >> 8).astype(jnp.int32)  # in units of 2**-24
        idle_frames = jnp.minimum(1 + ((fraction * params.noop_max) >> 24), params.noop_max)
        console = rules.start(params.mode, params.difficulty, idle_frames)
        return PongState(console, self._if_pooled(console), returns=jnp.int32(0))

    def step(
        self, key: Array, state: PongState, action: Array, params: PongParams
    ) -> tuple[PongState, Array]:
        # Once a frame takes the new action, repeating it changes nothing. So the old one lasts
        # through n frames with probability sticky**n, and one draw decides the whole step.
        luck = (random_word(key) >> 8).astype(jnp.float32) * 2.0**-24
        sticks = jnp.stack([params.sticky ** (n + 1) for n in range(self.frame_skip)])

        def play_frame(now: PongState, chance: Array) -> tuple[PongState, None]:
            console = rules.step(now.console, jnp.where(luck < chance, now.console.action, action))
            return now.replace(console=console, previous=self._if_pooled(now.console)), None

        after, _ = jax.lax.scan(play_frame, state, sticks)
        returns = state.returns + rules.player_returned(state.console, after.console)
        return after.replace(returns=returns), _lead(after.console) - _lead(state.console)

    def status(self, state: PongState) -> Status:
        console = state.console
        won = console.player_score >= rules.WINNING_SCORE
        return Status(
            terminated=won | (console.opponent_score >= rules.WINNING_SCORE),
            score=_lead(console),
            success=won,
            progress=console.player_score / rules.WINNING_SCORE,
            info={"balls_returned": state.returns},
        )

    def time_limit(self, state: PongState, params: PongParams) -> int:
        return rules.FRAME_LIMIT // self.frame_skip

    def observe(self, state: PongState) -> Array:
        if self.obs == "state":
            return features.features(state.console)
        previous = state.console if state.previous is None else state.previous
        return pixels.pixels(picture.scene(previous), picture.scene(state.console), self.size)

    def scene(self, state: PongState) -> picture.Scene:
        return picture.scene(state.console)

    def draw(self, scene: picture.Scene) -> Array:
        return picture.draw(scene)

    def steps_per_second(self, params: PongParams) -> float:
        return FRAMES_PER_SECOND / self.frame_skip

    def _if_pooled(self, console: rules.Console) -> rules.Console | None:
        return console if self.obs == "pixels" and self.frame_skip > 1 else None


def _lead(console: rules.Console) -> Array:
    return console.player_score - console.opponent_score


def _require_whole(name: str, value: object, low: int, high: int) -> None:
    if not (isinstance(value, int) and low <= value <= high):
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
