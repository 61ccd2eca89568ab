"""An object that lives in a new Python process, and is called through a pipe.

`multiprocessing` cannot start it: a daemonic worker may have no children, and spawning runs the
user's script again.
"""

import contextlib
import functools
import multiprocessing
import os
import subprocess
import sys
import weakref
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import jax

from arcade_jax.errors import InputError

_PROGRAM = f"""
import sys
from multiprocessing.connection import Connection
pipe = Connection(int(sys.argv[1]))
sys.path = pipe.recv()
from {__name__} import serve
serve(pipe)
"""


class Remote:
    """Stands for `create(*arguments)`. The process ends when this object or its process does."""

    def __init__(self, create: Callable, *arguments: Any) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=os.environ | {"JAX_PLATFORMS": jax.config.values["jax_platforms"] or ""},
                start_new_session=True,  # Ctrl-C is the caller's to handle
            )
        weakref.finalize(self, _end, process)
        self._pipe.send(sys.path)
        self._ask(create, *arguments)

    def __getattr__(self, method: str) -> Callable:
        return functools.partial(self._ask, method)

    def _ask(self, *request: Any) -> Any:
        self._pipe.send(request)
        answer = self._pipe.recv()
        if isinstance(answer, Exception):
            raise answer
        return answer


def serve(pipe: Connection) -> None:
    """Creates the object, and answers calls until the pipe is closed."""
    try:
        create, *arguments = pipe.recv()
    except (AttributeError, ImportError) as error:
        advice = "define the game in a module, or start the workers with context='spawn'"
        pipe.send(InputError(f"JAX was in use before this worker forked, so {advice}: {error}"))
        return
    target = create(*arguments)
    pipe.send(None)
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            method, *arguments = pipe.recv()
            try:
                answer = getattr(target, method)(*arguments)
            except Exception as error:
                answer = error
            pipe.send(answer)


def _end(process: subprocess.Popen) -> None:
    process.kill()
    process.wait()
