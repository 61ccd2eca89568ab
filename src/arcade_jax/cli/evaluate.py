"""Score a policy, or the baseline random or scripted, on fresh episodes."""

import argparse
import itertools
import json
from pathlib import Path
from typing import Any

from arcade_jax import paths
from arcade_jax.cli import flags
from arcade_jax.config.settings import read_number
from arcade_jax.errors import InputError
from arcade_jax.evaluation import tables
from arcade_jax.evaluation.describing import describe

_LEVEL_COLUMNS = ("level", "episodes", "success_rate", "progress_mean", "score_mean")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the policy, where it plays, and the output."""
    flags.add_policy(parser)
    flags.add_final(parser)
    parser.add_argument("--env", metavar="GAME", help="For random and scripted: the game to play.")
    for flag, about in [
        ("--options", "With --env: options of `make`."),
        ("--params", "Changes to the game's params."),
    ]:
        parser.add_argument(
            flag, nargs="+", action=flags.Pairs, default={}, metavar="NAME=VALUE", help=about
        )
    parser.add_argument(
        "--episodes",
        type=flags.whole,
        default=argparse.SUPPRESS,
        help="How many to play: by default 1,000, or 100 in ALE.",
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--ale", action="store_true", help="Pong: play the real game, in ALE.")
    where.add_argument(
        "--suite", action="store_true", help="Play each setting of the game's suite."
    )
    parser.add_argument("--json", dest="as_json", action="store_true", help="Print only JSON.")
    parser.add_argument("--out", metavar="FILE", help="Also write the results as CSV.")


def run(
    ale: bool,
    suite: bool,
    as_json: bool,
    out: str | None,
    env: str | None,
    options: dict[str, str],
    params: dict[str, str],
    **arguments: Any,
) -> None:
    """Prints the scores."""
    path = None if out is None else paths.require_output(out, "a table of scores", _is_scores)
    if path and path.suffix.lower() != ".csv":
        raise InputError(f"{out} must end in .csv")
    if ale and env:
        raise InputError("--ale is for a trained policy, and takes no --env")
    if options and not env:
        raise InputError("--options needs --env; a policy plays the game that it was trained in")
    if twice := params.keys() & arguments.keys():
        raise InputError(f"{twice.pop()} is given twice")
    from arcade_jax.evaluation import baselines, scoring
    from arcade_jax.evaluation.ale import evaluate_in_ale

    arguments |= {name: read_number(value) for name, value in params.items()}
    if env:
        arguments["env"] = baselines.env_for(arguments["policy"], env, options)
    if suite:
        rows = scoring.evaluate_suite(**arguments)
        setting = itertools.takewhile(lambda name: name != "episodes", rows[0])
        shown = [*setting, *(name for name in ("score_mean", "success_rate") if name in rows[0])]
        print(json.dumps({"suite": rows}) if as_json else tables.markdown(rows, shown))
    else:
        rows = [(evaluate_in_ale if ale else scoring.evaluate)(**arguments)]
        if "levels" in rows[0] and not as_json:
            levels = rows[0]["levels"]
            print(tables.markdown(levels, [name for name in _LEVEL_COLUMNS if name in levels[0]]))
        print(json.dumps(rows[0]) if as_json else describe(rows[0]))
        rows = rows[0].get("levels", rows)
    if path:
        with paths.replacing(path) as draft:
            tables.write_csv(draft, rows)


def _is_scores(file: Path) -> bool:
    return b"episodes,score_mean,score_ci95_low," in paths.head(file).partition(b"\n")[0]
