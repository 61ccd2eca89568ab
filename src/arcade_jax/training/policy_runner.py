"""The runner of a learner, which also keeps each seed's best and latest policies."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from arcade_jax.config import overrides
from arcade_jax.envs.env import Tree, Weights
from arcade_jax.learners.algorithm import Inputs
from arcade_jax.learners.base import Learner
from arcade_jax.rl.policy import Policy
from arcade_jax.storage import checkpoints, policies
from arcade_jax.storage.folder import RunFolder
from arcade_jax.training.dashboards import Dashboards
from arcade_jax.training.loggers import Row
from arcade_jax.training.runner import Runner, is_finite


class PolicyRunner(Runner):
    """Until a seed has had an evaluation, its best weights are its last finite ones."""

    learner: Learner

    def __init__(self, learner: Learner, inputs: Inputs, folder: RunFolder, **options: Any) -> None:
        self.best_weights: list[Weights] = []
        self._saved_best: list[Weights] = [None for _ in folder.seeds]
        super().__init__(learner, inputs, folder, **options)

    def best_policy(self, index: int) -> Policy:
        """What a seed had learned at its best evaluation."""
        return self.learner.policy(self.best_weights[index], self.inputs.params)

    def run(self, dashboards: Dashboards, *, quiet: bool = False) -> None:
        if self.finished:
            self._save_policies()  # the last save may have been cut short
        super().run(dashboards, quiet=quiet)

    @contextlib.contextmanager
    def starting(self) -> Iterator[None]:
        with super().starting():
            yield
        self.best_weights = self.best_weights or self._finite_weights()

    def save(self) -> None:
        """Writes a checkpoint of the whole state, and then each seed's policies."""
        for index, weights in enumerate(self._finite_weights()):
            if not self.standings[index].best:
                self.best_weights[index] = weights
        super().save()
        self._save_policies()

    def _has_begun(self) -> bool:
        # The first save writes the state before any policy, so a policy alone means a lost state.
        seeds = self.folder.seeds.values()
        return super()._has_begun() or any(checkpoints.saved(seed.policy()) for seed in seeds)

    def _evaluated(self, index: int, means: Row, weights: Weights) -> None:
        standing = self.standings[index]
        by = self.config.best_by if self.config.best_by in means else "score"
        if standing.top_score is None or means["score"] > standing.top_score:
            standing.top_score = means["score"]
        if means[by] >= standing.best.get(by, -math.inf):
            standing.best = means | {"env_steps": self.env_steps}
            self.best_weights[index] = weights

    def _arrays(self) -> dict[str, Tree]:
        return super()._arrays() | {"best": self.best_weights}

    def _restore(self, like: dict[str, Tree]) -> dict[str, Tree]:
        arrays = super()._restore(like | {"best": [self.program.weight_shapes] * len(self.seeds)})
        self.best_weights = arrays["best"]
        return arrays

    def _finite_weights(self) -> list[Weights]:
        """Each seed's latest; in place of any that are not finite, its best."""
        latest = list(map(self.latest_weights, range(len(self.seeds))))
        return [
            best if standing.diverged_at is not None or not is_finite(own) else own
            for own, best, standing in zip(
                latest, self.best_weights or latest, self.standings, strict=True
            )
        ]

    def _save_policies(self) -> None:
        changes = self.folder.changes
        for index, latest in enumerate(self._finite_weights()):
            seed, best = self.seeds[index], self.best_weights[index]
            folder = self.folder.seeds[seed]
            config = overrides.override(self.folder.config, {"seed": seed, "seeds": 1})
            policies.save_of_run(folder.policy(final=True), latest, config, self.env_steps, changes)
            if best is not self._saved_best[index]:
                steps = int(self.standings[index].best.get("env_steps", self.env_steps))
                policies.save_of_run(folder.policy(), best, config, steps, changes)
                self._saved_best[index] = best
