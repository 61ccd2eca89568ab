"""The training loop. It drives any `Learner`, and logs, evaluates and saves between calls."""

import contextlib
import dataclasses
import functools
import logging
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from arcade_jax.config import overrides
from arcade_jax.envs.env import Tree
from arcade_jax.errors import TrainingError
from arcade_jax.hardware import cluster, devices
from arcade_jax.learners.algorithm import Inputs, Learner
from arcade_jax.learners.assembly import build_env, key_of, unmeasured
from arcade_jax.rl.rollout import reported
from arcade_jax.storage import checkpoints, locking
from arcade_jax.storage.folder import FORMAT_VERSION, RunFolder
from arcade_jax.storage.policies import save_policy
from arcade_jax.storage.standing import Standing, have_stopped
from arcade_jax.training.dashboards import Dashboards
from arcade_jax.training.interrupts import PATIENCE_SECONDS, deferred_interrupts, unless_interrupted
from arcade_jax.training.loggers import JsonLines, Logger, TensorBoard
from arcade_jax.training.program import Program, Sums
from arcade_jax.training.progress import ProgressBar

Row = dict[str, float]

_LEAST_ROWS = 10  # even a very short run gets a curve
_SAVING_SHARE = 0.04


class Runner:
    """One run, taken up where its folder's last whole checkpoint left it."""

    def __init__(
        self, learner: Learner, inputs: Inputs, folder: RunFolder, *, earlier_seconds: float = 0
    ) -> None:
        self._began = time.monotonic() - earlier_seconds
        self.learner, self.inputs, self.folder = learner, inputs, folder
        self.config, self.seeds = folder.config.run, list(folder.seeds)
        mesh = devices.mesh(learner, self.config.devices)
        self.program = Program(learner, inputs, self.seeds, mesh, self.config.log_every)
        self.total_updates = int(inputs.total_updates)
        self.row_updates = min(
            max(min(self.config.log_every, self.config.eval_every) // learner.steps_per_update, 1),
            math.ceil(self.total_updates / _LEAST_ROWS),
        )
        self.states: Tree = None
        self.updates = self.logged_updates = 0
        self.standings = [Standing() for _ in self.seeds]
        # Of each seed's best evaluation; until it has had one, its last finite weights.
        self.best_weights: list[Tree] = []
        self._saved_best: list[Tree] = [None for _ in self.seeds]
        self._busy_seconds, self._busy_updates = 0.0, 0
        self._loggers: dict[int, list[Logger]] = {}
        lacking = unmeasured(build_env(folder.config.game)[0].game)
        self._unmeasured = {f"{kind}/{name}" for kind in ("train", "eval") for name in lacking}
        # The first save writes the state before any policy, so a policy alone means a lost state.
        saved = [folder.checkpoints, *(seed.policy() for seed in folder.seeds.values())]
        if cluster.on_first(lambda: any(map(checkpoints.saved, saved))):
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
        stopped = have_stopped(self.standings, self.config.stop_at_score)
        return stopped or self.logged_updates >= self.total_updates

    def run(self, dashboards: Dashboards, *, quiet: bool = False) -> None:
        """Trains until finished. On a signal it saves first, and then raises."""
        steps = self.logged_updates * self.learner.steps_per_update
        for seed, folder in self.folder.seeds.items():
            dashboards.catch_up(seed, folder.read_metrics(until=steps))
        if self.finished:
            self._save_policies()  # the last save may have been cut short
        else:
            self._train(dashboards, quiet)
        if not self._going:
            raise TrainingError(
                f"the loss stopped being finite by step {self.env_steps:,}; the best policy before "
                "that is kept. Check the rewards, or start a new run with a lower learning rate"
            )

    @contextlib.contextmanager
    def starting(self) -> Iterator[None]:
        """Compiles, and builds the first state, while the block does other work."""
        started = self.program.start(self.states)
        yield
        self.states = started.result()
        self.best_weights = self.best_weights or self._latest_weights()

    def best_policy(self, index: int) -> Any:
        """What a seed had learned at its best evaluation."""
        return self._export(index).replace(weights=self.best_weights[index])

    def _train(self, dashboards: Dashboards, quiet: bool) -> None:
        total_steps = self.total_updates * self.learner.steps_per_update
        with contextlib.ExitStack() as stack:
            bar = stack.enter_context(ProgressBar(self.env_steps, total_steps, quiet=quiet))
            with self.starting():
                cluster.on_first(lambda: self._open_loggers(stack))
            interrupted = stack.enter_context(deferred_interrupts())
            next_save, count = self.seconds + self.config.save_seconds, 1
            while not self.finished:
                stop, save, count = cluster.greatest(
                    interrupted(), self.seconds >= next_save, count
                )
                if stop:
                    break
                if save:
                    next_save = self._save_and_plan()
                if self.updates < self._next_row:
                    count = self._advance(count)
                    bar.advance(self.env_steps, len(self.seeds), self._speed)
                    continue
                policies = self._review()
                if (scores := self._scores(policies, interrupted)) is None:
                    break  # a resume evaluates again
                rows = self._rows(policies, scores)
                cluster.on_first(functools.partial(self._log, rows, dashboards))
                bar.show(list(rows.values()))
            self.save()

    @property
    def _going(self) -> dict[int, Standing]:
        """The seeds that have not diverged, by index."""
        return {i: each for i, each in enumerate(self.standings) if each.diverged_at is None}

    @property
    def _next_row(self) -> int:
        return min(
            (self.logged_updates // self.row_updates + 1) * self.row_updates, self.total_updates
        )

    @property
    def _speed(self) -> float:
        """Steps a second over all seeds, since the last row."""
        steps = self._busy_updates * self.learner.steps_per_update * len(self.seeds)
        return steps / max(self._busy_seconds, 1e-9)

    def _advance(self, count: int) -> int:
        """Runs at most `count` updates, and returns how many the next call should."""
        count, began = min(count, self._next_row - self.updates), self.seconds
        self.states, sums = self.program.advance(
            self.states,
            [each.sums for each in self.standings],
            [count if each.diverged_at is None else 0 for each in self.standings],
        )
        for standing, more in zip(self.standings, sums, strict=True):
            standing.sums = more
        self.updates += count
        self._busy_updates += count
        self._busy_seconds += self.seconds - began
        affordable = PATIENCE_SECONDS * self._busy_updates / self._busy_seconds
        return int(np.clip(affordable, 1, self.program.chunk))

    def _review(self) -> dict[int, Any]:
        """Stops the seeds that have diverged. Returns the others' policies, if they are due."""
        period, before = self.config.eval_every, self.logged_updates * self.learner.steps_per_update
        due = self.updates >= self.total_updates or self.env_steps // period > before // period
        policies = {}
        for index, standing in self._going.items():
            losses = [values for name, values in standing.sums.items() if name.startswith("loss/")]
            policy = self._export(index) if due else None
            if not _is_finite((losses, policy and policy.weights)):
                standing.diverged_at, standing.sums = self.env_steps, {}
                logging.getLogger(__name__).warning(
                    f"Seed {self.seeds[index]} is stopped: by step {self.env_steps:,} its loss was "
                    "not finite."
                )
            elif due:
                policies[index] = policy
        return policies

    def _scores(
        self, policies: dict[int, Any], interrupted: Callable[[], bool]
    ) -> dict[int, Row] | None:
        """Evaluates each in turn, and changes nothing. After a signal, the result is None."""

        def evaluate(index: int) -> Row:
            key = key_of(self.seeds[index])
            key = jax.random.fold_in(key, 2**30 + self.updates % 2**29)
            episodes = jax.device_get(self.learner.evaluate(key, policies[index], self.inputs))
            return {name: float(np.mean(values)) for name, values in reported(episodes).items()}

        scores = {}
        for index in policies:
            scores[index] = unless_interrupted(functools.partial(evaluate, index), interrupted)
            if scores[index] is None:
                return None
        return scores

    def _rows(self, policies: dict[int, Any], scores: dict[int, Row]) -> dict[int, Row]:
        """Takes in any evaluations, and returns a row of metrics for each seed that goes on."""
        rows, by = {}, self.config.best_by
        for index, standing in self._going.items():
            if means := scores.get(index, {}):
                if standing.top_score is None or means["score"] > standing.top_score:
                    standing.top_score = means["score"]
                if means[by] >= standing.best.get(by, -math.inf):
                    standing.best = means | {"env_steps": self.env_steps}
                    self.best_weights[index] = policies[index].weights
            row = {
                "env_steps": self.env_steps,
                **_means(standing.sums),
                **{f"eval/{name}": value for name, value in means.items()},
                "time/seconds": self.seconds,
                # A resume may begin with a row that was due, before it has run any update.
                **({"time/steps_per_second": self._speed} if self._busy_updates else {}),
            }
            rows[self.seeds[index]] = {n: v for n, v in row.items() if n not in self._unmeasured}
            standing.sums = {}
        self.logged_updates, self._busy_updates, self._busy_seconds = self.updates, 0, 0.0
        return rows

    def _export(self, index: int) -> Any:
        return self.program.export(self.states, index)

    def _latest_weights(self) -> list[Tree]:
        """Each seed's; in place of any that are not finite, its best."""
        latest = [self._export(index).weights for index in range(len(self.seeds))]
        return [
            best if standing.diverged_at is not None or not _is_finite(own) else own
            for own, best, standing in zip(
                latest, self.best_weights or latest, self.standings, strict=True
            )
        ]

    def _save_and_plan(self) -> float:
        """Returns when the next save is due."""
        began, period = self.seconds, self.config.save_seconds
        self.save()
        return self.seconds + (period and max(period, (self.seconds - began) / _SAVING_SHARE))

    def save(self) -> None:
        """Writes a checkpoint of the whole state, and then each seed's policies."""
        cluster.on_first(lambda: locking.require_held(self.folder.path))
        for index, weights in enumerate(self._latest_weights()):
            if not self.standings[index].best:
                self.best_weights[index] = weights
        record = {
            "format_version": FORMAT_VERSION,
            "config": self.folder.config.model_dump(mode="json"),
            "changes": self.folder.changes,
            "updates": self.updates,
            "logged_updates": self.logged_updates,
            "seconds": self.seconds,
            "standings": [dataclasses.asdict(each) for each in self.standings],
        }
        arrays = {"states": self.states, "best": self.best_weights}
        checkpoints.save(self.folder.checkpoints, arrays, record, keep=2)
        self._save_policies()

    def _save_policies(self) -> None:
        changes = self.folder.changes
        for index, latest in enumerate(self._latest_weights()):
            seed, best = self.seeds[index], self.best_weights[index]
            folder = self.folder.seeds[seed]
            config = overrides.override(self.folder.config, {"seed": seed, "seeds": 1})
            save_policy(folder.policy(final=True), latest, config, self.env_steps, changes)
            if best is not self._saved_best[index]:
                steps = int(self.standings[index].best.get("env_steps", self.env_steps))
                save_policy(folder.policy(), best, config, steps, changes)
                self._saved_best[index] = best

    def _restore(self) -> None:
        like = {"states": self.program.layout, "best": [self.program.weights] * len(self.seeds)}
        cluster.on_first(lambda: checkpoints.discard_damaged(self.folder.checkpoints))
        arrays, record = checkpoints.read(self.folder.checkpoints, like)
        self.states, self.best_weights = arrays["states"], arrays["best"]
        self.updates, self.logged_updates = record["updates"], record["logged_updates"]
        self.standings = [Standing(**each) for each in record["standings"]]
        self._began -= record["seconds"]

    def _open_loggers(self, stack: contextlib.ExitStack) -> None:
        steps = self.logged_updates * self.learner.steps_per_update
        for seed, folder in self.folder.seeds.items():
            folder.path.mkdir(exist_ok=True)
            folder.evaluation.unlink(missing_ok=True)  # it was of a shorter run
            self._loggers[seed] = [JsonLines(folder, steps), TensorBoard(folder, steps)]
            for logger in self._loggers[seed]:
                stack.callback(logger.close)

    def _log(self, rows: dict[int, Row], dashboards: Dashboards) -> None:
        locking.require_held(self.folder.path)
        for seed, row in rows.items():
            dashboards.log(seed, row)
            for logger in self._loggers[seed]:
                logger.log(row)


def _is_finite(tree: Tree) -> bool:
    return all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(tree))


def _means(sums: Sums) -> Row:
    """One with no weight, such as a score when no episode ended, is left out."""
    return {
        name: total / weight
        for name, (total, weight) in sums.items()
        if weight > 0 and math.isfinite(total)
    }
