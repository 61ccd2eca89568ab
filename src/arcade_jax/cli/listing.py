"""List the games, learners, presets and shipped policies."""

import argparse

from arcade_jax import pretrained, registry
from arcade_jax.config.presets import PRESETS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """There are none."""


def run() -> None:
    """Prints the lists."""
    print("Games:", *registry.GAMES, sep="\n  ")
    print("\nLearners:", *registry.LEARNERS, sep="\n  ")
    width = max(map(len, PRESETS))
    print(
        "\nPresets:", *(f"{name:{width}}  {p.summary}" for name, p in PRESETS.items()), sep="\n  "
    )
    print("\nShipped policies:", *pretrained.policies(), sep="\n  ")
