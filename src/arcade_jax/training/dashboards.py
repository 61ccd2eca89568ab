"""A run's W&B dashboards. They may fail, but never take the training with them."""

import os
from collections.abc import Callable
from concurrent import futures
from pathlib import Path
from typing import Any

from arcade_jax.config.schema import Config
from arcade_jax.errors import not_fatal
from arcade_jax.hardware import cluster
from arcade_jax.storage.folder import RunFolder

_SWEEP, _REPORTING = "WANDB_SWEEP_ID", "WANDB_ERROR_REPORTING"
_SECONDS_WHEN_STOPPED = 10  # for the last uploads, which wait on a network that may be down


def require_usable(config: Config) -> None:
    """Refuses what W&B would take badly. Offline it is slow to import, and seldom has to be."""
    if config.run.wandb == "online" or (config.run.wandb == "offline" and _SWEEP in os.environ):
        from arcade_jax.training import wandb_logger

        wandb_logger.require_usable(config)


class Dashboards:
    """One for each seed, unless W&B is disabled. They work in a thread, so training never waits."""

    def __init__(self, folder: RunFolder) -> None:
        self._boards: dict[int, Any] = {}
        self._failed: set[int] = set()
        self._worker = futures.ThreadPoolExecutor(1)
        self._silenced = folder.config.run.wandb == "offline" and _REPORTING not in os.environ
        if self._silenced:
            os.environ[_REPORTING] = "false"  # offline sends nothing at all
        if folder.config.run.wandb != "disabled" and cluster.leads():
            for seed in folder.seeds:
                self._worker.submit(self._open, folder, seed)

    def catch_up(self, seed: int, rows: list[dict[str, float]]) -> None:
        """Takes the rows from before a resume, which W&B may not have."""
        self._later(seed, lambda board: board.catch_up(rows))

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
        if self._silenced:
            os.environ.pop(_REPORTING, None)

    def _open(self, folder: RunFolder, seed: int) -> None:
        with not_fatal("Starting W&B"):
            from arcade_jax.training.wandb_logger import WandbLogger

            self._boards[seed] = WandbLogger(folder, seed)

    def _later(self, seed: int, action: Callable[[Any], None]) -> None:
        def attempt() -> None:
            if seed in self._boards and seed not in self._failed:
                self._failed.add(seed)  # until it has worked
                with not_fatal("Logging to W&B"):
                    action(self._boards[seed])
                    self._failed.remove(seed)

        self._worker.submit(attempt)
