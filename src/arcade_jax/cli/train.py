"""Train a preset. Any setting can be changed by its flag."""

import argparse
from typing import Any, Literal, get_args, get_origin

import arcade_jax
from arcade_jax.cli import flags
from arcade_jax.config.overrides import SECTIONS
from arcade_jax.config.presets import PRESETS
from arcade_jax.errors import require_known


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds a flag for each setting. Values stay text, for the config to read and check."""
    parser.usage = "%(prog)s PRESET [--run-dir DIR] [--config FILE] [--SETTING VALUE ...]"
    parser.add_argument("preset", metavar="PRESET", help="See `arcade-jax list`.")
    parser.add_argument("--run-dir", metavar="DIR", help="By default, a new folder under runs/.")
    parser.add_argument("--config", metavar="FILE", help="YAML settings, over the preset's.")
    for key, section in SECTIONS.items():
        group = parser.add_argument_group(key, section.__doc__)
        for name, field in section.model_fields.items():
            kind: dict[str, Any] = {"metavar": "X"}
            if isinstance(field.default, bool):
                kind = {"nargs": "?", "const": True, "metavar": "true|false"}
            elif isinstance(field.default, tuple):
                kind |= {"nargs": "*"}
            elif isinstance(field.default, dict):
                kind = {"nargs": "+", "action": flags.Pairs, "metavar": "NAME=VALUE"}
            elif get_origin(field.annotation) is Literal:
                kind = {"metavar": "|".join(get_args(field.annotation))}
            flag = f"--{name.replace('_', '-')}"
            group.add_argument(flag, default=argparse.SUPPRESS, help=field.description, **kind)
        if key == "game":
            flags.add_game_params(group)


def run(preset: str, **settings: Any) -> None:
    """Trains."""
    require_known("preset", preset, PRESETS)  # before the seconds that importing JAX takes
    arcade_jax.train(preset, **settings)
