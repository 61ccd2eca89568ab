"""Curricula over one of a game's params. They advance inside the compiled loop."""

import dataclasses
import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcade_jax.config.schema import Config, CurriculumConfig
from arcade_jax.envs.arrays import select
from arcade_jax.envs.env import Tree
from arcade_jax.learners.level_curriculum import LevelCurriculum
from arcade_jax.rl import shards
from arcade_jax.rl.metrics import Mean, Metrics
from arcade_jax.rl.rollout import ParamsOf, Trajectory


class CurriculumState(struct.PyTreeNode):
    """Where one seed stands."""

    stage: Array  # int32 []
    age: Array  # int32 []; updates in this stage
    streak: Array  # int32 []; checks passed in a row
    unchecked: Array  # int32 []; updates since the last check
    scores: Mean  # of the episodes that ended since then
    current: Array  # bool [B]; the env's episode began in this stage


@dataclasses.dataclass(frozen=True)
class Curriculum:
    """Sets the params that new episodes start with."""

    config: CurriculumConfig
    num_envs: int
    steps_per_update: int

    def init(self) -> CurriculumState:
        zero, current = jnp.int32(0), jnp.ones(shards.local(self.num_envs), bool)
        return CurriculumState(zero, zero, zero, zero, Mean.of(0, 0), current)

    def params_of(self, state: CurriculumState, params: Tree) -> ParamsOf:
        """Each env's params in the present stage."""
        config = self.config
        if config.curriculum == "none":
            return lambda _: params

        def staged(index: Array) -> Tree:
            stage = index % len(config.stages) if config.curriculum == "mixed" else state.stage
            return params.replace(**{config.stage_param: jnp.asarray(config.stages)[stage]})

        return staged

    def advance(
        self, state: CurriculumState, trajectory: Trajectory, progress: Array
    ) -> CurriculumState:
        """Takes in one update's play. `progress` is the run's, once that update is done."""
        if self.config.curriculum == "schedule":
            begun = progress >= np.array(self.config.stage_starts[1:], np.float32)
            return state.replace(stage=begun.sum(dtype=jnp.int32))
        if self.config.curriculum == "adaptive":
            return self._adapt(state, trajectory)
        return state

    def metrics(self, state: CurriculumState, params: Tree) -> Metrics:
        """The stage, and the share of envs that start episodes as evaluation does."""
        if self.config.curriculum == "none":
            return {}
        name = self.config.stage_param
        values = getattr(self.params_of(state, params)(jnp.arange(self.num_envs)), name)
        return {
            f"curriculum/{name}": Mean.of(values),
            "curriculum/on_target": Mean.of(values == getattr(params, name)),
        }

    def _adapt(self, state: CurriculumState, trajectory: Trajectory) -> CurriculumState:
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
        return min(math.ceil(steps / self.steps_per_update), 2**31 - 1)


def build_curriculum(config: Config, env: Any, scored_env: Any) -> Any:
    """A `Curriculum` or a `LevelCurriculum`, which have the same methods."""
    if config.staging.curriculum != "levels":
        learning = config.learning
        return Curriculum(config.staging, learning.num_envs, learning.steps_per_update)
    counts = (len(each.game.level_names) for each in (scored_env, env))
    return LevelCurriculum(config.staging, *counts)
