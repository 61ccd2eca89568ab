"""Stopping at a safe point."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent import futures
from types import FrameType
from typing import Any

from arcade_jax.run import cluster

PATIENCE_SECONDS = 1.0  # how long a signal may go unnoticed


@contextlib.contextmanager
def deferred_interrupts() -> Iterator[Callable[[], bool]]:
    """Holds back Ctrl-C and SIGTERM until the block ends, and yields a test for whether one came.

    The block can then save and leave. A second Ctrl-C interrupts it at once. All the processes of
    a cluster raise, whichever got the signal, so that none takes the work for finished.
    """
    received: list[int] = []

    def note(number: int, _: FrameType | None) -> None:
        if number == signal.SIGINT and received:
            raise KeyboardInterrupt
        received.append(number)

    # Only the main thread may handle signals.
    main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if main else ()
    previous = {number: signal.signal(number, note) for number in numbers}
    try:
        yield lambda: bool(received)
        received += filter(None, cluster.greatest(max(received, default=0)))
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if signal.SIGTERM in received:
        raise SystemExit(128 + signal.SIGTERM)
    if received:
        raise KeyboardInterrupt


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
