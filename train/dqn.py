"""Trains a DQN preset: `python train/dqn.py [PRESET] [flags of arcade-jax train]`."""

import sys

from arcade_jax.cli.main import main

sys.exit(main(["train", *(sys.argv[1:] or ["snake-dqn"])]))
