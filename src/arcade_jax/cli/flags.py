"""Flags that several commands share."""

import argparse
import importlib
import importlib.util
import sys
from pathlib import Path
from typing import Any

from arcade_jax import paths, terminal
from arcade_jax.config.overrides import PARAM_SHORTCUTS
from arcade_jax.config.settings import read_number
from arcade_jax.errors import InputError


def number(text: str) -> int | float:
    """Reads `12`, `0.25`, `1e6` or `1_000`."""
    if isinstance(value := read_number(text), str):
        raise ValueError(text)
    return value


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
    """Adds a policy, and how and where it plays."""
    add_policy_alone(parser)
    parser.add_argument("--seed", type=whole, default=0, help="Picks the episodes.")
    add_game_params(parser)


def add_final(parser: argparse.ArgumentParser) -> None:
    """Adds the choice between a run's two policies."""
    parser.add_argument(
        "--final", action="store_true", help="Take a run's last weights, not its best."
    )


def add_policy_alone(parser: argparse.ArgumentParser) -> None:
    """Adds a policy and its action mode."""
    parser.add_argument(
        "policy", metavar="POLICY", help="A shipped name, or a run folder or its policy."
    )
    mode = parser.add_mutually_exclusive_group()
    for flag, value, about in [
        ("--greedy", True, "Take the likeliest action."),
        ("--sample", False, "Sample actions. The default is what the policy was trained to do."),
    ]:
        mode.add_argument(flag, dest="greedy", action="store_const", const=value, help=about)


def add_cluster(parser: argparse.ArgumentParser) -> None:
    """Adds what `join_cluster` takes."""
    group = parser.add_argument_group("cluster", "Found by itself under Slurm and on TPU pods.")
    group.add_argument(
        "--coordinator", metavar="HOST:PORT", help="Where the first process listens."
    )
    group.add_argument(
        "--processes", type=whole, metavar="N", help="How many train together; 1 to stay alone."
    )
    group.add_argument("--process-id", type=whole, metavar="K", help="This one, from 0.")


def join_cluster(arguments: dict[str, Any]) -> None:
    """Takes those flags out of `arguments`, and joins the other processes if there are any."""
    from arcade_jax.hardware import cluster

    cluster.join(*map(arguments.pop, ("coordinator", "processes", "process_id")))


def add_imports(parser: argparse.ArgumentParser) -> None:
    """Adds what `run_imports` takes."""
    parser.add_argument(
        "--import",
        dest="imports",
        action="append",
        default=[],
        metavar="MODULE",
        help="A module or .py file that registers your own learner, game or the like. Repeatable.",
    )


def imports_in(words: list[str]) -> list[str]:
    """The modules to import before the other flags are read, since they may add some."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    add_imports(parser)
    try:
        return parser.parse_known_args(words)[0].imports
    except argparse.ArgumentError as error:
        raise InputError(str(error)) from None


def run_imports(modules: list[str]) -> None:
    """Imports each: a file by its path, and a module from the current folder first."""
    for module in modules:
        file = paths.as_path(module).resolve() if module.endswith(".py") else None
        sys.path.insert(0, str(file.parent if file else Path.cwd()))
        try:
            _import_file(file) if file else importlib.import_module(module)
        except (ModuleNotFoundError, FileNotFoundError) as error:
            raise InputError(f"cannot import {module}: {error}") from error
    terminal.IMPORTS[:] = modules


def _import_file(file: Path) -> None:
    """Its name need not be a module's, and may be that of another, such as `random.py`."""
    found = importlib.util.find_spec(file.stem) if file.stem.isidentifier() else None
    if found and found.origin == str(file):
        importlib.import_module(file.stem)
        return
    spec = importlib.util.spec_from_file_location(f"arcade_jax_import_{len(sys.modules)}", file)
    assert spec
    assert spec.loader
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
