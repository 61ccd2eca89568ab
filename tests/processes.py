"""Running a function in a process of its own, without importing JAX again each time."""

import multiprocessing
import traceback

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["arcade_jax.training.runs", "tensorboardX", "matplotlib.figure"])


def _report(pipe, function, arguments):
    import probes  # noqa: F401 (registers the games)

    try:
        pipe.send(function(*arguments))
    except Exception as error:
        traceback.print_exc()
        pipe.send(f"{type(error).__name__}: {error}")


class Child:
    """`function` must be importable, so it lives in a helper module and not beside a test."""

    def __init__(self, function, *arguments):
        self._pipe, theirs = _CONTEXT.Pipe(duplex=False)
        self.process = _CONTEXT.Process(target=_report, args=(theirs, function, arguments))
        self.process.start()
        theirs.close()

    def result(self, patience=300):
        """What it returned, or its error as text; None if it died."""
        try:
            assert self._pipe.poll(patience), "the process hangs"
            return self._pipe.recv()
        except EOFError:
            return None
        finally:
            self.process.join(20)
            self.process.kill()
