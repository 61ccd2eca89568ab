"""Flags that several commands share."""

import argparse
from typing import Any

from arcade_jax.config.overrides import PARAM_SHORTCUTS
from arcade_jax.errors import InputError


def number(text: str) -> int | float:
    """Reads `12`, `0.25`, `1e6` or `1_000`."""
    value = float(text)
    return int(value) if value.is_integer() else value


def whole(text: str) -> int:
    """Reads a whole number in any of the same ways."""
    return int(str(number(text)))


class Pairs(argparse.Action):
    """Gathers `NAME=VALUE` words into a dict."""

    def __call__(self, _: Any, namespace: Any, words: Any, flag: str | None = None) -> None:
        if bad := [word for word in words if "=" not in word]:
            raise InputError(f"{flag} takes NAME=VALUE, not {bad[0]!r}")
        pairs = dict(word.split("=", 1) for word in words)
        setattr(namespace, self.dest, getattr(namespace, self.dest, {}) | pairs)


def add_game_params(parser: argparse._ActionsContainer) -> None:
    """Adds `--difficulty` and its like, which are passed on only if given."""
    for name, about in PARAM_SHORTCUTS.items():
        parser.add_argument(f"--{name}", type=number, default=argparse.SUPPRESS, help=about)
    parser.add_argument(
        "--levels",
        nargs="+",
        default=argparse.SUPPRESS,
        metavar="LEVEL",
        help="The platformer: names such as 1-1, all, generated, or level files.",
    )


def add_policy(parser: argparse.ArgumentParser) -> None:
    """Adds a policy, and how it plays."""
    parser.add_argument("policy", metavar="POLICY", help="A shipped name or a run folder.")
    parser.add_argument("--seed", type=whole, default=0, help="Picks the episodes.")
    mode = parser.add_mutually_exclusive_group()
    for flag, value, about in [
        ("--greedy", True, "Take the likeliest action."),
        ("--sample", False, "Sample actions. The default is what the policy was trained to do."),
    ]:
        mode.add_argument(flag, dest="greedy", action="store_const", const=value, help=about)
    add_game_params(parser)
