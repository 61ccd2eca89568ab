"""Trains a PPO preset: `python train/ppo.py [PRESET] [flags of arcade-jax train]`."""

import sys

from arcade_jax.cli.main import main

sys.exit(main(["train", *(sys.argv[1:] or ["pacman-ppo"])]))
