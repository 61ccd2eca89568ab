"""List the games, presets and shipped policies."""

import argparse

from arcade_jax import pretrained, registry
from arcade_jax.config.presets import PRESETS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """There are none."""


def run() -> None:
    """Prints the three lists."""
    print("Games:", *registry.GAMES, sep="\n  ")
    width = max(map(len, PRESETS))
    print(
        "\nPresets:", *(f"{name:{width}}  {p.summary}" for name, p in PRESETS.items()), sep="\n  "
    )
    print("\nShipped policies:", *pretrained.policies(), sep="\n  ")
