"""Text for the terminal."""

import contextlib
import shlex
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from rich.console import Console

IMPORTS: list[str] = []
"""The modules of this command's `--import`, which any command that it suggests needs too."""


def console(*, quiet: bool, stderr: bool = False) -> "Console":
    """Prints plain text. A terminal or pipe that has closed costs only the text."""
    from rich.console import Console

    stream: Any = _Expendable(sys.stderr if stderr else sys.stdout)
    return Console(
        file=stream, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True
    )


class _Expendable:
    """A standard stream whose failures are ignored."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> None:
        with contextlib.suppress(OSError, UnicodeError):
            self._stream.write(text)

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            self._stream.flush()


def command(name: str, folder: Path, *words: str) -> str:
    """An `arcade-jax` command that can be pasted, even if its environment is not activated."""
    program = Path(sys.executable).with_name("arcade-jax")
    if shutil.which("arcade-jax") or not program.exists():
        program = Path("arcade-jax")
    elif program.is_relative_to(Path.cwd()):
        program = program.relative_to(Path.cwd())
    imports = [word for module in IMPORTS for word in ("--import", module)]
    return shlex.join([str(program), name, as_word(folder), *words, *imports])


def as_word(folder: Path) -> str:
    """A path that cannot be taken for a flag or for a shipped policy."""
    bare = len(folder.parts) == 1 or str(folder).startswith(("-", "shipped:"))
    return f"./{folder}" if bare and not folder.is_absolute() else str(folder)


def describe(scores: dict[str, Any]) -> str:
    """An evaluation in a few lines."""

    def estimate(value: float, interval: list[float | None], style: str) -> str:
        low, high = interval
        return f"{value:{style}}" + ("" if low is None else f" ({low:{style}} to {high:{style}})")

    headline = f"score {estimate(scores['score_mean'], scores['score_ci95'], ',.2f')}"
    if "success_rate" in scores:
        success = estimate(scores["success_rate"], scores["success_ci95"], ".1%")
        headline = f"success {success}, {headline}"
    others = [
        f"{name.removesuffix('_mean').replace('_', ' ')} {value:,.2f}"
        for name, value in scores.items()
        if name.endswith("_mean") and name != "score_mean"
    ]
    lines = [
        headline,
        f"{scores['episodes']:,} episodes, actions: {scores['action_mode']}, "
        f"truncated {scores['truncated_rate']:.1%}; means: {', '.join(others)}",
    ]
    unplayed = scores.get("levels_unplayed", 0)
    if "levels_cleared" in scores:
        lines.append(
            f"{scores['levels_cleared']} of {len(scores['levels']) + unplayed} levels cleared"
        )
    if unplayed:
        lines.append(f"{unplayed} not played, for there were fewer episodes than levels")
    if "imagined_return" in scores:
        lines.append(
            f"return over one horizon, from the same states: imagined "
            f"{scores['imagined_return']:+,.2f}, real {scores['real_return']:+,.2f}"
        )
    return "\n  ".join(lines)


def describe_model(row: dict[str, float]) -> str:
    """A world model's last evaluation, in one line."""

    def mean(prefix: str) -> float:
        values = [value for name, value in row.items() if name.startswith(f"eval/{prefix}_1/obs")]
        return sum(values) / len(values)

    deaths = [
        f", {name.replace('_', ' ')} {row[f'eval/{name}']:.0%}"
        for name in ("death_precision", "death_recall")
        if f"eval/{name}" in row
    ]
    return (
        f"Held-out error one step ahead {mean('error'):.3f} "
        f"(copying the last frame: {mean('copy_error'):.3f}){''.join(deaths)}"
    )
