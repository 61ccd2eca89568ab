"""A flag for each setting. Values stay text, for the config to read and check.

The learners' modules import JAX, which takes seconds. So that `--help` need not, the built-in
settings are read from the source of their `Config` classes.
"""

import argparse
import ast
import dataclasses
import functools
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from arcade_jax import registry
from arcade_jax.cli import flags
from arcade_jax.config import owners

_PACKAGE = Path(__file__).parents[1]
_SOURCES = (
    "config/schema",
    *(f"learners/{name}" for name in ("base", "ppo", "q_learning", "dqn", "pqn", "curricula")),
    *(f"world_model/{name}" for name in ("settings", "frozen", "online")),
)


@dataclasses.dataclass(frozen=True)
class Setting:
    """What a flag needs to know."""

    name: str
    default: Any
    about: str
    resumable: bool
    group: str = dataclasses.field(compare=False)
    choices: tuple[str, ...] = dataclasses.field(default=(), compare=False)


def add_settings(parser: argparse.ArgumentParser, *, resuming: bool = False) -> None:
    """A resume shows only those that may change. The others it takes, and refuses by name."""
    group = functools.cache(parser.add_argument_group)
    settings: dict[str, Setting] = {}
    for each in (*built_in(), *_registered()):
        settings.setdefault(each.name, each)
    for each in settings.values():
        shown = each.resumable or not resuming
        (group(each.group) if shown else parser).add_argument(
            f"--{each.name.replace('_', '-')}",
            default=argparse.SUPPRESS,
            help=each.about.replace("%", "%%") if shown else argparse.SUPPRESS,
            **_words(each),
        )
        if each.name == "params" and shown:
            flags.add_game_params(group(each.group))


def _words(setting: Setting) -> dict[str, Any]:
    """What follows the flag."""
    if isinstance(setting.default, bool):
        return {"nargs": "?", "const": True, "metavar": "true|false"}
    if isinstance(setting.default, tuple | list):
        return {"nargs": "*", "metavar": "X"}
    if isinstance(setting.default, dict):
        return {"nargs": "+", "action": flags.Pairs, "metavar": "NAME=VALUE"}
    return {"metavar": "|".join(setting.choices) or "X"}


@functools.cache
def built_in() -> list[Setting]:
    """Those of the package's own parts."""
    texts = ((_PACKAGE / f"{name}.py").read_bytes() for name in _SOURCES)
    return [setting for text in texts for setting in _declared(ast.parse(text))]


def _declared(parent: ast.Module | ast.ClassDef) -> Iterator[Setting]:
    """Each annotated name with a default and a docstring, in the `Config` classes of a module."""
    for node in (each for each in parent.body if isinstance(each, ast.ClassDef)):
        yield from _declared(node)
        if not node.name.endswith("Config"):
            continue
        group = str(ast.get_docstring(node)).rstrip(".")
        for field, doc in itertools.pairwise(node.body):
            if isinstance(field, ast.AnnAssign) and field.value and isinstance(doc, ast.Expr):
                name, kind = ast.unparse(field.target), ast.unparse(field.annotation)
                default, about = ast.literal_eval(field.value), ast.literal_eval(doc.value)
                choices = tuple(re.findall(r"'(\w+)'", kind))
                yield Setting(name, default, about, kind.startswith("Resumable"), group, choices)


def _registered() -> Iterator[Setting]:
    """Those of a user's learners and networks, whose modules have imported JAX already."""
    entries = [*registry.LEARNERS.values(), *registry.TORSOS.values()]
    if not all(isinstance(entry, str) for entry in entries):
        yield from of_everyone()


def of_everyone() -> Iterator[Setting]:
    """Those of every learner, curriculum and network, from their classes."""
    for kind, owner, fields in owners.everyones():
        for name, field in fields.items():
            default = None if field.is_required() else field.get_default(call_default_factory=True)
            about = field.description or f"By default {default}."
            yield Setting(
                name, default, about, "resumable" in field.metadata, f"The {kind} {owner}"
            )
