"""Film a policy playing one episode."""

import argparse
from typing import Any

import arcade_jax
from arcade_jax.cli import flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the policy and the file."""
    flags.add_policy(parser)
    parser.add_argument("--out", required=True, metavar="FILE", help="A .gif or .mp4 file.")
    parser.add_argument(
        "--dream", action="store_true", help="Show the world model's dream beside the game."
    )
    parser.add_argument("--steps", type=flags.whole, default=3000, help="The most to film.")


def run(**arguments: Any) -> None:
    """Writes the video."""
    print("Wrote", arcade_jax.record(**arguments))
