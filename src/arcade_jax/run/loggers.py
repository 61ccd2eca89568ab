"""Where a seed's metrics go."""

import contextlib
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

from tensorboardX import SummaryWriter

from arcade_jax.run.folder import RunFolder, SeedFolder, replace_text

if TYPE_CHECKING:
    from arcade_jax.run.wandb_logger import WandbLogger


class Logger(Protocol):
    """Takes rows of metrics, each with `env_steps`."""

    def log(self, row: dict[str, float]) -> None: ...

    def close(self) -> None: ...


@contextlib.contextmanager
def dashboards(folder: RunFolder) -> Iterator[dict[int, "WandbLogger"]]:
    """Opens each seed's W&B run, unless W&B is disabled."""
    if folder.config.run.wandb == "disabled":
        yield {}
        return
    from arcade_jax.run.wandb_logger import WandbLogger

    with contextlib.ExitStack() as stack:
        yield {
            seed: stack.enter_context(contextlib.closing(WandbLogger(folder, seed)))
            for seed in folder.seeds
        }


class JsonLines:
    """`metrics.jsonl`. Lines past `env_steps` are dropped, since a resume writes them again."""

    def __init__(self, folder: SeedFolder, env_steps: int) -> None:
        kept = [row for row in folder.read_metrics() if row["env_steps"] <= env_steps]
        replace_text(folder.metrics, "".join(json.dumps(row) + "\n" for row in kept))
        self._file = folder.metrics.open("a")

    def log(self, row: dict[str, float]) -> None:
        print(json.dumps(row), file=self._file, flush=True)

    def close(self) -> None:
        self._file.close()


class TensorBoard:
    """Event files in `tensorboard/`."""

    def __init__(self, folder: SeedFolder, env_steps: int) -> None:
        # The suffix keeps a quick resume from reusing the file name, which counts in seconds.
        self._writer = SummaryWriter(
            str(folder.path.resolve() / "tensorboard"),
            purge_step=env_steps + 1 if env_steps else None,
            flush_secs=5,
            filename_suffix=f".{env_steps}",
        )

    def log(self, row: dict[str, float]) -> None:
        for name, value in row.items():
            if name != "env_steps":
                self._writer.add_scalar(name, value, row["env_steps"])

    def close(self) -> None:
        self._writer.close()
