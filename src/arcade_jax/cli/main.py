"""Picks the command, and turns bad input into one line."""

import argparse
import difflib
import os
import re
import sys
from collections.abc import Sequence
from importlib import metadata
from typing import Any, NoReturn

from arcade_jax.cli import (
    bench,
    collect,
    evaluate,
    export,
    flags,
    listing,
    play,
    report,
    resume,
    train,
    watch,
)
from arcade_jax.errors import InputError, TrainingError

_INTERRUPTED, _TERMINATED = 130, 143
_COMMANDS = {
    "list": listing,
    "train": train,
    "resume": resume,
    "eval": evaluate,
    "watch": watch,
    "play": play,
    "collect": collect,
    "report": report,
    "export": export,
    "bench": bench,
}


class _Parser(argparse.ArgumentParser):
    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        arguments, unknown = super().parse_known_args(args, namespace)
        for flag in (word.partition("=")[0] for word in unknown if word.startswith("--")):
            nearest = difflib.get_close_matches(flag, self._option_string_actions, n=1)
            self.error(f"unknown option {flag}" + "".join(f"; did you mean {n}?" for n in nearest))
        return arguments, unknown

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def parser() -> argparse.ArgumentParser:
    """Of all the commands."""
    root = _Parser(prog="arcade-jax", description="Train and watch agents on arcade games in JAX.")
    root.add_argument("--version", action="version", version=metadata.version("arcade-jax"))
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        about = module.__doc__
        command = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        module.add_arguments(command)
        flags.add_imports(command)
    return root


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command, and returns its exit status."""
    try:
        arguments = vars(
            parser().parse_args(map(_hyphenated, sys.argv[1:] if argv is None else argv))
        )
        flags.run_imports(arguments.pop("imports"))
        _COMMANDS[arguments.pop("command")].run(**arguments)
    except (InputError, OSError, TrainingError) as error:
        print(f"arcade-jax: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def script() -> NoReturn:
    """The process's entry. Once stopped and saved, it waits for no thread that XLA keeps busy."""
    status: Any
    try:
        status = main()
    except SystemExit as leaving:
        status = leaving.code
    if status in (_INTERRUPTED, _TERMINATED):
        sys.stdout.flush()
        os._exit(status)
    sys.exit(status)


def _hyphenated(word: str) -> str:
    """Lets a flag be spelt like its setting, `--learning_rate=1`, as W&B's sweeps do."""
    return re.sub(r"^--\w+", lambda flag: flag[0].replace("_", "-"), word)
