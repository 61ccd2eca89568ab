"""Trains Pong with and without a curriculum, and compares the two. Run again, it resumes."""

import argparse
import sys
from pathlib import Path

from arcade_jax.cli.main import main

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--obs", choices=["state", "pixels"], default="state")
parser.add_argument("--out", type=Path, help="By default, runs/pong-study-OBS.")
arguments = parser.parse_args()
out = (arguments.out or Path("runs", f"pong-study-{arguments.obs}")).expanduser()

runs = {method: out / method for method in ("direct", "curriculum")}
commands = []
for method, run in runs.items():
    preset = f"pong-ppo-{method}" + ("-pixels" if arguments.obs == "pixels" else "")
    commands.append(["train", preset, "--seeds", "5", "--resume", "--run-dir", run])
commands.append(["report", *runs.values(), "--threshold", "15", "--out", out / "report"])

for command in commands:
    if status := main(list(map(str, command))):
        sys.exit(status)
