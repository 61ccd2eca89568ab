"""Pong as a `Game`: frame skip, sticky actions and no-op starts around the rules."""

import dataclasses
import functools
from typing import ClassVar, Literal

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcade_jax.envs.env import Spec
from arcade_jax.envs.game import Baseline, Controls, Game, Status
from arcade_jax.envs.jax_settings import methods_in_32_bits
from arcade_jax.envs.params import Params, setting, whole_option
from arcade_jax.envs.randomness import random_word, uniform
from arcade_jax.errors import require_known
from arcade_jax.games.pong import baseline as scripted
from arcade_jax.games.pong import features, memory, picture, pixels, presets, rules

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

    now: memory.Memory  # 4 × int32 []; the console
    before: memory.Memory | None  # the same a frame earlier, kept only where pixels are pooled
    returns: Array  # int32 []; balls that the player has hit back

    @property
    def console(self) -> rules.Console:
        return memory.unpack(self.now)


@methods_in_32_bits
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
    suite: ClassVar = {"difficulty": (0, 1, 2, 3), "mode": (0, 1), "sticky": (0.0, 0.25)}
    agent_options = ("size",)
    baseline = Baseline(scripted.act, scripted.OPTIONS)
    networks = presets.NETWORKS

    def __post_init__(self) -> None:
        require_known("pong obs", self.obs, ("state", "pixels"))
        whole_option(self, "frame_skip", 1, MAX_FRAME_SKIP)
        whole_option(self, "size", MIN_SIZE, picture.WIDTH)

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
        draw = random_word(key) % jnp.maximum(params.noop_max, 1).astype(jnp.uint32)
        idle_frames = jnp.minimum(1 + draw.astype(jnp.int32), params.noop_max)
        now = memory.pack(rules.start(params.mode, params.difficulty, idle_frames))
        return PongState(now, before=now if self._pools else None, returns=jnp.int32(0))

    def step(
        self, key: Array, state: PongState, action: Array, params: PongParams
    ) -> tuple[PongState, Array]:
        # Once a frame takes the new action, repeating it changes nothing. So the old one lasts
        # through n frames with probability sticky**n, and one draw decides the whole step.
        sample = uniform(key)
        chances = jnp.stack([params.sticky ** (n + 1) for n in range(self.frame_skip)])

        def play_frame(state: PongState, chance: Array) -> tuple[PongState, None]:
            console = state.console
            console = rules.step(console, jnp.where(sample < chance, console.action, action))
            before = state.now if self._pools else None
            return state.replace(now=memory.pack(console), before=before), None

        def play(unroll: bool) -> PongState:
            return jax.lax.scan(play_frame, state, chances, unroll=unroll)[0]

        # An accelerator wants the frames in one kernel. A CPU, given them unrolled, would repeat
        # their arithmetic in the kernel of every array that depends on them.
        after = jax.lax.platform_dependent(
            cpu=functools.partial(play, unroll=False), default=functools.partial(play, unroll=True)
        )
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

    @property
    def controls(self) -> Controls:
        # The actions are named for a joystick, whose right is the paddle's up.
        buttons = ("noop", "fire", "up", "down", "up+fire", "down+fire")
        return Controls(buttons, options={"frame_skip": 1}, params={"sticky": 0.0})

    def observe(self, state: PongState) -> Array:
        if self.obs == "state":
            return features.features(state.console)
        before = memory.unpack(state.before or state.now)
        return pixels.pixels(picture.scene(before), picture.scene(state.console), self.size)

    @property
    def scene_spec(self) -> picture.Scene:
        return picture.SCENE_SPEC

    def scene(self, state: PongState) -> picture.Scene:
        return picture.scene(state.console)

    def draw(self, scene: picture.Scene) -> Array:
        return picture.draw(scene)

    def steps_per_second(self, params: PongParams) -> float:
        return FRAMES_PER_SECOND / self.frame_skip

    @property
    def _pools(self) -> bool:
        return self.obs == "pixels" and self.frame_skip > 1


def _lead(console: rules.Console) -> Array:
    return console.player_score - console.opponent_score
