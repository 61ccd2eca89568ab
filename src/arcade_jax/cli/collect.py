"""Record the episodes of a policy, random or scripted as a dataset for a world model."""

import argparse
from typing import Any

import arcade_jax
from arcade_jax.cli import flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the teacher, what to record, and the file."""
    flags.add_policy(parser)
    parser.add_argument("--env", metavar="GAME", help="For random and scripted: the game to play.")
    parser.add_argument("--out", required=True, metavar="FILE", help="A new .npz file.")
    parser.add_argument("--episodes", type=flags.whole, default=1000, help="How many to record.")
    parser.add_argument("--obs", help="The observation to record; by default the policy's own.")
    parser.add_argument(
        "--noise",
        type=float,
        nargs="+",
        default=argparse.SUPPRESS,
        help="Shares of random actions, which the episodes take in turn.",
    )


def run(**arguments: Any) -> None:
    """Writes the dataset."""
    print("Wrote", arcade_jax.collect(**arguments))
