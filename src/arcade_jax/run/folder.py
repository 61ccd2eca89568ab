"""The layout of a run folder."""

import contextlib
import dataclasses
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from arcade_jax.config import overrides
from arcade_jax.config.schema import Config
from arcade_jax.errors import InputError

FORMAT_VERSION = 1


def require_readable(record: dict[str, Any], path: Path) -> None:
    """Refuses what a newer release wrote."""
    if record["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {record['format_version']}, and this arcade_jax reads "
            f"up to {FORMAT_VERSION}; upgrade it"
        )


@dataclasses.dataclass(frozen=True)
class SeedFolder:
    """What one seed leaves. With a single seed this is the run folder itself."""

    path: Path

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def evaluation(self) -> Path:
        return self.path / "evaluation.json"

    def policy(self, *, final: bool = False) -> Path:
        return self.path / ("final-policy" if final else "policy")

    def read_metrics(self) -> list[dict[str, float]]:
        """All whole lines; a killed process may have left half of one."""
        text = self.metrics.read_text() if self.metrics.exists() else ""
        return [json.loads(line) for line in text.split("\n")[:-1]]


@dataclasses.dataclass(frozen=True)
class RunFolder:
    """A run's config, checkpoints and seeds."""

    path: Path
    config: Config

    @classmethod
    def create(cls, path: str | Path | None, config: Config, about: dict[str, Any]) -> "RunFolder":
        """Claims an empty or new folder; by default the first free `runs/<preset>-<number>`."""
        if path is None:
            numbered = (Path("runs", f"{config.preset}-{n}") for n in itertools.count(1))
            path = next(folder for folder in numbered if _make_new(folder))
        folder = cls(Path(path).expanduser(), config)
        in_use = InputError(f"{path} is already in use; resume it, or choose another run folder")
        if not _make_new(folder.path) and (folder.path.is_file() or any(folder.path.iterdir())):
            raise in_use
        try:
            with (folder.path / "run.json").open("x") as file:  # of two racers, one fails here
                json.dump({"format_version": FORMAT_VERSION, **about}, file, indent=2)
        except FileExistsError:
            raise in_use from None
        folder.write_config()
        return folder

    @classmethod
    def open(cls, path: str | Path) -> "RunFolder":
        path = Path(path).expanduser()
        if not (path / "run.json").is_file():
            raise InputError(f"{path} is not a run folder: it has no run.json")
        folder = cls(path, overrides.from_settings(overrides.read_settings(path / "config.yaml")))
        require_readable(folder.about, path)
        return folder

    @property
    def about(self) -> dict[str, Any]:
        """The format version, the run's id, and the versions and device that it started on."""
        return json.loads((self.path / "run.json").read_text())

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def seeds(self) -> dict[int, SeedFolder]:
        first, count = self.config.run.seed, self.config.run.seeds
        if count == 1:
            return {first: SeedFolder(self.path)}
        return {
            seed: SeedFolder(self.path / f"seed-{seed}") for seed in range(first, first + count)
        }

    def write_config(self) -> None:
        replace_text(self.path / "config.yaml", overrides.to_yaml(self.config))

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other processes out. The system frees the lock if this one dies."""
        try:
            lock = filelock.FileLock(self.path / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"{self.path} is already in use by a running process") from None
        with lock:
            yield


def replace_text(path: Path, text: str) -> None:
    """Writes a file so that a crash leaves the old text or the new."""
    draft = path.with_name(path.name + ".tmp")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


def _make_new(path: Path) -> bool:
    try:
        path.mkdir(parents=True)
    except FileExistsError:
        return False
    return True
