"""The figures of a comparison."""

import itertools
import textwrap
from pathlib import Path

import numpy as np
from matplotlib.ticker import EngFormatter

from arcade_jax.evaluation.comparison import MEASURES, Comparison
from arcade_jax.evaluation.plots import COLOURS, label_steps, new_figure, plain
from arcade_jax.evaluation.statistics import margin

_BARS = ("final_score", "area_under_curve", "steps_to_threshold", "jumpstart")


def plot_curves(comparison: Comparison, out: Path, *, on_target: bool) -> None:
    """Each method's mean and interval, as far as all its seeds go, over each seed's own curve."""
    figure, (axes,) = new_figure(width=6, height=3.8 + 0.2 * len(comparison.curves))
    bands = []
    for method, colour in zip(comparison.methods, itertools.cycle(COLOURS)):
        curves = [trial.curve(on_target=on_target) for trial in comparison.curves.get(method, [])]
        curves = [(steps, scores) for steps, scores in curves if len(steps)]
        if not curves:
            continue
        start, end = max(c[0][0] for c in curves), min(c[0][-1] for c in curves)
        grid = np.unique(np.concatenate([steps for steps, _ in curves]))
        grid = grid[(start <= grid) & (grid <= end)]
        scores = np.array([np.interp(grid, *curve) for curve in curves])
        label = f"{_wrapped(method, 80)} (n = {len(curves)})"
        axes.plot(grid, scores.mean(0), ".-" if len(grid) < 20 else "-", color=colour, label=label)
        if len(curves) > 1:
            half = np.ma.masked_equal(margin(scores), 0)  # identical scores give no interval
            bands.append((grid, scores.mean(0), half, colour))
            for curve in curves:
                axes.plot(*curve, ".-", color=colour, alpha=0.3, linewidth=0.5, markersize=1.5)
    axes.axhline(comparison.threshold, color="0.4", linestyle=":", linewidth=1, label="threshold")
    axes.set_ylim(axes.get_ylim())  # the band of two seeds would dwarf their curves
    for grid, mean, half, colour in bands:
        axes.fill_between(grid, mean - half, mean + half, color=colour, alpha=0.2, linewidth=0)
    dreamt = all(trials[0].imagined for trials in comparison.curves.values())
    steps = "Imagined steps" if dreamt else "Env steps"
    at = f" at {comparison.target}" if comparison.target else ""
    label_steps(axes, f"{steps}{at}" if on_target else steps)
    axes.set_ylabel(f"Evaluation score{at}")
    figure.legend(frameon=False, loc="outside lower center", fontsize=8)
    figure.savefig(out)


def plot_bars(comparison: Comparison, out: Path) -> None:
    """Up to four measures as bars, with the interval and a dot for each seed."""
    rows = comparison.method_rows()
    measures = [measure for measure in _BARS if any(row[f"{measure}_seeds"] for row in rows)]
    lines = max(_wrapped(method, 15).count("\n") for method in comparison.methods)
    figure, panels = new_figure(len(measures), width=1 + 1.1 * len(rows), height=3.4 + lines / 8)
    for axes, measure in zip(panels, measures, strict=True):
        for place, (row, colour) in enumerate(zip(rows, itertools.cycle(COLOURS))):
            values = comparison.values(row["method"], measure)
            if values:
                axes.bar(place, row[f"{measure}_mean"], 0.65, color=colour, alpha=0.55)
                spread = np.linspace(-0.25, 0.25, len(values) + 2)[1:-1]
                axes.plot(place + spread, values, "o", color=colour, markersize=3.5)
            if None not in row[f"{measure}_ci95"]:
                axes.plot([place] * 2, row[f"{measure}_ci95"], "k_-", linewidth=1.2)
        labels = [f"{_wrapped(row['method'], 15)}\nn = {row[f'{measure}_seeds']}" for row in rows]
        axes.set_xticks(range(len(rows)), labels, fontsize=8)
        axes.set_xlim(-0.6, len(rows) - 0.4)
        axes.set_title(MEASURES[measure], fontsize=10)
        if axes.get_ylim()[1] - axes.get_ylim()[0] > 10_000:
            axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    figure.savefig(out)


def plot_heatmap(comparison: Comparison, out: Path) -> None:
    """Each method's mean score at each difficulty, with a row for each other setting."""
    settings = [cell["setting"] for cell in next(iter(comparison.methods.values()))[0].suite]
    columns = list(dict.fromkeys(setting["difficulty"] for setting in settings))
    labels = [
        ", ".join(f"{name} {value:g}" for name, value in setting.items() if name != "difficulty")
        for setting in settings[: len(settings) // len(columns)]
    ]
    scores = np.array([row["score_mean"] for row in comparison.suite_rows()])
    scores = scores.reshape(len(comparison.methods), len(columns), len(labels)).swapaxes(1, 2)

    lines = max(_wrapped(method, 36).count("\n") for method in comparison.methods)
    figure, panels = new_figure(len(scores), width=4.4, height=1.2 + 0.45 * len(labels) + lines / 5)
    for axes, method, table in zip(panels, comparison.methods, scores, strict=True):
        image = axes.imshow(table, vmin=scores.min(), vmax=scores.max(), aspect="auto")
        for (row, column), score in np.ndenumerate(table):
            colour = "black" if score - scores.min() > 0.55 * np.ptp(scores) else "white"
            text = f"{score:,.0f}" if abs(score) >= 100 else f"{score:.1f}"
            axes.text(column, row, text, color=colour, ha="center", va="center")
        axes.set_xticks(range(len(columns)), map(str, columns))
        axes.set_yticks(range(len(labels)), labels)
        axes.tick_params(length=0, labelleft=axes is panels[0])
        axes.set(xlabel="Difficulty", title=_wrapped(method, 36), frame_on=False)
        axes.grid(False)
    figure.colorbar(image, ax=panels, label="Mean score")
    figure.savefig(out)


def _wrapped(method: str, width: int) -> str:
    """Breaks a line between words or after an equals sign, so that no number is split."""
    lines = textwrap.wrap(method.replace("=", "= "), width, break_long_words=False)
    return plain("\n".join(lines).replace("= ", "="))
