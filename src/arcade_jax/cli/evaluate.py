"""Score a policy on fresh episodes."""

import argparse
import json
from pathlib import Path
from typing import Any

from arcade_jax import paths, terminal
from arcade_jax.cli import flags
from arcade_jax.config.overrides import PARAM_SHORTCUTS
from arcade_jax.errors import InputError
from arcade_jax.evaluation import tables

_LEVEL_COLUMNS = ("level", "episodes", "success_rate", "progress_mean", "score_mean")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the policy, where it plays, and the output."""
    flags.add_policy(parser)
    parser.add_argument(
        "--episodes",
        type=flags.whole,
        default=argparse.SUPPRESS,
        help="How many to play: by default 1,000, or 100 in ALE.",
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--ale", action="store_true", help="Pong: play the real game, in ALE.")
    where.add_argument(
        "--suite", action="store_true", help="Play every difficulty, mode and sticky setting."
    )
    parser.add_argument("--json", dest="as_json", action="store_true", help="Print only JSON.")
    parser.add_argument("--out", metavar="FILE", help="Also write the results as CSV.")


def run(ale: bool, suite: bool, as_json: bool, out: str | None, **options: Any) -> None:
    """Prints the scores."""
    path = None if out is None else paths.require_output(out, "a table of scores", _is_scores)
    if path and path.suffix.lower() != ".csv":
        raise InputError(f"{out} must end in .csv")
    from arcade_jax.evaluation import scoring

    if suite:
        rows = scoring.evaluate_suite(**options)
        shown = [
            name for name in rows[0] if name in (*PARAM_SHORTCUTS, "score_mean", "success_rate")
        ]
        print(json.dumps({"suite": rows}) if as_json else tables.markdown(rows, shown))
    else:
        rows = [(scoring.evaluate_in_ale if ale else scoring.evaluate)(**options)]
        if "levels" in rows[0] and not as_json:
            levels = rows[0]["levels"]
            print(tables.markdown(levels, [name for name in _LEVEL_COLUMNS if name in levels[0]]))
        print(json.dumps(rows[0]) if as_json else terminal.describe(rows[0]))
        rows = rows[0].get("levels", rows)
    if path:
        with paths.replacing(path) as draft:
            tables.write_csv(draft, rows)


def _is_scores(file: Path) -> bool:
    return b"episodes,score_mean,score_ci95_low," in paths.head(file).partition(b"\n")[0]
