"""A curriculum that spends more episodes on the levels that are not yet learned."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.config.schema import CurriculumConfig
from arcade_jax.envs.env import Tree
from arcade_jax.rl import shards
from arcade_jax.rl.metrics import Mean, Metrics
from arcade_jax.rl.rollout import ParamsOf, Trajectory

_MEMORY = 0.9  # the share of a level's failure rate that outlasts one more episode in it


@dataclasses.dataclass(frozen=True)
class LevelCurriculum:
    """Its state is each level's recent failure rate. The extra levels come after the others."""

    config: CurriculumConfig
    scored: int  # how many levels evaluation plays
    total: int

    def init(self) -> Array:
        return jnp.ones(self.total, jnp.float32)

    def params_of(self, failures: Array, params: Tree) -> ParamsOf:
        """Shares the episodes between the two groups, and within each by failure rate."""
        need = failures + self.config.level_floor
        scored, extra = jnp.split(need, [self.scored])
        share = self.config.extra_share if len(extra) else 0
        weights = jnp.concatenate(
            [(1 - share) * scored / scored.sum(), share * extra / extra.sum()]
        )
        return lambda _: params.replace(level_weights=weights)

    def advance(self, failures: Array, trajectory: Trajectory, progress: Array) -> Array:
        """Takes in one update's play."""
        ended, outcome = trajectory.last.ravel(), jax.tree.map(jnp.ravel, trajectory.outcome)
        counts = jnp.stack([ended, ended & ~outcome["success"]], axis=1, dtype=jnp.float32)
        played, failed = shards.total(jax.ops.segment_sum(counts, outcome["level"], self.total)).T
        kept = _MEMORY**played
        return kept * failures + (1 - kept) * failed / jnp.maximum(played, 1)

    def metrics(self, failures: Array, params: Tree) -> Metrics:
        """The recent success rate in each group."""
        extra = np.arange(self.total) >= self.scored
        return {
            "curriculum/level_success": Mean.of(1 - failures, ~extra),
            "curriculum/extra_level_success": Mean.of(1 - failures, extra),
        }
