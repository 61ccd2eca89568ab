"""Orbax logs through absl, which calls `logging.basicConfig` if the root logger has no handler."""

import contextlib
import logging
from collections.abc import Iterator


@contextlib.contextmanager
def contained() -> Iterator[None]:
    """Lends the root logger Python's own fallback, so that the host can still set up its own."""
    with contextlib.ExitStack() as stack:
        if not logging.root.handlers and logging.lastResort:
            logging.root.addHandler(logging.lastResort)
            stack.callback(logging.root.removeHandler, logging.lastResort)
        yield
