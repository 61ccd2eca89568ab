"""Train a preset. Any setting can be changed by its flag."""

import argparse
from typing import Any

import arcade_jax
from arcade_jax import registry
from arcade_jax.cli import flags, settings
from arcade_jax.config.presets import PRESETS, SIZES
from arcade_jax.errors import require_known


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the preset, the run folder and every setting."""
    parser.usage = "%(prog)s PRESET [--run-dir DIR] [--config FILE] [--SETTING VALUE ...]"
    parser.add_argument("preset", metavar="PRESET", help="See `arcade-jax list`.")
    parser.add_argument("--run-dir", metavar="DIR", help="By default, a new folder under runs/.")
    parser.add_argument("--config", metavar="FILE", help="YAML settings, over the preset's.")
    parser.add_argument(
        "--resume", action="store_true", help="If DIR already holds this run, continue it."
    )
    parser.add_argument(
        "--sizes",
        choices=SIZES,
        help="Whose sizes the preset takes. By default this device's, but a CPU's for a run that "
        "is shorter than the accelerator's preset.",
    )
    settings.add_settings(parser)
    flags.add_cluster(parser)


def run(preset: str, **arguments: Any) -> None:
    """Trains."""
    require_known("preset", preset, PRESETS, advice=registry.OWN)  # before JAX is imported
    flags.join_cluster(arguments)
    arcade_jax.train(preset, **arguments)
