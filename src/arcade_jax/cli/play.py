"""Play a game yourself by keyboard, or play inside a world model."""

import argparse
from typing import Any

import arcade_jax
from arcade_jax import registry
from arcade_jax.cli import flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the game or the dream, and the game's params."""
    what = parser.add_mutually_exclusive_group(required=True)
    games = ", ".join(registry.GAMES)
    what.add_argument("game", nargs="?", metavar="GAME", help=f"{games}, or a game you registered.")
    what.add_argument(
        "--dream",
        metavar="POLICY",
        help="Play inside this policy's world model, such as pacman-dream or pong-dream.",
    )
    parser.add_argument("--seed", type=flags.whole, default=0, help="Picks the episodes.")
    flags.add_game_params(parser)


def run(**arguments: Any) -> None:
    """Opens the window."""
    arcade_jax.play(**arguments)
