"""Continue a run from its last checkpoint."""

import argparse
from typing import Any

import arcade_jax
from arcade_jax.cli import flags, settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the run, and the settings that may change. The others are refused by name."""
    parser.usage = "%(prog)s RUN [--total-steps N] [--SETTING VALUE ...]"
    parser.add_argument("run_dir", metavar="RUN", help="The run folder.")
    settings.add_settings(parser, resuming=True)
    flags.add_cluster(parser)


def run(**arguments: Any) -> None:
    """Resumes."""
    flags.join_cluster(arguments)
    arcade_jax.resume(**arguments)
