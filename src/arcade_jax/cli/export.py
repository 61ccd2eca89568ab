"""Write a policy as a function that plays with only JAX."""

import argparse
from typing import Any

import arcade_jax
from arcade_jax.cli import flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the policy, its action mode and the file."""
    flags.add_policy_alone(parser)
    flags.add_final(parser)
    parser.add_argument(
        "--out", metavar="FILE", help="By default NAME.jaxexport, numbered if that is taken."
    )


def run(**arguments: Any) -> None:
    """Writes the file."""
    print("Wrote", arcade_jax.export(**arguments))
