"""Picks the command, and turns bad input into one line."""

import argparse
import sys
from collections.abc import Sequence
from typing import NoReturn

from arcade_jax.cli import bench, collect, evaluate, listing, report, resume, train, watch
from arcade_jax.errors import InputError

_COMMANDS = {
    "list": listing,
    "train": train,
    "resume": resume,
    "eval": evaluate,
    "watch": watch,
    "collect": collect,
    "report": report,
    "bench": bench,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command, and returns its exit status."""
    parser = _Parser(
        prog="arcade-jax", description="Train and watch agents on arcade games in JAX."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        about = module.__doc__
        module.add_arguments(
            commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        )
    try:
        arguments = vars(parser.parse_args(argv))
        _COMMANDS[arguments.pop("command")].run(**arguments)
    except (InputError, OSError) as error:
        print(f"arcade-jax: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
