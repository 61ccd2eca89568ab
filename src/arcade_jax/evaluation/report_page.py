"""Writes a comparison as tables, figures and a page."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from arcade_jax.evaluation import comparison_plots, tables
from arcade_jax.evaluation.comparison import MEASURES, Comparison
from arcade_jax.evaluation.statistics import difference_interval

PAGE, METRICS = "comparison_report.md", "metrics"
TABLES = ("method_summary.csv", "seed_summary.csv", "eval_suite_summary.csv")
FIGURES = (
    r"(?:training_curve_total_steps|target_curve_[\w.,+-]+_steps|summary_bars"
    r"|cross_difficulty_heatmap)\.png"
)
"""A pattern for their names."""

_METHOD = """\
Each figure is a mean over seeds, with Student's 95% interval across seeds in brackets. One seed
gives no interval, and nor do seeds with identical values. The intervals of the differences are
Banerjee's, widened by Bonferroni's bound so that all hold together at 95%. Both kinds take seeds to
be roughly normal, so read them beside the single seeds in `seed_summary.csv`.

- **Final score:** the final weights, on {episodes:,} fresh episodes a seed (actions: {mode}).
- **Target steps:** {target}. The next three measures
  use only the evaluations made from the first such step on.
- **Jumpstart:** the first of those evaluations, unless it is the run's only one.{jumpstart}
- **Area under the curve:** their trapezoid sum over the target steps that all curves cover{span}.
- **Steps to threshold:** to the first evaluation of {threshold:g} or more, over the seeds that had
  one. *All steps* counts every step and every evaluation.
"""


def write_report(comparison: Comparison, out: Path) -> Path:
    """Writes all files into the empty folder `out`, and returns the page."""
    (out / METRICS).mkdir(parents=True)
    trials = [trial for group in comparison.methods.values() for trial in group]
    for number, trial in enumerate(trials, 1):
        run = re.sub(r"[^\w.-]", "_", trial.run)[-50:]  # a file's name holds 255 bytes
        tables.write_csv(out / METRICS / f"{number}-{run}-seed-{trial.seed}.csv", trial.rows)
    summaries = comparison.method_rows(), comparison.seed_rows(), comparison.suite_rows()
    for name, rows in zip(TABLES, summaries, strict=True):
        tables.write_csv(out / name, rows)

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

    parts = ["# Comparison", _table(comparison), *differences(comparison), *_notes(comparison)]
    parts += ["## Method", _method(comparison)]
    parts += [
        "## Figures",
        *(f"![{Path(name).stem.replace('_', ' ')}]({name})" for name in figures),
    ]
    page = out / PAGE
    page.write_text("\n\n".join(part.strip() for part in parts) + "\n", encoding="utf-8")
    return page


def differences(comparison: Comparison) -> list[str]:
    """A sentence on each method's final score against the first's."""
    first, *others = comparison.methods
    baseline, sentences = comparison.values(first, "final_score"), []
    for method in others:
        scores = comparison.values(method, "final_score")
        low, high = difference_interval(scores, baseline, comparisons=len(others))
        if low is not None and high is not None:
            verdict = f"its interval, {_signed(low)} to {_signed(high)}, "
            verdict += "includes 0" if low <= 0 <= high else "excludes 0"
        elif min(len(scores), len(baseline)) < 2:
            verdict = "one seed cannot tell that from chance"
        else:
            verdict = "each method's seeds scored alike, which gives no interval"
        sentences.append(
            f"The final score of {tables.escape(method)} less that of {tables.escape(first)} is "
            f"{_signed(float(np.mean(scores) - np.mean(baseline)))}; {verdict}."
        )
    return sentences


def _table(comparison: Comparison) -> str:
    def cell(row: dict[str, Any], measure: str) -> str:
        count, (low, high) = row[f"{measure}_seeds"], row[f"{measure}_ci95"]
        if not count:
            missed = measure.endswith("threshold") and row["method"] in comparison.curves
            return "never" if missed else "n/a"
        text = _short(row[f"{measure}_mean"])
        if low is not None:
            text += f" ({_short(low)} to {_short(high)})"
        return text + (f", {count} of {row['seeds']} seeds" if count < row["seeds"] else "")

    return tables.markdown(
        [
            {"Method": row["method"], "Seeds": row["seeds"]}
            | {title: cell(row, measure) for measure, title in MEASURES.items()}
            for row in comparison.method_rows()
        ]
    )


def _notes(comparison: Comparison) -> list[str]:
    dreams = [method for method in comparison.methods if method not in comparison.curves]
    notes = comparison.notes | {"Without a curve, because their steps are imagined": dreams}
    return [f"**{why}:** {tables.escape('; '.join(who))}." for why, who in notes.items() if who]


def _method(comparison: Comparison) -> str:
    finals = [trials[0].final for trials in comparison.methods.values()]
    start, end = comparison.span
    return _METHOD.format(
        episodes=finals[0]["episodes"],
        mode=" or ".join(sorted({final["action_mode"] for final in finals})),
        target=f"steps trained in the setting of the evaluation ({comparison.target})"
        if comparison.target
        else "all steps, since no run trained in stages",
        jumpstart=""
        if comparison.starts_alike
        else " It is left out,\n  because these runs were first evaluated at different steps.",
        span=f",\n  {_short(start)} to {_short(end)}"
        if start < end
        else ".\n  Here there are none",
        threshold=comparison.threshold,
    )


def _short(value: float) -> str:
    return f"{tables.number(value / 1e6)} M" if abs(value) >= 1e5 else tables.number(value)


def _signed(value: float) -> str:
    return f"{'+' if value >= 0 else ''}{tables.number(value)}"
