"""Flags that several commands share."""

import argparse
import importlib
import importlib.util
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from arcade_jax import paths, terminal
from arcade_jax.config.overrides import PARAM_SHORTCUTS, SECTIONS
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
    """Adds a policy, and how and where it plays."""
    add_policy_alone(parser)
    parser.add_argument("--seed", type=whole, default=0, help="Picks the episodes.")
    add_game_params(parser)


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


def add_settings(parser: argparse.ArgumentParser, shown: Collection[str]) -> None:
    """Adds a flag for each setting. Values stay text, for the config to read and check."""
    for key, section in SECTIONS.items():
        group = (
            parser.add_argument_group(key, section.__doc__)
            if section.model_fields.keys() & set(shown)
            else parser
        )
        for name, field in section.model_fields.items():
            kind: dict[str, Any] = {"metavar": "X"}
            if isinstance(field.default, bool):
                kind = {"nargs": "?", "const": True, "metavar": "true|false"}
            elif isinstance(field.default, tuple):
                kind |= {"nargs": "*"}
            elif isinstance(field.default, dict):
                kind = {"nargs": "+", "action": Pairs, "metavar": "NAME=VALUE"}
            elif get_origin(field.annotation) is Literal:
                kind = {"metavar": "|".join(get_args(field.annotation))}
            about = str(field.description) if name in shown else argparse.SUPPRESS
            about = about.replace("%", "%%")  # argparse takes it as a format
            group.add_argument(
                f"--{name.replace('_', '-')}", default=argparse.SUPPRESS, help=about, **kind
            )
        if key == "game" and "params" in shown:
            add_game_params(group)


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
        help="A module or .py file that registers your own game, network or reward. Repeatable.",
    )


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
