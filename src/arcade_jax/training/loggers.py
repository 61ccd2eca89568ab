"""A run's metrics on disk."""

import contextlib
import json
import os
import time
from collections.abc import Callable
from typing import Any

from arcade_jax.storage import locking
from arcade_jax.storage.folder import RunFolder, SeedFolder, replace_text
from arcade_jax.training.dashboards import Dashboards

type Row = dict[str, float]
"""Metrics by name, with `env_steps`."""
type Callback = Callable[[Row], Any]


class Logs(contextlib.ExitStack):
    """Everywhere that a run's rows go."""

    def __init__(self, folder: RunFolder, dashboards: Dashboards) -> None:
        super().__init__()
        self._folder, self._dashboards = folder, dashboards
        self._files: dict[int, list[JsonLines | TensorBoard]] = {}

    def open(self, env_steps: int) -> None:
        """Takes up each seed's files after its row at this step."""
        for seed, folder in self._folder.seeds.items():
            folder.path.mkdir(exist_ok=True)
            folder.evaluation.unlink(missing_ok=True)  # it was of a shorter run
            self._files[seed] = [JsonLines(folder, env_steps), TensorBoard(folder, env_steps)]
            for file in self._files[seed]:
                self.callback(file.close)

    def write(self, rows: dict[int, Row]) -> None:
        """Takes a row for each seed."""
        locking.require_held(self._folder.path)
        for seed, row in rows.items():
            self._dashboards.log(seed, row)
            for file in self._files[seed]:
                file.log(row)


class JsonLines:
    """`metrics.jsonl`. Lines past `env_steps` are dropped, since a resume writes them again."""

    def __init__(self, folder: SeedFolder, env_steps: int) -> None:
        kept = folder.read_metrics(until=env_steps)
        replace_text(folder.metrics, "".join(json.dumps(row) + "\n" for row in kept))
        self._file = folder.metrics.open("a")

    def log(self, row: dict[str, float]) -> None:
        print(json.dumps(row), file=self._file, flush=True)
        os.fsync(self._file.fileno())  # a checkpoint must never outlast the lines before it

    def close(self) -> None:
        self._file.close()


class TensorBoard:
    """Event files in `tensorboard/`.

    `SummaryWriter` is no use here: it writes from a thread, and once a full disk has ended that
    thread, it blocks for ever.
    """

    def __init__(self, folder: SeedFolder, env_steps: int) -> None:
        from tensorboardX import event_file_writer, proto  # slow, so done while XLA compiles

        self._event = proto.event_pb2.Event
        directory = folder.path.resolve() / "tensorboard"
        directory.mkdir(exist_ok=True)
        # The suffix keeps a quick resume from reusing the file name, which counts in seconds.
        self._writer = event_file_writer.EventsWriter(str(directory / "events"), f".{env_steps}")
        self._write(step=env_steps + 1, session_log={"status": "START"})  # hides later steps

    def log(self, row: dict[str, float]) -> None:
        values = [{"tag": n, "simple_value": value} for n, value in row.items() if n != "env_steps"]
        self._write(step=row["env_steps"], summary={"value": values})

    def close(self) -> None:
        self._writer.close()

    def _write(self, **fields: object) -> None:
        self._writer.write_event(self._event(wall_time=time.time(), **fields))
        self._writer.flush()
