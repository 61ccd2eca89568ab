"""The measures by which runs are compared."""

import dataclasses
from typing import Any

import numpy as np

from arcade_jax.rl.statistics import bootstrap_interval

MEASURES = {
    "final_score": "Final score",
    "area_under_curve": "Area under the curve",
    "steps_to_threshold": "Target steps to threshold",
    "total_steps_to_threshold": "All steps to threshold",
    "jumpstart": "Jumpstart",
    "target_steps": "Target steps",
}


@dataclasses.dataclass(frozen=True)
class Trial:
    """One seed of one run. The *target* is the setting that the run is evaluated in."""

    run: str
    seed: int
    rows: list[dict[str, float]]  # its metrics
    final: dict[str, Any]  # of the final weights, on fresh episodes
    suite: list[dict[str, Any]]  # likewise, at each setting

    def curve(self, *, on_target: bool) -> tuple[np.ndarray, np.ndarray]:
        """Steps and evaluation scores. `on_target` counts only training on the target."""
        steps = np.array([row["env_steps"] for row in self.rows], float)
        scores = np.array([row.get("eval/score", np.nan) for row in self.rows])
        if on_target:
            shares = [row.get("curriculum/on_target", 1.0) for row in self.rows]
            steps = np.cumsum(np.diff(steps, prepend=0) * shares)
        kept = ~np.isnan(scores) & (steps > 0)
        return steps[kept], scores[kept]

    def measures(self, threshold: float) -> dict[str, float | None]:
        """`MEASURES`. One is None if the threshold, or the target, was never reached."""

        def first_reaching(steps: np.ndarray, scores: np.ndarray) -> float | None:
            return next(map(float, steps[scores >= threshold]), None)

        steps, scores = self.curve(on_target=True)
        return {
            "final_score": self.final["score_mean"],
            "area_under_curve": float(np.trapezoid(scores, steps)) if len(steps) else None,
            "steps_to_threshold": first_reaching(steps, scores),
            "total_steps_to_threshold": first_reaching(*self.curve(on_target=False)),
            "jumpstart": next(map(float, scores), None),
            "target_steps": float(steps.max(initial=0)),
        }


@dataclasses.dataclass(frozen=True)
class Comparison:
    """Trials grouped by method."""

    methods: dict[str, list[Trial]]
    threshold: float
    target: str  # such as "difficulty 3"; empty if no run has a curriculum
    diverged: list[str] = dataclasses.field(default_factory=list)  # seeds that are left out

    def values(self, method: str, measure: str) -> list[float]:
        """One measure for each seed that has it."""
        found = (trial.measures(self.threshold)[measure] for trial in self.methods[method])
        return [value for value in found if value is not None]

    def seed_rows(self) -> list[dict[str, Any]]:
        return [
            {"method": method, "run": trial.run, "seed": trial.seed}
            | trial.measures(self.threshold)
            | {"success_rate": trial.final["success_rate"], "episodes": trial.final["episodes"]}
            for method, trials in self.methods.items()
            for trial in trials
        ]

    def method_rows(self) -> list[dict[str, Any]]:
        rows = []
        for method, trials in self.methods.items():
            row: dict[str, Any] = {"method": method, "seeds": len(trials)}
            for measure in MEASURES:
                values = self.values(method, measure)
                row |= across_seeds(measure, values) | {f"{measure}_seeds": len(values)}
            rows.append(row)
        return rows

    def suite_rows(self) -> list[dict[str, Any]]:
        return [
            {"method": method, **cells[0]["setting"], "seeds": len(cells)}
            | across_seeds("score", [cell["score_mean"] for cell in cells])
            | across_seeds("success", [cell["success_rate"] for cell in cells])
            for method, trials in self.methods.items()
            for cells in zip(*(trial.suite for trial in trials), strict=True)
        ]


def across_seeds(name: str, values: list[float]) -> dict[str, Any]:
    """The mean and its bootstrap interval. One seed has no interval."""
    return {
        f"{name}_mean": float(np.mean(values)) if values else None,
        f"{name}_ci95": bootstrap_interval(values).tolist() if len(values) > 1 else [None, None],
    }
