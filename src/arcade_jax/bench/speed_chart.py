"""Benchmarks as a chart."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.ticker import EngFormatter, FuncFormatter

from arcade_jax.evaluation.plots import COLOURS, new_figure
from arcade_jax.evaluation.tables import Row

_OTHERS = ("peer-", "rejax-")


def plot_speeds(rows: Sequence[Row], title: str, out: Path) -> None:
    """Plots the ratios to other projects, and beside them each env's speed against its count."""
    raced = [row for row in rows if row.get("against", "").startswith(_OTHERS)]
    figure, (ratios, scaling) = new_figure(2, width=6.5, height=max(4.5, 0.27 * len(raced)))
    labels = [f"{row['name']}  /  {row['against'].removeprefix('peer-')}" for row in raced]
    bars = ratios.barh(labels, [row["ratio"] - 1 for row in raced], left=1, color=COLOURS[0])
    ratios.bar_label(bars, [f"{row['ratio']:,.1f}" for row in raced], padding=3, fontsize=8)
    greatest = max((row["ratio"] for row in raced), default=1)
    least = min([1, *(row["ratio"] for row in raced)])
    ratios.set_xlim(least, 3 * greatest)
    ratios.set(xscale="log", xlabel="Times as fast as the other project")
    ratios.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    ratios.tick_params(axis="y", labelsize=8)
    ratios.margins(y=0.02)
    ratios.grid(visible=False)
    ratios.invert_yaxis()

    curves: dict[str, list[tuple[int, float]]] = {}
    for row in rows:
        if row["name"].startswith("env-"):
            name = row["name"].removeprefix("env-").rpartition("-")[0]
            curves.setdefault(name, []).append((row["num_envs"], row["per_second"]))
    games = [name.rpartition("-")[0] for name in curves]
    for index, (name, points) in enumerate(curves.items()):
        colour = COLOURS[list(dict.fromkeys(games)).index(games[index]) % len(COLOURS)]
        style = ("o-", "s--", "^:", "x-.")[games[:index].count(games[index]) % 4]
        scaling.plot(*zip(*points, strict=True), style, color=colour, markersize=3, label=name)
    scaling.set(xlabel="Envs", ylabel="Steps a second")
    if curves:
        scaling.set(xscale="log", yscale="log")
        for axis in (scaling.xaxis, scaling.yaxis):
            axis.set_major_formatter(EngFormatter(sep=""))
        scaling.legend(fontsize=8, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    figure.suptitle(title)
    figure.savefig(out, dpi=130)
