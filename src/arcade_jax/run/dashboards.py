"""A run's W&B dashboards. They may fail, but never take the training with them."""

from collections.abc import Callable
from concurrent import futures
from pathlib import Path
from typing import Any

from arcade_jax.errors import not_fatal
from arcade_jax.run import cluster
from arcade_jax.run.folder import RunFolder

_SECONDS_WHEN_STOPPED = 10  # for the last uploads, which wait on a network that may be down


class Dashboards:
    """One for each seed, unless W&B is disabled. They work in a thread, so training never waits."""

    def __init__(self, folder: RunFolder) -> None:
        self._boards: dict[int, Any] = {}
        self._failed: set[int] = set()
        self._worker = futures.ThreadPoolExecutor(1)
        if folder.config.run.wandb != "disabled" and cluster.leads():
            for seed in folder.seeds:
                self._worker.submit(self._open, folder, seed)

    def log(self, seed: int, row: dict[str, float]) -> None:
        self._later(seed, lambda board: board.log(row))

    def conclude(self, seed: int, scores: dict[str, Any], videos: list[Path], steps: int) -> None:
        """Adds the final evaluation, the clips and the best policy."""
        self._later(seed, lambda board: board.conclude(scores, videos, steps))

    def __enter__(self) -> "Dashboards":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        closed = self._worker.submit(self._close, failed=error is not None)
        self._worker.shutdown(wait=False)
        stopped = error in (KeyboardInterrupt, SystemExit)
        futures.wait([closed], _SECONDS_WHEN_STOPPED if stopped else None)

    def _close(self, *, failed: bool) -> None:
        for board in self._boards.values():
            with not_fatal("Closing W&B"):
                board.close(failed=failed)

    def _open(self, folder: RunFolder, seed: int) -> None:
        with not_fatal("Starting W&B"):
            from arcade_jax.run.wandb_logger import WandbLogger

            self._boards[seed] = WandbLogger(folder, seed)

    def _later(self, seed: int, action: Callable[[Any], None]) -> None:
        def attempt() -> None:
            if seed in self._boards and seed not in self._failed:
                self._failed.add(seed)  # until it has worked
                with not_fatal("Logging to W&B"):
                    action(self._boards[seed])
                    self._failed.remove(seed)

        self._worker.submit(attempt)
