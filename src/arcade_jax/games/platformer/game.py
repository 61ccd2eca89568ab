"""The platformer as a `Game`: level choice, frame skip and the reward around the rules."""

import dataclasses
import functools
import os
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from arcade_jax.envs.arrays import look_up, once
from arcade_jax.envs.env import Tree
from arcade_jax.envs.game import Baseline, Controls, Game, Status
from arcade_jax.envs.jax_settings import methods_in_32_bits
from arcade_jax.envs.params import Params, setting, whole_option
from arcade_jax.envs.randomness import uniform
from arcade_jax.errors import InputError, require_known
from arcade_jax.games.platformer import (
    bank,
    catalogue,
    controls,
    drawing,
    pixels,
    presets,
    rules,
    view,
)
from arcade_jax.games.platformer import baseline as scripted
from arcade_jax.games.platformer.bank import Bank
from arcade_jax.games.platformer.batching import batch_last
from arcade_jax.games.platformer.kinds import PIXEL_BITS, ROWS, SCREEN_COLUMNS, START_X, TILE_BITS
from arcade_jax.games.platformer.state import DIED, FINISHED, FRAMES_PER_TICK, PLAYING, State, World

FRAMES_PER_SECOND = 60
MAX_FRAME_SKIP = 16

_OBSERVATIONS = {"tiles": view, "pixels": pixels}


class PlatformerParams(Params):
    """What can change without compiling again."""

    bank: Bank
    level_weights: Any  # float32 [L]; a reset draws a level in proportion to these
    sticky: Array = setting(0.25, low=0, high=1)  # the chance of the old action for one more frame
    clock: Array = setting(400, low=1, high=999)  # ticks of 24 frames; at 0 the player dies
    max_steps: Array = setting(24_000, low=1)  # at which an episode is truncated
    distance_reward: Array = setting(0.1)  # for each pixel to the right
    clock_reward: Array = setting(-0.1)  # for each tick
    score_reward: Array = setting(0.0025)  # for each point, the bonus at the flag aside
    flag_reward: Array = setting(5.0)
    death_reward: Array = setting(-6.5)

    def replace(self, **changes: Any) -> Self:
        if changes.keys() & {"bank", "level_weights"}:
            count = len(changes.get("bank", self.bank).theme)
            weights = changes.get("level_weights", self.level_weights)
            changes["level_weights"] = _checked_weights(weights, count)
        return super().replace(**changes)


@methods_in_32_bits
@dataclasses.dataclass(frozen=True)
class Platformer(Game):
    """One life in one level, from the start to the flag.

    Attributes:
        obs: `"tiles"` for a small view around the player, or `"pixels"` for the screen in grey.
        levels: One or more of `"1-1"` to `"8-4"`, `"all"`, the path of a file, and
            `"generated:difficulty=0.5:count=64:seed=0"`, whose settings are optional.
        actions: How many of the actions there are: 5, 7 or 12.
        frame_skip: The number of frames in a step.
    """

    obs: Literal["tiles", "pixels"] = "tiles"
    levels: str | tuple[str, ...] = "all"
    actions: int = 12
    frame_skip: int = 4

    suite: ClassVar = {"sticky": (0.0, 0.25)}
    agent_options = ("actions",)
    baseline = Baseline(scripted.act, scripted.OPTIONS)
    networks = presets.NETWORKS

    def __post_init__(self) -> None:
        require_known("platformer obs", self.obs, _OBSERVATIONS)
        if not (isinstance(self.actions, int | np.integer) and self.actions in controls.SUBSETS):
            raise InputError(f"actions must be 5, 7 or 12, not {self.actions!r}")
        object.__setattr__(self, "actions", int(self.actions))
        whole_option(self, "frame_skip", 1, MAX_FRAME_SKIP)
        requests = self.levels if isinstance(self.levels, tuple | list) else [self.levels]
        if not all(isinstance(request, str | os.PathLike) for request in requests):
            raise InputError(f"levels must be one or more names or paths, not {self.levels!r}")
        object.__setattr__(self, "levels", tuple(map(catalogue.as_request, requests)))
        _ = self._loaded  # A bad level is an error of `make`.

    @functools.cached_property
    def _loaded(self) -> tuple[tuple[str, ...], PlatformerParams]:
        names, levels = catalogue.load(self.levels)
        return names, PlatformerParams(bank.build(levels), np.ones(len(levels), np.float32))

    @property
    def level_names(self) -> tuple[str, ...]:
        """In the order of the bank, of `level_weights` and of `info["level"]`."""
        return self._loaded[0]

    @staticmethod
    def portable(levels: Sequence[str]) -> tuple[str, ...]:
        return tuple(map(catalogue.portable, levels))

    @property
    def default_params(self) -> PlatformerParams:  # type: ignore[override]
        return self._loaded[1]

    @property
    def action_names(self) -> tuple[str, ...]:
        return tuple(controls.ACTIONS)[: self.actions]

    @property
    def observation_spec(self) -> Tree:
        return _OBSERVATIONS[self.obs].SPEC

    def reset(self, key: Array, params: PlatformerParams) -> State:
        totals = jnp.cumsum(params.level_weights)
        drawn = once(uniform(key) * totals[-1])
        level = jnp.searchsorted(totals[:-1], drawn, side="right", method="scan_unrolled")
        return self.start(once(level.astype(jnp.int32)), params)

    def start(self, level: Array, params: PlatformerParams) -> State:
        """Like `reset`, in a chosen level of the bank."""
        world = rules.start(params.bank, level, params.clock)
        backdrop = look_up(params.bank.tiles[:, : SCREEN_COLUMNS + 1], level)
        return State(world, look_up(params.bank.theme, level), backdrop)

    def step(
        self, key: Array, state: State, action: Array, params: PlatformerParams
    ) -> tuple[State, Array]:
        before = state.world
        buttons = look_up(controls.BUTTONS, action)
        first = jnp.where(uniform(key) < params.sticky, before.buttons, buttons)
        world = batch_last(self._play_frames)((before, first, buttons), params.bank)
        corner = (world.level, world.camera >> TILE_BITS, 0)
        backdrop = jax.lax.dynamic_slice(params.bank.tiles, corner, (1, SCREEN_COLUMNS + 1, ROWS))
        return state.replace(world=world, backdrop=backdrop[0]), _reward(before, world, params)

    def status(self, state: State) -> Status:
        world = state.world
        share = jnp.clip((world.player.x - START_X) / (world.flag_x - START_X), 0, 1)
        return Status(
            terminated=world.ending != PLAYING,
            score=world.score + rules.flag_bonus(world),
            success=world.ending == FINISHED,
            progress=jnp.where(world.ending == FINISHED, 1.0, share),
            info={"level": world.level, "coins": world.coins},
        )

    def time_limit(self, state: State, params: PlatformerParams) -> Array:
        return params.max_steps

    def longest_episode(self, params: PlatformerParams) -> ArrayLike:
        return jnp.minimum(params.max_steps, -(-params.clock * FRAMES_PER_TICK // self.frame_skip))

    @property
    def controls(self) -> Controls:
        return Controls(self.action_names, options={"frame_skip": 1}, params={"sticky": 0.0})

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
        return drawing.draw_world(scene)

    def steps_per_second(self, params: PlatformerParams) -> float:
        return FRAMES_PER_SECOND / self.frame_skip

    def _play_frames(self, inputs: tuple[World, Array, Array], levels: Bank) -> World:
        world, first, later = inputs

        def play_frame(frame: Array, world: World) -> World:
            return rules.step(world, jnp.where(frame == 0, first, later), levels)

        return jax.lax.fori_loop(0, self.frame_skip, play_frame, world)


def _reward(before: World, after: World, params: PlatformerParams) -> Array:
    ends = before.ending == PLAYING
    return (
        params.distance_reward * ((after.player.x >> PIXEL_BITS) - (before.player.x >> PIXEL_BITS))
        + params.clock_reward * (before.clock - after.clock)
        + params.score_reward * (after.score - before.score)
        + params.flag_reward * (ends & (after.ending == FINISHED))
        + params.death_reward * (ends & (after.ending == DIED))
    )


def _checked_weights(weights: Any, count: int) -> Any:
    traced = isinstance(weights, jax.core.Tracer)
    weights = weights if traced else np.asarray(weights)
    usable = traced or (
        weights.dtype.kind in "biuf" and np.all(weights >= 0) and 1e-30 < weights.sum() < 1e38
    )
    if weights.shape != (count,) or not usable:
        raise InputError(f"level_weights must be {count} numbers, none negative and not all 0")
    return weights.astype(np.float32)
