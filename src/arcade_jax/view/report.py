"""Writes a comparison as tables, figures and a page."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from arcade_jax.rl.statistics import bootstrap_difference
from arcade_jax.view import comparison_plots, tables
from arcade_jax.view.comparison import MEASURES, Comparison

_METHOD = """\
Each figure is a mean over seeds, with a 95% bootstrap interval across seeds in brackets. With few
seeds such an interval is too narrow, so read it beside the single seeds in `seed_summary.csv`.

- **Final score:** the final weights, on {episodes:,} fresh episodes a seed (actions: {mode}).
- **Target steps:** steps trained in the setting of the evaluation{target}. The next three measures
  use only the evaluations made from the first such step on.
- **Jumpstart:** the first of those evaluations.
- **Area under the curve:** their trapezoid sum over target steps. It grows with target steps.
- **Steps to threshold:** to the first evaluation of {threshold:g} or more, over the seeds that had
  one. *All steps* counts every step and every evaluation.
"""


def write_report(comparison: Comparison, out: Path) -> Path:
    """Writes all files into the folder `out`, and returns the page."""
    (out / "metrics").mkdir(parents=True, exist_ok=True)
    trials = [trial for group in comparison.methods.values() for trial in group]
    for number, trial in enumerate(trials, 1):
        name = re.sub(r"[^\w.-]", "_", f"{number}-{trial.run}-seed-{trial.seed}")
        tables.write_csv(out / "metrics" / f"{name}.csv", trial.rows)
    tables.write_csv(out / "method_summary.csv", comparison.method_rows())
    tables.write_csv(out / "seed_summary.csv", comparison.seed_rows())
    tables.write_csv(out / "eval_suite_summary.csv", comparison.suite_rows())

    figures = ["training_curve_total_steps.png"]
    comparison_plots.plot_curves(comparison, out / figures[-1], on_target=False)
    if comparison.target:
        figures.append(f"target_curve_{comparison.target.replace(' ', '')}_steps.png")
        comparison_plots.plot_curves(comparison, out / figures[-1], on_target=True)
    figures.append("summary_bars.png")
    comparison_plots.plot_bars(comparison, out / figures[-1])
    if "difficulty" in trials[0].suite[0]["setting"]:
        figures.append("cross_difficulty_heatmap.png")
        comparison_plots.plot_heatmap(comparison, out / figures[-1])

    method = _METHOD.format(
        episodes=trials[0].final["episodes"],
        mode=" or ".join(sorted({trial.final["action_mode"] for trial in trials})),
        target=f" ({comparison.target})" if comparison.target else "",
        threshold=comparison.threshold,
    )
    parts = ["# Comparison", _table(comparison), *_differences(comparison)]
    if comparison.diverged:
        seeds = tables.escape("; ".join(comparison.diverged))
        parts.append(f"**Left out, because their loss stopped being finite:** {seeds}.")
    parts += ["## Method", method]
    parts += [
        "## Figures",
        *(f"![{Path(name).stem.replace('_', ' ')}]({name})" for name in figures),
    ]
    page = out / "comparison_report.md"
    page.write_text("\n\n".join(part.strip() for part in parts) + "\n", encoding="utf-8")
    return page


def _table(comparison: Comparison) -> str:
    def short(value: float) -> str:
        return f"{tables.number(value / 1e6)} M" if abs(value) >= 1e5 else tables.number(value)

    def cell(row: dict[str, Any], measure: str) -> str:
        count, (low, high) = row[f"{measure}_seeds"], row[f"{measure}_ci95"]
        text = short(row[f"{measure}_mean"]) if count else "never"
        if count > 1:
            text += f" ({short(low)} to {short(high)})"
        return text + (f", {count} of {row['seeds']} seeds" if 0 < count < row["seeds"] else "")

    return tables.markdown(
        [
            {"Method": row["method"], "Seeds": row["seeds"]}
            | {title: cell(row, measure) for measure, title in MEASURES.items()}
            for row in comparison.method_rows()
        ]
    )


def _differences(comparison: Comparison) -> list[str]:
    """A sentence on each method's final score against the first's."""
    first, *others = comparison.methods
    baseline, sentences = comparison.values(first, "final_score"), []
    for method in others:
        scores = comparison.values(method, "final_score")
        verdict = "one seed cannot tell that from chance"
        if min(len(scores), len(baseline)) > 1:
            low, high = bootstrap_difference(scores, baseline)
            verdict = f"its interval, {low:+,.2f} to {high:+,.2f}, "
            verdict += "includes 0" if low <= 0 <= high else "excludes 0"
        sentences.append(
            f"The final score of {tables.escape(method)} less that of {tables.escape(first)} is "
            f"{np.mean(scores) - np.mean(baseline):+,.2f}; {verdict}."
        )
    return sentences
