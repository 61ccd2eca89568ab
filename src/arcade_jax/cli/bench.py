"""Time the envs and the training, beside their peers."""

import argparse
import json
import sys

from arcade_jax.bench import suite
from arcade_jax.view import tables


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the choice of benchmarks, and the peers."""
    parser.add_argument("only", nargs="*", metavar="NAME", help="Part of a name, such as pacman.")
    parser.add_argument("--peers", metavar="PYTHON", help="A Python that has the peers installed.")
    parser.add_argument("--json", dest="as_json", action="store_true", help="Print only JSON.")


def run(only: list[str], peers: str | None, as_json: bool) -> None:
    """Prints the results."""
    rows = []
    for row in suite.run(only, peers):
        print(f"{row['name']}: {row['steps_per_second']:,.0f} steps/s", file=sys.stderr)
        rows.append(row)
    from arcade_jax.run import devices  # only now may this process claim the accelerator

    about = devices.describe()
    columns = ["name", "steps_per_second", "compile_seconds", "against", "ratio"]
    table = f"On {about['device']}:\n\n{tables.markdown(rows, columns)}"
    print(json.dumps(about | {"results": rows}) if as_json else table)
