"""Curricula, which set the params that new episodes start with, inside the compiled loop."""

import itertools
import math
from typing import TYPE_CHECKING, Annotated, Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array
from pydantic import Field, model_validator

from arcade_jax.config.settings import (
    Count,
    Fraction,
    Fractions,
    Limit,
    Numbers,
    Settings,
    Sources,
    Whole,
)
from arcade_jax.envs import levels
from arcade_jax.envs.arrays import select
from arcade_jax.envs.env import EnvParams, Tree
from arcade_jax.envs.game import GameEnv
from arcade_jax.errors import InputError
from arcade_jax.learners.algorithm import Inputs
from arcade_jax.rl import shards
from arcade_jax.rl.metrics import Mean, Metrics
from arcade_jax.rl.rollout import ParamsOf, Trajectory

if TYPE_CHECKING:
    from arcade_jax.learners.base import Learner

_FAILURE_DECAY = 0.9  # the share of a level's failure rate that outlasts one more episode in it


class Curriculum:
    """None at all: every episode is played as evaluation's are."""

    class Config(Settings):
        """How the game changes during training."""

        curriculum: str = "none"
        """none; schedule, adaptive or mixed, over stages; or levels, which favours hard ones."""

    def __init__(
        self, config: Any, learner: "Learner.Config", env: GameEnv, params: EnvParams
    ) -> None:
        self.config, self.learner, self.env = config, learner, env

    def check(self) -> None:
        """Raises `InputError` if a run could not follow it."""

    def inputs(self, inputs: Inputs) -> Inputs:
        """The learner's, with anything that the training env needs."""
        return inputs

    def training_params(self, inputs: Any) -> EnvParams:
        return inputs.params

    def init(self) -> Tree:
        return None

    def params_of(self, state: Tree, params: EnvParams) -> ParamsOf:
        """Each env's params at present."""
        return lambda _: params

    def advance(self, state: Tree, trajectory: Trajectory, progress: Array) -> Tree:
        """Takes in one update's play. `progress` is the run's, once that update is done."""
        return state

    def metrics(self, state: Tree, params: EnvParams) -> Metrics:
        return {}


class Staged(Curriculum):
    """Changes one of the game's params."""

    class Config(Curriculum.Config):
        """The curricula schedule, adaptive and mixed."""

        stage_param: str = "difficulty"
        """The param that changes."""
        stages: Numbers = ()
        """Its value in each stage."""

        @model_validator(mode="after")
        def _has_stages(self) -> Self:
            if not self.stages:
                raise ValueError(f"stages must not be empty when curriculum is {self.curriculum}")
            return self

    def __init__(
        self, config: Any, learner: "Learner.Config", env: GameEnv, params: EnvParams
    ) -> None:
        super().__init__(config, learner, env, params)
        for stage in config.stages:  # which refuses one that is out of range
            params.replace(**{config.stage_param: stage})

    def stage(self, state: Tree, index: Array) -> Array:
        """That of the env with this index."""
        return state.stage

    def params_of(self, state: Tree, params: EnvParams) -> ParamsOf:
        name, values = self.config.stage_param, jnp.asarray(self.config.stages)
        return lambda index: params.replace(**{name: values[self.stage(state, index)]})

    def metrics(self, state: Tree, params: EnvParams) -> Metrics:
        """The stage, and the share of envs that start episodes as evaluation does."""
        name = self.config.stage_param
        values = getattr(self.params_of(state, params)(jnp.arange(self.learner.num_envs)), name)
        return {
            f"curriculum/{name}": Mean.of(values),
            "curriculum/on_target": Mean.of(values == getattr(params, name)),
        }


class Mixed(Staged):
    """Shares the envs among all stages."""

    def check(self) -> None:
        if self.learner.num_envs < (stages := len(self.config.stages)):
            raise InputError(
                f"num_envs ({self.learner.num_envs}) is too few for a mixed curriculum, which "
                f"needs one for each of its {stages} stages; raise it, or set curriculum to none"
            )

    def stage(self, state: Tree, index: Array) -> Array:
        return index % len(self.config.stages)


class ScheduleState(struct.PyTreeNode):
    """Where one seed stands."""

    stage: Array  # int32 []


class Schedule(Staged):
    """Moves on at fixed shares of the run."""

    class Config(Staged.Config):
        """The curriculum schedule."""

        stage_starts: Fractions = ()
        """The share of the run at which each stage begins, 0 first."""

        @model_validator(mode="after")
        def _starts_rise(self) -> Self:
            starts = self.stage_starts
            rising = all(a < b for a, b in itertools.pairwise(starts))
            if len(starts) != len(self.stages) or starts[0] != 0 or not rising:
                raise ValueError("stage_starts must rise from 0, with one value for each of stages")
            return self

    def init(self) -> ScheduleState:
        return ScheduleState(jnp.int32(0))

    def advance(self, state: Tree, trajectory: Trajectory, progress: Array) -> ScheduleState:
        begun = progress >= np.array(self.config.stage_starts[1:], np.float32)
        return ScheduleState(begun.sum(dtype=jnp.int32))


class AdaptiveState(struct.PyTreeNode):
    """Where one seed stands."""

    stage: Array  # int32 []
    age: Array  # int32 []; updates in this stage
    streak: Array  # int32 []; checks passed in a row
    unchecked: Array  # int32 []; updates since the last check
    scores: Mean  # of the episodes that ended since then
    current: Array  # bool [B]; the env's episode began in this stage


class Adaptive(Staged):
    """Moves on once the training episodes score well."""

    class Config(Staged.Config):
        """The curriculum adaptive."""

        stage_threshold: float = 0.0
        """The mean score of training episodes that a check must exceed."""
        stage_streak: Count = 2
        """How many checks in a row must do so."""
        stage_check_steps: Count = 50_000
        """The least env steps between checks."""
        stage_check_episodes: Count = 10
        """The least finished episodes that a check reads."""
        stage_min_steps: Whole = 0
        """A stage lasts at least this many env steps."""
        stage_max_steps: Limit = None
        """A stage ends after this many, whatever the score."""

        @model_validator(mode="after")
        def _bounds_agree(self) -> Self:
            if self.stage_min_steps > (self.stage_max_steps or math.inf):
                raise ValueError("stage_min_steps must not exceed stage_max_steps")
            return self

    def init(self) -> AdaptiveState:
        zero, current = jnp.int32(0), jnp.ones(shards.local(self.learner.num_envs), bool)
        return AdaptiveState(zero, zero, zero, zero, Mean.of(0, 0), current)

    def advance(
        self, state: AdaptiveState, trajectory: Trajectory, progress: Array
    ) -> AdaptiveState:
        config = self.config
        current = state.current | (jnp.cumsum(trajectory.first, axis=0) > 0)
        new = shards.total(Mean.of(trajectory.outcome["score"], trajectory.last & current))
        state = state.replace(
            age=state.age + 1,
            unchecked=state.unchecked + 1,
            scores=Mean(state.scores.total + new.total, state.scores.weight + new.weight),
            current=current[-1],
        )

        due = state.unchecked >= self._updates(config.stage_check_steps)
        due &= state.scores.weight >= config.stage_check_episodes
        passed = state.scores.total > config.stage_threshold * state.scores.weight
        streak = jnp.where(passed, state.streak + 1, 0)
        state = select(due, state.replace(streak=streak, unchecked=0, scores=Mean.of(0, 0)), state)

        done = state.streak >= config.stage_streak
        done &= state.age >= self._updates(config.stage_min_steps)
        if config.stage_max_steps is not None:
            done |= state.age >= self._updates(config.stage_max_steps)
        following = self.init().replace(
            stage=state.stage + 1, current=jnp.zeros_like(state.current)
        )
        return select(done & (following.stage < len(config.stages)), following, state)

    def _updates(self, steps: int) -> int:
        return min(math.ceil(steps / self.learner.steps_per_update), 2**31 - 1)


class LevelInputs(Inputs):
    """The training env has more levels than the scored one, and so has params of its own."""

    training_params: EnvParams


class Levels(Curriculum):
    """Spends more episodes on the levels that are not yet learned.

    Its state is each level's recent failure rate, float32 `[L]`, with the extra levels last.
    """

    class Config(Curriculum.Config):
        """The curriculum levels."""

        level_floor: Annotated[float, Field(gt=0)] = 0.1
        """A level's share of the episodes follows its recent failure rate plus this."""
        extra_levels: Sources = ()
        """Further levels that are trained on but not scored."""
        extra_share: Fraction = 0.5
        """Their share of the episodes."""

    def __init__(
        self, config: Any, learner: "Learner.Config", env: GameEnv, params: EnvParams
    ) -> None:
        every_level = (*levels.require_levels(env.game).levels, *config.extra_levels)
        training_env, self._params = levels.with_levels(env, params, every_level)
        super().__init__(config, learner, training_env, params)
        self.scored, self.total = (len(levels.names(each.game)) for each in (env, training_env))

    def inputs(self, inputs: Inputs) -> LevelInputs:
        return LevelInputs(inputs.params, inputs.total_updates, jax.device_put(self._params))

    def training_params(self, inputs: LevelInputs) -> EnvParams:
        return inputs.training_params

    def init(self) -> Array:
        return jnp.ones(self.total, jnp.float32)

    def params_of(self, failures: Array, params: EnvParams) -> ParamsOf:
        """Shares the episodes between the two groups, and within each by failure rate."""
        need = failures + self.config.level_floor
        scored, extra = jnp.split(need, [self.scored])
        share = self.config.extra_share if len(extra) else 0
        shares = jnp.concatenate([(1 - share) * scored / scored.sum(), share * extra / extra.sum()])
        return lambda _: params.replace(level_weights=shares)

    def advance(self, failures: Array, trajectory: Trajectory, progress: Array) -> Array:
        ended, outcome = trajectory.last.ravel(), jax.tree.map(jnp.ravel, trajectory.outcome)
        counts = jnp.stack([ended, ended & ~outcome["success"]], axis=1, dtype=jnp.float32)
        played, failed = shards.total(jax.ops.segment_sum(counts, outcome["level"], self.total)).T
        kept = _FAILURE_DECAY**played
        return kept * failures + (1 - kept) * failed / jnp.maximum(played, 1)

    def metrics(self, failures: Array, params: EnvParams) -> Metrics:
        """The recent success rate in each group."""
        extra = np.arange(self.total) >= self.scored
        return {
            "curriculum/level_success": Mean.of(1 - failures, ~extra),
            "curriculum/extra_level_success": Mean.of(1 - failures, extra),
        }
