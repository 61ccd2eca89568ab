"""The look of all plots, and a run's learning curve."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's, which stay apart for colour-blind readers."""


def new_figure(
    columns: int = 1, *, width: float = 5.0, height: float = 3.4
) -> tuple[Figure, list[Axes]]:
    """A row of plain axes, each `width` inches wide. It leaves pyplot's global state alone."""
    figure = Figure(figsize=(width * columns, height), dpi=200, layout="constrained")
    axes = [figure.add_subplot(1, columns, index + 1) for index in range(columns)]
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
        each.grid(axis="y", color="0.9")
        each.set_axisbelow(True)
    return figure, axes


def plain(text: str) -> str:
    """Keeps Matplotlib from reading a user's text as mathematics."""
    return text.replace("$", r"\$")


def label_steps(axes: Axes, label: str = "Env steps") -> None:
    """Marks the horizontal axis as a count of steps."""
    axes.set_xlabel(label)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def plot_learning_curve(
    histories: dict[int, list[dict[str, float]]], title: str, out: Path
) -> None:
    """Plots each seed's score and success, in training as a line and in evaluation as dots."""
    names = {name for rows in histories.values() for row in rows for name in row}
    measures = ("score", "success") if "eval/success" in names else ("score",)
    figure, panels = new_figure(len(measures))
    for axes, measure in zip(panels, measures, strict=True):
        for index, rows in enumerate(histories.values()):
            for kind, style in [("train", "-"), ("eval", "o")]:
                name = f"{kind}/{measure}"
                steps = [row["env_steps"] for row in rows if name in row]
                values = [row[name] for row in rows if name in row]
                colour = COLOURS[index % len(COLOURS)]
                axes.plot(steps, values, style, color=colour, linewidth=1, markersize=4)
        label_steps(axes)
    panels[0].set_ylabel("Mean score")
    panels[0].legend(["Training", "Evaluation"], frameon=False, loc="lower right")
    for axes in panels[1:]:
        axes.set(ylabel="Success rate", ylim=(-0.02, 1.02))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.suptitle(plain(f"{title}, seed {', '.join(map(str, histories))}"), wrap=True)
    figure.savefig(out)
