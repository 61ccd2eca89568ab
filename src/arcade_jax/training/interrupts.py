"""Stopping at a safe point."""

import contextlib
from collections.abc import Callable, Iterator
from concurrent import futures
from typing import Any

from arcade_jax import signals
from arcade_jax.hardware import cluster

PATIENCE_SECONDS = 1.0  # how long a signal may go unnoticed


@contextlib.contextmanager
def deferred_interrupts() -> Iterator[Callable[[], bool]]:
    """Holds signals back until the block ends, and yields a test for whether one came.

    All the processes of a cluster then raise, whichever got the signal, so that none takes the work
    for finished.
    """
    with signals.deferred() as received:
        yield lambda: bool(received())
        (number,) = cluster.greatest(received())
    if number:
        raise signals.error_for(number)


def unless_interrupted(work: Callable[[], Any], interrupted: Callable[[], bool]) -> Any:
    """Like `cluster.on_first(work)`, but a signal ends the wait, and the result is then None."""
    outcome = futures.ThreadPoolExecutor(1).submit(lambda: work() if cluster.leads() else None)
    while True:
        late = futures.wait([outcome], PATIENCE_SECONDS).not_done
        busy, stop = cluster.greatest(bool(late), interrupted())
        if stop:
            return None
        if not busy:
            return cluster.on_first(outcome.result)
