"""The progress bar."""

import datetime
import time
from types import TracebackType

import numpy as np
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from arcade_jax import terminal

_LIVE_SECONDS, _PLAIN_SECONDS = 0.25, 10
_SHOWN = {
    "train/score": "score {:,.1f}",
    "train/success": "success {:.0%}",
    "eval/imagined_return": "return imagined {:+,.2f}",
    "eval/real_return": "real {:+,.2f}",
}


class ProgressBar:
    """Shows steps, steps a second, score and time left; in a log file, as a line now and then."""

    def __init__(self, done: int, total: int, *, quiet: bool) -> None:
        self._console = terminal.console(quiet=quiet, stderr=True)
        self._live = self._console.is_terminal or self._console.is_jupyter
        self._bar = Progress(
            BarColumn(bar_width=20),
            TaskProgressColumn(),
            TextColumn("{task.description}"),
            console=self._console,
            auto_refresh=False,
            disable=quiet or not self._live,
        )
        self._task = self._bar.add_task("compiling", completed=done, total=total)
        self._total, self._shown = total, -np.inf
        self._scores = dict.fromkeys(_SHOWN, "")

    def __enter__(self) -> "ProgressBar":
        self._bar.start()
        return self

    def __exit__(self, *_: type | BaseException | TracebackType | None) -> None:
        if self._live:
            self._bar.stop()

    def show(self, rows: list[dict[str, float]]) -> None:
        """Takes each seed's latest metrics, to be shown from the next `advance` on."""
        for name, style in _SHOWN.items():
            if values := [row[name] for row in rows if name in row]:
                self._scores[name] = "  " + style.format(np.mean(values))

    def advance(self, steps: int, seeds: int, speed: float) -> None:
        """Takes each seed's steps so far, and the steps a second of all of them together."""
        left = datetime.timedelta(seconds=round((self._total - steps) * seeds / speed))
        done = f"{steps / 1e6:.1f} M" if steps >= 1e6 else f"{steps:,}"
        text = f"{done} steps  {speed:,.0f}/s{''.join(self._scores.values())}  {left} left"
        self._bar.update(self._task, completed=steps, description=text)
        if time.monotonic() - self._shown > (_LIVE_SECONDS if self._live else _PLAIN_SECONDS):
            self._shown = time.monotonic()
            if self._live:
                self._bar.refresh()
            else:
                self._console.print(text)
