"""Text for the terminal."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Any


def command(*words: str | Path) -> str:
    """An `arcade-jax` command that can be pasted, even if its environment is not activated."""
    program = Path(sys.executable).with_name("arcade-jax")
    if shutil.which("arcade-jax") or not program.exists():
        program = Path("arcade-jax")
    elif program.is_relative_to(Path.cwd()):
        program = program.relative_to(Path.cwd())
    return shlex.join(map(str, [program, *words]))


def describe(scores: dict[str, Any]) -> str:
    """An evaluation in a few lines."""
    (low, high), (least, most) = scores["score_ci95"], scores["success_ci95"]
    others = [
        f"{name.removesuffix('_mean').replace('_', ' ')} {value:,.2f}"
        for name, value in scores.items()
        if name.endswith("_mean") and name != "score_mean"
    ]
    return (
        f"success {scores['success_rate']:.1%} ({least:.1%} to {most:.1%}), "
        f"score {scores['score_mean']:,.2f} ({low:,.2f} to {high:,.2f})\n"
        f"  {scores['episodes']:,} episodes, actions: {scores['action_mode']}, "
        f"truncated {scores['truncated_rate']:.1%}; means: {', '.join(others)}"
    ) + (
        f"\n  {scores['levels_cleared']} of {len(scores['levels'])} levels cleared"
        if "levels" in scores
        else ""
    )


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
