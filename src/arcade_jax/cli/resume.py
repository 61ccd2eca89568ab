"""Continue a run from its last checkpoint."""

import argparse

import arcade_jax
from arcade_jax.cli import flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the run, and a new length for it."""
    parser.add_argument("run_dir", metavar="RUN", help="The run folder.")
    parser.add_argument("--total-steps", type=flags.whole, help="A new length for the run.")


def run(run_dir: str, total_steps: int | None) -> None:
    """Resumes."""
    arcade_jax.resume(run_dir, total_steps=total_steps)
