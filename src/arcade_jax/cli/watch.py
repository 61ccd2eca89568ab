"""Watch a policy play in a window, or film one episode."""

import argparse
from typing import Any

import arcade_jax
from arcade_jax.cli import flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the policy and the file."""
    flags.add_policy(parser)
    flags.add_final(parser)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--out", metavar="FILE", help="Write a .gif or .mp4 file instead.")
    where.add_argument(
        "--follow", action="store_true", help="Show the newest policy of a run that is training."
    )
    parser.add_argument(
        "--dream", action="store_true", help="Show the world model's dream beside the game."
    )
    parser.add_argument(
        "--steps", type=flags.whole, default=3000, help="With --out: the most to film."
    )


def run(out: str | None, steps: int, follow: bool, **arguments: Any) -> None:
    """Opens the window, or writes the video."""
    if out is None:
        arcade_jax.watch(follow=follow, **arguments)
    else:
        print("Wrote", arcade_jax.record(out=out, steps=steps, **arguments))
