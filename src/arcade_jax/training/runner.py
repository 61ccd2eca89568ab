"""The training loop. It drives any `Algorithm`, and logs, evaluates and saves between calls."""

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

from arcade_jax.envs.env import Tree, Weights
from arcade_jax.envs.randomness import key_of
from arcade_jax.errors import TrainingError
from arcade_jax.hardware import cluster, devices
from arcade_jax.learners.algorithm import Algorithm
from arcade_jax.storage import checkpoints, locking
from arcade_jax.storage.folder import RunFolder
from arcade_jax.storage.standing import Standing, Sums, have_stopped
from arcade_jax.training.dashboards import Dashboards
from arcade_jax.training.interrupts import PATIENCE_SECONDS, deferred_interrupts, unless_interrupted
from arcade_jax.training.loggers import Callback, Logs, Row
from arcade_jax.training.program import Program
from arcade_jax.training.progress import ProgressBar

_LEAST_ROWS = 10  # even a very short run gets a curve
_SAVING_SHARE = 0.04


class Runner:
    """One run, taken up where its folder's last whole checkpoint left it."""

    def __init__(
        self,
        learner: Algorithm,
        inputs: Any,
        folder: RunFolder,
        *,
        first_weights: Weights = None,
        callback: Callback | None = None,
        earlier_seconds: float = 0,
    ) -> None:
        self._began = time.monotonic() - earlier_seconds
        self.learner, self.inputs, self.folder = learner, inputs, folder
        self._first_weights, self._callback = first_weights, callback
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
        self._busy_seconds, self._busy_updates = 0.0, 0
        if cluster.on_first(self._has_begun):
            self._restore({"states": self.program.layout})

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
        if not self.finished:
            self._train(dashboards, quiet)
        if not self._going:
            raise TrainingError(
                f"the loss stopped being finite by step {self.env_steps:,}; the best policy before "
                "that is kept. Check the rewards, or start a new run with a lower learning rate"
            )

    @contextlib.contextmanager
    def starting(self) -> Iterator[None]:
        """Compiles, and builds the first state, while the block does other work."""
        started = self.program.start(self.states, self._first_weights)
        yield
        self.states = started.result()

    def latest_weights(self, index: int) -> Weights:
        """What a seed has learned so far, on the host."""
        return self.program.weights(self.states, index)

    def save(self) -> None:
        """Writes a checkpoint of the whole state."""
        cluster.on_first(lambda: locking.require_held(self.folder.path))
        record = {
            "config": self.folder.config.model_dump(mode="json"),
            "changes": self.folder.changes,
            "updates": self.updates,
            "logged_updates": self.logged_updates,
            "seconds": self.seconds,
            "standings": [dataclasses.asdict(each) for each in self.standings],
        }
        checkpoints.save(self.folder.checkpoints, self._arrays(), record, keep=2)

    def _train(self, dashboards: Dashboards, quiet: bool) -> None:
        size = self.learner.steps_per_update
        with contextlib.ExitStack() as stack:
            bar = stack.enter_context(
                ProgressBar(self.env_steps, self.total_updates * size, quiet=quiet)
            )
            logs = stack.enter_context(Logs(self.folder, dashboards))
            with self.starting():
                cluster.on_first(lambda: logs.open(self.logged_updates * size))
            interrupted = stack.enter_context(deferred_interrupts())
            next_save, affordable, count = self.seconds + self.config.save_seconds, 0.0, 1
            while not self.finished:
                stop, save, count = cluster.greatest(
                    interrupted(), self.seconds >= next_save, count
                )
                if stop:
                    break
                if save:
                    next_save, affordable = self._save_and_plan()
                if self.updates < self._next_row:
                    count = self._advance(count)
                    bar.advance(self.env_steps, len(self.seeds), self._speed)
                    continue
                due = self._review()
                if (scores := self._scores(due, interrupted)) is None:
                    break  # a resume evaluates again
                for index, means in scores.items():
                    self._evaluated(index, means, due[index])
                    next_save = min(next_save, affordable)  # so that it can be watched at once
                rows = self._rows(scores)
                cluster.on_first(functools.partial(logs.write, rows))
                bar.show(list(rows.values()))
                self._call_back(rows)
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

    def _review(self) -> dict[int, Weights]:
        """Stops the seeds that have diverged. Returns the others' weights, if they are due."""
        period, before = self.config.eval_every, self.logged_updates * self.learner.steps_per_update
        is_due = self.updates >= self.total_updates or self.env_steps // period > before // period
        due = {}
        for index, standing in self._going.items():
            losses = [values for name, values in standing.sums.items() if name.startswith("loss/")]
            weights = self.latest_weights(index) if is_due else None
            if not is_finite((losses, weights)):
                standing.diverged_at, standing.sums = self.env_steps, {}
                logging.getLogger(__name__).warning(
                    f"Seed {self.seeds[index]} is stopped: by step {self.env_steps:,} its loss was "
                    "not finite."
                )
            elif is_due:
                due[index] = weights
        return due

    def _scores(
        self, due: dict[int, Weights], interrupted: Callable[[], bool]
    ) -> dict[int, Row] | None:
        """Evaluates each in turn, and changes nothing. After a signal, the result is None."""

        def evaluate(index: int) -> Row:
            key = jax.random.fold_in(key_of(self.seeds[index]), 2**30 + self.updates % 2**29)
            results = jax.device_get(self.learner.evaluate(key, due[index], self.inputs))
            return {name: float(np.mean(values)) for name, values in results.items()}

        scores = {}
        for index in due:
            scores[index] = unless_interrupted(functools.partial(evaluate, index), interrupted)
            if scores[index] is None:
                return None
        return scores

    def _rows(self, scores: dict[int, Row]) -> dict[int, Row]:
        """A row of metrics for each seed that goes on."""
        rows = {}
        for index, standing in self._going.items():
            rows[self.seeds[index]] = {
                "env_steps": self.env_steps,
                **_means(standing.sums),
                **{f"eval/{name}": value for name, value in scores.get(index, {}).items()},
                "time/seconds": self.seconds,
                # A resume may begin with a row that was due, before it has run any update.
                **({"time/steps_per_second": self._speed} if self._busy_updates else {}),
            }
            standing.sums = {}
        self.logged_updates, self._busy_updates, self._busy_seconds = self.updates, 0, 0.0
        return rows

    def _call_back(self, rows: dict[int, Row]) -> None:
        """If the user's function raises, the run is saved before it stops."""
        if callback := self._callback:
            try:
                for seed, row in rows.items():
                    cluster.on_first(functools.partial(_for_effect, callback, row | {"seed": seed}))
            except BaseException:
                self.save()
                raise

    def _save_and_plan(self) -> tuple[float, float]:
        """Returns when the next save is due, and from when it would cost little enough."""
        began, period = self.seconds, self.config.save_seconds
        self.save()
        wait = (self.seconds - began) / _SAVING_SHARE
        return self.seconds + (period and max(period, wait)), self.seconds + wait

    # What a subclass adds to.

    def _has_begun(self) -> bool:
        return bool(checkpoints.saved(self.folder.checkpoints))

    def _evaluated(self, index: int, means: Row, weights: Weights) -> None:
        """Takes in an evaluation of one seed."""

    def _arrays(self) -> dict[str, Tree]:
        return {"states": self.states}

    def _restore(self, like: dict[str, Tree]) -> dict[str, Tree]:
        cluster.on_first(lambda: checkpoints.discard_damaged(self.folder.checkpoints))
        arrays, record = checkpoints.read(self.folder.checkpoints, like)
        self.states = arrays["states"]
        self.updates, self.logged_updates = record["updates"], record["logged_updates"]
        self.standings = [Standing(**each) for each in record["standings"]]
        self._began -= record["seconds"]
        return arrays


def is_finite(tree: Tree) -> bool:
    """Whether all of its values are."""
    return all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(tree))


def _for_effect(callback: Callback, row: Row) -> None:
    callback(row)


def _means(sums: Sums) -> Row:
    """One with no weight, such as a score when no episode ended, is left out."""
    return {
        name: total / weight
        for name, (total, weight) in sums.items()
        if weight > 0 and math.isfinite(total)
    }
