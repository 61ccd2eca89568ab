"""The measures by which runs are compared."""

import dataclasses
import functools
from typing import Any

import numpy as np

from arcade_jax.evaluation.statistics import mean_interval

MEASURES = {
    "final_score": "Final score",
    "area_under_curve": "Area under the curve",
    "steps_to_threshold": "Target steps to threshold",
    "total_steps_to_threshold": "All steps to threshold",
    "jumpstart": "Jumpstart",
    "target_steps": "Target steps",
}
_SAME_STEP = 1.1  # evaluations fall on whole updates, so one schedule gives steps within this ratio


@dataclasses.dataclass(frozen=True)
class Trial:
    """One seed of one run. The *target* is the setting that the run is evaluated in."""

    run: str
    seed: int
    rows: list[dict[str, float]]  # its metrics
    final: dict[str, Any]  # of the final weights, on fresh episodes
    suite: list[dict[str, Any]]  # likewise, at each setting
    imagined: bool = False  # its steps were taken in a world model

    def curve(self, *, on_target: bool) -> tuple[np.ndarray, np.ndarray]:
        """Steps and evaluation scores. `on_target` counts only training on the target."""
        steps = np.array([row["env_steps"] for row in self.rows], float)
        scores = np.array([row.get("eval/score", np.nan) for row in self.rows])
        if on_target:
            shares = [row.get("curriculum/on_target", 1.0) for row in self.rows]
            steps = np.cumsum(np.diff(steps, prepend=0) * shares)
        kept = ~np.isnan(scores) & (steps > 0)
        return steps[kept], scores[kept]

    def measures(
        self, threshold: float, span: tuple[float, float] = (0, np.inf)
    ) -> dict[str, float | None]:
        """`MEASURES`, with None for one that the evaluations do not give.

        Args:
            threshold: The score to reach.
            span: The target steps between which the area is taken.
        """

        def first_reaching(steps: np.ndarray, scores: np.ndarray) -> float | None:
            return next(map(float, steps[scores >= threshold]), None)

        steps, scores = self.curve(on_target=True)
        all_steps, all_scores = self.curve(on_target=False)
        grid = np.unique(steps.clip(*span)) if span[0] < span[1] else steps[:0]
        area = float(np.trapezoid(np.interp(grid, steps, scores), grid)) if len(grid) > 1 else None
        return {
            "final_score": self.final["score_mean"],
            "area_under_curve": area,
            "steps_to_threshold": first_reaching(steps, scores),
            "total_steps_to_threshold": first_reaching(all_steps, all_scores),
            # A run's only evaluation is of its end.
            "jumpstart": next(map(float, scores), None) if len(all_steps) > 1 else None,
            "target_steps": float(steps.max(initial=0)),
        }


@dataclasses.dataclass(frozen=True)
class Comparison:
    """Trials grouped by method."""

    methods: dict[str, list[Trial]]
    threshold: float
    target: str  # such as "difficulty 3"; empty if no run has a curriculum
    notes: dict[str, list[str]] = dataclasses.field(default_factory=dict)  # seeds, by their fate

    @functools.cached_property
    def curves(self) -> dict[str, list[Trial]]:
        """The methods whose steps can be compared. Imagined steps are not set beside real ones."""
        real = {method: trials for method, trials in self.methods.items() if not trials[0].imagined}
        return real or self.methods

    @functools.cached_property
    def span(self) -> tuple[float, float]:
        """The first and last target steps that every curve of two or more evaluations covers."""
        curves = [steps for steps in self._steps(on_target=True) if len(set(steps)) > 1]
        return max((c[0] for c in curves), default=0), min((c[-1] for c in curves), default=0)

    @functools.cached_property
    def starts_alike(self) -> bool:
        """Whether the curves begin at one step, without which jumpstarts cannot be compared."""
        firsts = [steps[0] for steps in self._steps(on_target=False) if len(steps) > 1]
        return max(firsts, default=0) <= _SAME_STEP * min(firsts, default=0)

    def values(self, method: str, measure: str) -> list[float]:
        """One measure for each seed that has it."""
        return [each[measure] for each in self._measures[method] if each[measure] is not None]

    def seed_rows(self) -> list[dict[str, Any]]:
        shown = ("success_rate", "episodes", "action_mode")
        return [
            {"method": method, "run": trial.run, "seed": trial.seed}
            | measures
            | {name: trial.final[name] for name in shown if name in trial.final}
            for method, trials in self.methods.items()
            for trial, measures in zip(trials, self._measures[method], strict=True)
        ]

    def method_rows(self) -> list[dict[str, Any]]:
        rows = []
        for method, trials in self.methods.items():
            row: dict[str, Any] = {"method": method, "seeds": len(trials)}
            for measure in MEASURES:
                values = self.values(method, measure)
                row |= _across_seeds(measure, values, low=0 if "steps" in measure else -np.inf)
                row[f"{measure}_seeds"] = len(values)
            rows.append(row)
        return rows

    def suite_rows(self) -> list[dict[str, Any]]:
        rows = []
        for method, trials in self.methods.items():
            for cells in zip(*(trial.suite for trial in trials), strict=True):
                row = {"method": method, **cells[0]["setting"], "seeds": len(cells)}
                row |= _across_seeds("score", [cell["score_mean"] for cell in cells])
                if "success_rate" in cells[0]:
                    rates = [cell["success_rate"] for cell in cells]
                    row |= _across_seeds("success", rates, low=0, high=1)
                rows.append(row)
        return rows

    @functools.cached_property
    def _measures(self) -> dict[str, list[dict[str, Any]]]:
        """Each trial's, with None for those that would not compare like with like."""

        def comparable(method: str, trial: Trial) -> dict[str, Any]:
            if method not in self.curves:
                return dict.fromkeys(MEASURES) | {"final_score": trial.final["score_mean"]}
            measures = trial.measures(self.threshold, self.span)
            return measures if self.starts_alike else measures | {"jumpstart": None}

        return {
            method: [comparable(method, trial) for trial in trials]
            for method, trials in self.methods.items()
        }

    def _steps(self, *, on_target: bool) -> list[np.ndarray]:
        trials = (trial for group in self.curves.values() for trial in group)
        return [trial.curve(on_target=on_target)[0] for trial in trials]


def _across_seeds(name: str, values: list[float], **bounds: float) -> dict[str, Any]:
    return {
        f"{name}_mean": float(np.mean(values)) if values else None,
        f"{name}_ci95": mean_interval(values, **bounds),
    }
