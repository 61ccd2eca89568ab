"""Runs benchmarks. Neighbours that call one function share a process, which prints JSON lines."""

import itertools
import json
import os
import pkgutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

from arcade_jax.bench.cases import CASES
from arcade_jax.errors import InputError

_MARK = "result: "  # peers print things of their own


def run(only: list[str], peers: str | None) -> Iterator[dict[str, Any]]:
    """Runs the cases whose names hold any of `only`, with what they are held against.

    Args:
        only: Parts of names; empty for all.
        peers: The Python of an environment that has the peers. Without it they are left out.
    """
    chosen = [name for name in CASES if any(part in name for part in only or [""])]
    if not chosen:
        kinds = dict.fromkeys(name.partition("-")[0] for name in CASES)
        raise InputError(f"no benchmark matches {' '.join(only)}; try one of {', '.join(kinds)}")
    wanted = {*chosen, *(other for name in chosen for other in CASES[name].against)}
    names = [name for name in CASES if name in wanted and (peers or not CASES[name].is_peer)]
    speeds: dict[str, float] = {}
    for _, group in itertools.groupby(names, lambda name: CASES[name].function):
        for row in _in_a_process(list(group), peers):
            case = CASES[row["name"]]
            speed = speeds[row["name"]] = row.get("per_second") or 1 / row["seconds"]
            if rivals := [other for other in case.against if other in speeds]:
                fastest = max(rivals, key=speeds.__getitem__)
                each = row["flop_each"] if fastest == "hardware-arithmetic" else case.frames
                row |= {"against": fastest, "ratio": each * speed / speeds[fastest]}
            yield row


def _in_a_process(names: list[str], peers: str | None) -> Iterator[dict[str, Any]]:
    python = peers if peers and CASES[names[0]].is_peer else sys.executable
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+") as errors:
        variables = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache}  # compiling is timed too
        command = [python, "-m", __name__, *names]
        with subprocess.Popen(
            command, env=variables, stdout=subprocess.PIPE, stderr=errors, text=True
        ) as process:
            for line in process.stdout or ():
                if line.startswith(_MARK):
                    yield json.loads(line.removeprefix(_MARK))
        if process.returncode:
            errors.seek(0)
            raise ChildProcessError(f"{CASES[names[0]].function} failed:\n{errors.read()[-2000:]}")


def _measure(name: str) -> None:
    """Prints nothing for a case that cannot run here."""
    import jax

    case = CASES[name]
    if case.needs_accelerator and jax.default_backend() == "cpu":
        return
    if result := pkgutil.resolve_name(f"{__package__}.{case.function}")(**case.arguments):
        print(_MARK + json.dumps({"name": name, **result}), flush=True)


if __name__ == "__main__":
    for _name in sys.argv[1:]:
        _measure(_name)
