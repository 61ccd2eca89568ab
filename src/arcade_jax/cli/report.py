"""Plot a run, or compare runs grouped by what differs in their configs."""

import argparse
from typing import Any

import arcade_jax
from arcade_jax.cli import flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the runs, and how they are scored."""
    parser.add_argument("runs", nargs="+", metavar="RUN", help="Runs of one task, or their seeds.")
    parser.add_argument("--out", metavar="DIR", help="By default, report/ in the first run.")
    parser.add_argument("--threshold", type=float, help="The score for steps to threshold.")
    parser.add_argument(
        "--episodes", type=flags.whole, default=100, help="Fresh episodes a seed and setting."
    )


def run(runs: list[str], **options: Any) -> None:
    """Writes the report."""
    print("Wrote", arcade_jax.report(*runs, **options))
