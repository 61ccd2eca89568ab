"""The command as a user runs it, from the start of its process."""

import contextlib
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from arcade_jax.bench.timing import Result

_FIRST_UPDATE, _SCORED = " steps  ", "trained and scored"


def whole(line: str) -> Result:
    """A command to its end: with an empty compilation cache, and then again."""
    with _fresh_cache() as cache:
        return {"cold_seconds": _run(line, cache), "seconds": _run(line, cache)}


def first_update(preset: str) -> Result:
    """`train` until it has made one update: with an empty compilation cache, and then again."""
    with _fresh_cache() as cache:
        cold, warm = (_run(f"train {preset}", cache, _FIRST_UPDATE) for _ in range(2))
    return {"cold_seconds": cold, "seconds": warm}


def in_a_row(lines: list[str], warm_up: str) -> Result:
    """Several `train` commands, each until its scores, once `warm_up` has filled the cache."""
    with _fresh_cache() as cache:
        _run(warm_up, cache, _SCORED)
        return {"seconds": sum(_run(line, cache, _SCORED) for line in lines)}


@contextlib.contextmanager
def _fresh_cache() -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        names = ("JAX_COMPILATION_CACHE_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR")
        yield dict.fromkeys(names, folder) | {"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0.2"}


def _run(line: str, variables: dict[str, str], until: str | None = None) -> float:
    """The seconds until the command ends, or prints `until`."""
    command = [sys.executable, "-u", "-m", "arcade_jax", *shlex.split(line)]
    began, printed = time.perf_counter(), ""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process,
    ):
        for printed in process.stdout or ():
            if until and until in printed:
                process.kill()
                return time.perf_counter() - began
    if process.returncode or until:
        raise ChildProcessError(f"arcade-jax {line} failed: {printed}")
    return time.perf_counter() - began
