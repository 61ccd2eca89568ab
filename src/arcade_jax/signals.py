"""The signals that ask a process to stop. Nothing here imports JAX, so they are heard at once."""

import contextlib
import dataclasses
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from importlib.machinery import ExtensionFileLoader
from types import FrameType
from typing import Any

_ALWAYS = (signal.SIGINT, signal.SIGTERM)
# A closed terminal, a scheduler's notice and a CPU limit. `nohup` or a host may have taken these.
_UNLESS_TAKEN = ("SIGHUP", "SIGUSR1", "SIGUSR2", "SIGXCPU")
_REPEAT_SECONDS = 0.05
_ECHO_SECONDS = 0.5  # a wrapper such as `timeout` passes on the Ctrl-C that we have had already
_STOPS = (KeyboardInterrupt, SystemExit)


def error_for(number: int) -> BaseException:
    """What a signal raises."""
    return KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number)


@dataclasses.dataclass
class _Handler:
    received: int = 0  # the first signal
    since: float = 0
    deferring: bool = False
    repeat: threading.Timer | None = None

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if not self.received:
            self.received, self.since = number, time.monotonic()
        if self.deferring:
            if number != signal.SIGINT or time.monotonic() - self.since < _ECHO_SECONDS:
                return
            self.deferring = False
        if isinstance(sys.exception(), _STOPS):
            return  # it is already on its way out
        # Python drops an error that is raised in a callback of the garbage collector, as JAX has
        # one, and so may a library that is being imported. So it comes again until it is heard.
        self.cancel()
        self.repeat = threading.Timer(_REPEAT_SECONDS, signal.raise_signal, (number,))
        self.repeat.daemon = True
        self.repeat.start()
        if not _in_native_import(frame):
            raise error_for(self.received)

    def cancel(self) -> None:
        if self.repeat:
            self.repeat.cancel()
            self.repeat.join()


@contextlib.contextmanager
def stopping() -> Iterator[None]:
    """Makes each signal raise in the block, so that it cleans up. It is also a decorator."""
    if _installed() or threading.current_thread() is not threading.main_thread():
        yield
        return
    others = (getattr(signal, name) for name in _UNLESS_TAKEN if hasattr(signal, name))
    free = [number for number in others if signal.getsignal(number) == signal.SIG_DFL]
    handler, hook = _Handler(), sys.unraisablehook
    previous: dict[int, Any] = {n: signal.signal(n, handler) for n in (*_ALWAYS, *free)}
    sys.unraisablehook = lambda lost: None if lost.exc_type in _STOPS else hook(lost)
    try:
        yield
    finally:
        handler.deferring = True
        handler.cancel()
        sys.unraisablehook = hook
        for number, action in previous.items():
            signal.signal(number, signal.SIG_DFL if action is None else action)
        if handler.received:
            if callable(hosts := previous[handler.received]):
                hosts(handler.received, None)
            raise error_for(handler.received)


@contextlib.contextmanager
def deferred() -> Iterator[Callable[[], int]]:
    """Holds signals back until the block ends, and yields a function that gives the first, or 0.

    The block can then save and leave. A second Ctrl-C interrupts it at once.
    """
    with stopping():
        handler = _installed() or _Handler()
        handler.deferring = True
        try:
            yield lambda: handler.received
        finally:
            handler.deferring = False
        if handler.received:
            raise error_for(handler.received)


def _installed() -> _Handler | None:
    """Only the main thread may handle signals."""
    handler = signal.getsignal(signal.SIGINT)
    main = threading.current_thread() is threading.main_thread()
    return handler if main and isinstance(handler, _Handler) else None


def _in_native_import(frame: FrameType | None) -> bool:
    """An error that is raised while jaxlib's C++ starts aborts the process."""
    return any(
        each.f_code.co_name in ("create_module", "exec_module")
        and isinstance(each.f_locals.get("self"), ExtensionFileLoader)
        for each, _ in traceback.walk_stack(frame)
    )
