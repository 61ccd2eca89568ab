"""The training loop. It drives any `Learner`, and logs, evaluates and saves between chunks."""

import contextlib
import math
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np

from arcade_jax.config import overrides
from arcade_jax.envs.env import Tree
from arcade_jax.learners.learner import Inputs, Learner
from arcade_jax.rl.metrics import Metrics
from arcade_jax.rl.policy import Policy
from arcade_jax.rl.rollout import reported
from arcade_jax.run import checkpoints
from arcade_jax.run.folder import RunFolder
from arcade_jax.run.interrupts import deferred_interrupts
from arcade_jax.run.loggers import JsonLines, Logger, TensorBoard
from arcade_jax.run.policies import save_policy
from arcade_jax.run.program import Program
from arcade_jax.run.progress import ProgressBar

_LEAST_ROWS = 10  # even a very short run gets a curve


class Runner:
    """One run, taken up where its folder's last checkpoint left it."""

    def __init__(
        self, learner: Learner, inputs: Inputs, folder: RunFolder, *, earlier_seconds: float = 0
    ) -> None:
        self.learner, self.inputs, self.folder = learner, inputs, folder
        self.config = folder.config.run
        self.total_updates = int(inputs.total_updates)
        self.program = Program(learner, self.config.log_every)
        self.keys = jax.vmap(jax.random.key)(np.array(list(folder.seeds), np.int32))

        self.states: Tree = None
        self.updates = 0
        # Each seed's best evaluation and its weights; the latest weights, until there is one.
        self.best: list[dict[str, float]] = [{} for _ in folder.seeds]
        self.best_weights: list[Tree] = [None for _ in folder.seeds]
        self.top_scores: list[float | None] = [None for _ in folder.seeds]
        self._began = time.monotonic() - earlier_seconds
        # The first save writes the state before any policy, so a policy alone means a lost state.
        saved = [folder.checkpoints, *(seed.policy() for seed in folder.seeds.values())]
        if any(map(checkpoints.exists, saved)):
            self._restore()

    @property
    def env_steps(self) -> int:
        return self.updates * self.learner.steps_per_update

    @property
    def seconds(self) -> float:
        """Since the run began, compiling included and pauses left out."""
        return time.monotonic() - self._began

    @property
    def finished(self) -> bool:
        goal = self.config.stop_at_score
        reached = goal is not None and all(s is not None and s >= goal for s in self.top_scores)
        return reached or self.updates >= self.total_updates

    def run(self, dashboards: Mapping[int, Logger], *, quiet: bool = False) -> None:
        """Trains until finished. On Ctrl-C or SIGTERM it saves first, and then raises."""
        if self.finished:
            self._save_policies()  # the last save may have been cut short
            return
        total_steps = self.total_updates * self.learner.steps_per_update
        with contextlib.ExitStack() as stack:
            bar = stack.enter_context(ProgressBar(self.env_steps, total_steps, quiet=quiet))
            loggers = [self._open_loggers(seed, stack) for seed in self.folder.seeds]
            for seed_loggers, dashboard in zip(loggers, dashboards.values(), strict=False):
                seed_loggers.append(dashboard)
            self._compile()
            interrupted = stack.enter_context(deferred_interrupts())
            saved = self.seconds
            while not (self.finished or interrupted()):
                if self.seconds - saved >= self.config.save_seconds:
                    self._save()
                    saved = self.seconds
                rows = self._advance()
                for row, seed_loggers in zip(rows, loggers, strict=True):
                    for logger in seed_loggers:
                        logger.log(row)
                bar.show(rows)
            self._save()

    def _compile(self) -> None:
        """Compiles the update while another thread builds the first state."""
        shapes = self.program.init.eval_shape(self.keys, self.inputs)
        with ThreadPoolExecutor(1) as pool:
            first = pool.submit(lambda: self.states or self.program.init(self.keys, self.inputs))
            self._run_chunk = self.program.advance.lower(shapes, self.inputs, np.int32(0)).compile()
            self.states = first.result()

    def _advance(self) -> list[dict[str, float]]:
        """Runs one chunk, evaluates if that is due, and returns each seed's row of metrics."""
        before, began = self.env_steps, self.seconds
        count = min(
            self.program.chunk,
            math.ceil(self.total_updates / _LEAST_ROWS),
            self.total_updates - self.updates,
        )
        self.states, metrics = self._run_chunk(self.states, self.inputs, np.int32(count))
        metrics = jax.device_get(metrics)
        self.updates += count
        speed = (self.env_steps - before) * len(self.keys) / (self.seconds - began)

        period = self.config.eval_every
        due = self.finished or self.env_steps // period > before // period
        return [
            {
                "env_steps": self.env_steps,
                **_values(metrics, index),
                **(self._evaluate(index) if due else {}),
                "time/seconds": self.seconds,
                "time/steps_per_second": speed,
            }
            for index in range(len(self.keys))
        ]

    def _evaluate(self, index: int) -> dict[str, float]:
        state = _pick(self.states, index)
        key = jax.random.fold_in(self.keys[index], 2**30 + self.updates % 2**29)
        episodes = jax.device_get(self.learner.evaluate(key, state, self.inputs))
        means = {name: float(np.mean(values)) for name, values in reported(episodes).items()}

        top = self.top_scores[index]
        self.top_scores[index] = means["score"] if top is None else max(top, means["score"])
        weights = jax.device_get(self.learner.export(state, self.inputs).weights)
        finite = all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(weights))
        measure = self.config.best_by
        if finite and means[measure] >= self.best[index].get(measure, -math.inf):
            self.best[index] = means | {"env_steps": self.env_steps}
            self.best_weights[index] = weights
        return {f"eval/{name}": value for name, value in means.items()}

    def _policy(self, index: int) -> Policy:
        return self.learner.export(_pick(self.states, index), self.inputs)

    def _save(self) -> None:
        for index, best in enumerate(self.best):
            if not best:
                self.best_weights[index] = jax.device_get(self._policy(index).weights)
        arrays = {"states": self.states, "best": self.best_weights}
        names = ("updates", "seconds", "best", "top_scores")
        record = {name: getattr(self, name) for name in names}
        checkpoints.save(self.folder.checkpoints, arrays, record, keep=2)
        self._save_policies()

    def _save_policies(self) -> None:
        for index, (seed, folder) in enumerate(self.folder.seeds.items()):
            config = overrides.override(self.folder.config, {"seed": seed, "seeds": 1})
            latest = self._policy(index)
            save_policy(folder.policy(final=True), latest, config, self.env_steps)
            steps = int(self.best[index].get("env_steps", self.env_steps))
            save_policy(
                folder.policy(), latest.replace(weights=self.best_weights[index]), config, steps
            )

    def _restore(self) -> None:
        record = checkpoints.read_record(self.folder.checkpoints)
        self.updates, self.best = record["updates"], record["best"]
        self.top_scores = record["top_scores"]
        self._began -= record["seconds"]

        states = self.program.init.eval_shape(self.keys, self.inputs)
        weights = jax.eval_shape(
            lambda s: self.learner.export(_pick(s, 0), self.inputs).weights, states
        )
        like = {"states": states, "best": [weights] * len(self.keys)}
        arrays = checkpoints.read_arrays(self.folder.checkpoints, like)
        self.states, self.best_weights = arrays["states"], jax.device_get(arrays["best"])

    def _open_loggers(self, seed: int, stack: contextlib.ExitStack) -> list[Logger]:
        folder = self.folder.seeds[seed]
        folder.path.mkdir(exist_ok=True)
        return [
            stack.enter_context(contextlib.closing(kind(folder, self.env_steps)))
            for kind in (JsonLines, TensorBoard)
        ]


@jax.jit
def _pick(tree: Tree, index: int) -> Tree:
    return jax.tree.map(lambda leaf: leaf[index], tree)


def _values(metrics: Metrics, index: int) -> dict[str, float]:
    """One seed's means. One with no weight, such as a score when no episode ended, is left out."""
    return {
        name: float(mean.total[index] / mean.weight[index])
        for name, mean in metrics.items()
        if mean.weight[index] > 0 and np.isfinite(mean.total[index])
    }
