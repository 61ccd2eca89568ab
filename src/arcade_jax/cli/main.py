"""Picks the command, and turns bad input into one line."""

import argparse
import contextlib
import difflib
import io
import os
import re
import signal
import sys
from collections.abc import Sequence
from importlib import metadata
from typing import Any, NoReturn

from arcade_jax import signals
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
from arcade_jax.errors import InputError, TrainingError, is_out_of_memory

_SIGNALLED = 128  # plus the signal's number
_INTERRUPTED = _SIGNALLED + signal.SIGINT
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


def parser(chosen: str | None = None) -> argparse.ArgumentParser:
    """Of all the commands. If one is `chosen`, the others' flags are left out, to save time."""
    root = _Parser(prog="arcade-jax", description="Train and watch agents on arcade games in JAX.")
    root.add_argument("--version", action="version", version=metadata.version("arcade-jax"))
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        about = module.__doc__
        command = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        if chosen in (None, name):
            module.add_arguments(command)
            flags.add_imports(command)
    return root


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command, and returns its exit status."""
    try:
        with signals.stopping():
            words = list(map(_hyphenated, sys.argv[1:] if argv is None else argv))
            flags.run_imports(flags.imports_in(words))
            arguments = vars(parser(words[0] if words else None).parse_args(words))
            del arguments["imports"]
            _COMMANDS[arguments.pop("command")].run(**arguments)
    except (InputError, OSError, TrainingError) as error:
        print(f"arcade-jax: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        print(
            f"arcade-jax: out of memory ({cause}); allow more, or use fewer envs", file=sys.stderr
        )
        return 1
    return 0


def script() -> NoReturn:
    """The process's entry. Once stopped and saved, it waits for no thread that XLA keeps busy."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="surrogateescape")  # a path need not be text
    status: Any
    try:
        status = main()
    except SystemExit as leaving:
        status = leaving.code
    if isinstance(status, int) and status > _SIGNALLED:
        with contextlib.suppress(OSError):  # the terminal may be gone
            sys.stdout.flush()
        os._exit(status)
    sys.exit(status)


def _hyphenated(word: str) -> str:
    """Lets a flag be spelt like its setting, `--learning_rate=1`, as W&B's sweeps do."""
    return re.sub(r"^--\w+", lambda flag: flag[0].replace("_", "-"), word)
