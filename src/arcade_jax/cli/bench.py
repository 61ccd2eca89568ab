"""Time the envs, the learners and the commands, beside their peers."""

import argparse
import json
import sys
from pathlib import Path

from arcade_jax import paths
from arcade_jax.errors import InputError
from arcade_jax.evaluation import tables

_COLUMNS = ("name", "per_second", "unit", "seconds", "cold_seconds", "compile_seconds")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the choice of benchmarks, the peers and the output."""
    parser.add_argument("only", nargs="*", metavar="NAME", help="Part of a name, such as pacman.")
    parser.add_argument("--peers", metavar="PYTHON", help="A Python that has the peers installed.")
    parser.add_argument("--json", dest="as_json", action="store_true", help="Print only JSON.")
    parser.add_argument(
        "--out",
        metavar="DIR",
        help="Also keep the results there as JSON, a table and a chart.",
    )


def run(only: list[str], peers: str | None, as_json: bool, out: str | None) -> None:
    """Prints the results."""
    from arcade_jax.bench import suite

    file, rows = None if out is None else _results_file(paths.as_path(out)), []
    for row in suite.run(only, peers):
        speed = f"{row['seconds']:.2f} s" if "seconds" in row else f"{row['per_second']:,.0f}/s"
        print(f"{row['name']}: {speed}", file=sys.stderr)
        rows.append(row)
        if file:  # as they come, since the whole takes long
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps({"results": rows}, indent=1))
    from arcade_jax.hardware import devices  # only now may this process claim the accelerator

    about = devices.describe()
    print(json.dumps(about | {"results": rows}) if as_json else _table(about["device"], rows))
    if file:
        from arcade_jax.bench.speed_chart import plot_speeds

        file.write_text(json.dumps(about | {"results": rows}, indent=1))
        file.with_suffix(".md").write_text(_table(about["device"], rows) + "\n")
        plot_speeds(rows, about["device"], file.with_suffix(".png"))


def _results_file(folder: Path) -> Path:
    """Its namesakes are replaced too, so they must be those of an earlier benchmark."""
    file = folder / "bench.json"
    if not (file.is_file() and b'"results": [' in paths.head(file)):
        for taken in filter(Path.exists, map(file.with_suffix, (".json", ".md", ".png"))):
            raise InputError(f"{taken} already exists, and is not a benchmark's; choose another")
    return file


def _table(device: str, rows: list[dict]) -> str:
    rows = [{"unit": "steps"} | row if "per_second" in row else row for row in rows]
    return f"On {device}:\n\n{tables.markdown(rows, [*_COLUMNS, 'against', 'ratio', 'note'])}"
