"""A seed's metrics on disk."""

import json
import os
import time
from typing import Protocol

from arcade_jax.storage.folder import SeedFolder, replace_text


class Logger(Protocol):
    """Takes rows of metrics, each with `env_steps`."""

    def log(self, row: dict[str, float]) -> None: ...

    def close(self) -> None: ...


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
