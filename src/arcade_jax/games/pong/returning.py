"""Pong's return-the-ball task: the same court, where only the player's hits and misses count."""

import dataclasses
from typing import Literal

import jax.numpy as jnp
from flax import struct
from jax import Array
from jax.typing import ArrayLike

from arcade_jax.envs.env import Spec
from arcade_jax.envs.game import Baseline, Controls, Game, Status
from arcade_jax.envs.jax_settings import methods_in_32_bits
from arcade_jax.envs.params import setting
from arcade_jax.games.pong import baseline as scripted
from arcade_jax.games.pong import picture, rules, thumbnail
from arcade_jax.games.pong.game import Pong, PongParams, PongState

_POINTS = 10
_MOST_BALLS = 100


class PongReturnParams(PongParams):
    """Those of Pong, and the length of an episode."""

    balls: int = setting(20, low=1, high=_MOST_BALLS)
    frames_per_ball: int = setting(600, low=1, high=rules.FRAME_LIMIT // _MOST_BALLS)  # time limit


class PongReturnState(struct.PyTreeNode):
    """An episode in progress."""

    match: PongState  # It counts the returns. Its own scores mean nothing here, and may overflow.
    misses: Array  # int32 []
    balls: Array  # int32 []; in the whole episode


def _scripted(key: Array, obs: Array) -> Array:
    """Pong's rule, whose actions for up and down come one later than these."""
    return jnp.maximum(scripted.act(key, obs) - 1, 0)


@methods_in_32_bits
@dataclasses.dataclass(frozen=True)
class PongReturn(Game):
    """A fixed number of balls come at the player: +10 for each return, and -10 for each miss.

    Attributes:
        obs: `"pixels"` for 40 × 40 grey frames, or `"state"` for Pong's 16 numbers.
        frame_skip: The number of console frames in a step.
    """

    obs: Literal["pixels", "state"] = "pixels"
    frame_skip: int = 4

    action_names = ("stay", "up", "down")
    default_params = PongReturnParams()
    suite = Pong.suite
    baseline = Baseline(_scripted, scripted.OPTIONS)

    def __post_init__(self) -> None:
        checked = Pong(self.obs, self.frame_skip)
        object.__setattr__(self, "frame_skip", checked.frame_skip)

    @property
    def observation_spec(self) -> Spec:
        return thumbnail.SPEC if self.obs == "pixels" else self._pong.observation_spec

    @property
    def default_frame_stack(self) -> int:
        return 4 if self.obs == "pixels" else 1

    def reset(self, key: Array, params: PongReturnParams) -> PongReturnState:
        balls = jnp.asarray(params.balls, jnp.int32)
        return PongReturnState(self._pong.reset(key, params), misses=jnp.int32(0), balls=balls)

    def step(
        self, key: Array, state: PongReturnState, action: Array, params: PongReturnParams
    ) -> tuple[PongReturnState, Array]:
        joystick = action + (action > 0)  # NOOP, RIGHT or LEFT
        match, _ = self._pong.step(key, state.match, joystick, params)
        returned = match.returns - state.match.returns
        missed = match.console.opponent_score != state.match.console.opponent_score
        return state.replace(match=match, misses=state.misses + missed), _POINTS * (
            returned - missed
        )

    def status(self, state: PongReturnState) -> Status:
        returns = state.match.returns
        # A ball counts as missed until it is returned, so running out of time never helps.
        return Status(
            terminated=returns + state.misses >= state.balls,
            score=_POINTS * (2 * returns - state.balls) / state.balls,
            success=returns == state.balls,
            progress=returns / state.balls,
            info={"balls_returned": returns, "balls_missed": state.misses},
        )

    def time_limit(self, state: PongReturnState, params: PongReturnParams) -> Array:
        return -(-state.balls * params.frames_per_ball // self.frame_skip)

    def longest_episode(self, params: PongReturnParams) -> ArrayLike:
        return -(-params.balls * params.frames_per_ball // self.frame_skip)

    @property
    def controls(self) -> Controls:
        return dataclasses.replace(self._pong.controls, buttons=self.action_names)

    def observe(self, state: PongReturnState) -> Array:
        if self.obs == "pixels":
            return thumbnail.thumbnail(state.match.console)
        return self._pong.observe(state.match)

    @property
    def scene_spec(self) -> picture.Scene:
        return picture.SCENE_SPEC

    def scene(self, state: PongReturnState) -> picture.Scene:
        tally = jnp.minimum(jnp.stack([state.misses, state.match.returns]), rules.WINNING_SCORE)
        return self._pong.scene(state.match).replace(scores=tally)

    def draw(self, scene: picture.Scene) -> Array:
        return picture.draw(scene)

    def steps_per_second(self, params: PongReturnParams) -> float:
        return self._pong.steps_per_second(params)

    @property
    def _pong(self) -> Pong:
        return Pong("state", self.frame_skip)
