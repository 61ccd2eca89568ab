"""The layout of a run folder."""

import contextlib
import dataclasses
import hashlib
import itertools
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from arcade_jax.config import files
from arcade_jax.config.schema import Config
from arcade_jax.errors import InputError
from arcade_jax.paths import as_path, put_in_place
from arcade_jax.storage import locking, migrations

FORMAT_VERSION = 2
_DRAFT = "run.json.tmp"

type Change = dict[str, Any]
"""`env_steps`, at which it was made; and `from` and `to`, which map settings to their values."""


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

    def read_metrics(self, until: float = math.inf) -> list[dict[str, float]]:
        """All whole lines; a killed process may have left half of one, and a lost machine zeros."""
        rows = []
        for line in self.metrics.read_bytes().splitlines() if self.metrics.exists() else ():
            with contextlib.suppress(ValueError):
                rows.append(json.loads(line))
        return [row for row in rows if row["env_steps"] <= until]


@dataclasses.dataclass(frozen=True)
class RunFolder:
    """A run's config, checkpoints and seeds."""

    path: Path
    config: Config

    @staticmethod
    @contextlib.contextmanager
    def create(path: str | Path | None, config: Config, about: dict[str, Any]) -> Iterator[Path]:
        """Claims and locks an empty or new folder, by default the first free `runs/<preset>-N`."""
        if path is None:
            numbered = (Path("runs", f"{config.preset}-{n}") for n in itertools.count(1))
            path = next(folder for folder in numbered if _make_new(folder))
        folder = RunFolder(as_path(path), config)
        _make_new(folder.path)
        folder._require_free()
        with locking.locked(folder.path):
            folder._require_free()  # another process may just have been quicker
            # The draft marks the folder as ours, and its renaming makes it a run.
            draft = folder.path / _DRAFT
            draft.write_text(json.dumps({"format_version": FORMAT_VERSION, **about}, indent=2))
            folder.write_config()
            put_in_place(draft, folder.path / "run.json")
            yield folder.path

    @staticmethod
    def exists(path: str | Path) -> bool:
        return (as_path(path) / "run.json").is_file()

    @classmethod
    def open(cls, path: str | Path) -> "RunFolder":
        path = as_path(path)
        if not cls.exists(path):
            if cls.exists(above := path.resolve().parent) and path.exists():
                raise InputError(f"{path} is only part of a run; name the folder {above}")
            raise InputError(f"{path} is not a run folder: it has no run.json")
        about = _read_about(path)
        require_readable(about, path)  # first: a newer config may have new settings
        with files.reading(path / "config.yaml", ()) as settings:
            return cls(path, migrations.config_of(about | {"config": settings}))

    @property
    def about(self) -> dict[str, Any]:
        """The format version, the run's id, and the versions and device that it started on."""
        return _read_about(self.path)

    @property
    def changes(self) -> list[Change]:
        """The settings that changed in mid-run, oldest first. `config` has the latest values."""
        return self.about.get("changes", [])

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
        replace_text(self.path / "config.yaml", files.to_yaml(self.config))

    def amend(self, changes: list[Change]) -> None:
        """Writes the config of a resumed run, and how it came to be so."""
        self.write_config()
        about = self.about | {"format_version": FORMAT_VERSION, "changes": changes}
        replace_text(self.path / "run.json", json.dumps(about, indent=2))

    def _require_free(self) -> None:
        ours = {_DRAFT, "config.yaml", "config.yaml.tmp"} if (self.path / _DRAFT).exists() else ()
        if self.path.is_file() or any(
            each.name not in ours and not each.name.startswith(locking.PREFIX)
            for each in self.path.iterdir()
        ):
            raise InputError(
                f"{self.path} is already in use; resume it, or choose another run folder"
            )


def replace_text(path: Path, text: str) -> None:
    """Writes a file so that a crash leaves the old text or the new."""
    draft = path.with_name(path.name + ".tmp")
    draft.write_text(text, encoding="utf-8")
    put_in_place(draft, path)


def checksum(file: Path) -> str:
    """The SHA-256 of a file, in hex."""
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _read_about(path: Path) -> dict[str, Any]:
    try:
        return json.loads((path / "run.json").read_bytes())
    except ValueError as error:
        raise InputError(f"{path / 'run.json'} is damaged: {error}") from error


def _make_new(path: Path) -> bool:
    try:
        path.mkdir(parents=True)
    except FileExistsError:
        return False
    return True
