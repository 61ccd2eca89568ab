"""The paths that users give, and files that are written without harm to theirs."""

import contextlib
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from arcade_jax.errors import InputError

# `Path` turns gs://bucket into gs:/bucket, so the usual schemes are known by one slash too.
_URL = re.compile(r"\w+://|(gs|gcs|s3|az|abfs|hdfs|https?|file):/")


def as_path(given: str | os.PathLike) -> Path:
    """A local path, with `~` expanded. Giving it the result again changes nothing."""
    text = os.fsdecode(given)
    if _URL.match(text):
        raise InputError(f"{text} is a URL; give a path on this machine, or on a mounted drive")
    if not text or "\0" in text:
        raise InputError(f"{text!r} is not a path")
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (`Path`'s own fails on ~nobody-at-all)
    return path.absolute() if _URL.match(str(path)) or str(path).startswith("~") else path


def require_output(given: str | os.PathLike, kind: str, is_kind: Callable[[Path], bool]) -> Path:
    """Returns the path of a file to write, or raises `InputError` before work is spent on it.

    Args:
        given: The path.
        kind: What will be written, such as "a video".
        is_kind: Whether a file is one of those. No other file is replaced, unless it is empty.
    """
    path = as_path(given)
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is a folder or a device")
    if path.exists() and path.stat().st_size and not is_kind(path):
        raise InputError(f"{path} already exists, and is not {kind}; choose another file")
    return path


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a file to write, in a folder of its own. Once whole, it takes the place of `path`."""
    target = path.resolve()
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=target.parent) as folder:
        draft = Path(folder, f"draft{path.suffix.lower()[:8]}")
        yield draft
        put_in_place(draft, target)


def put_in_place(draft: Path, path: Path) -> None:
    """Renames a file or folder once it is on the disk, so that a lost machine leaves no half."""
    for file in filter(Path.is_file, [draft, *draft.rglob("*")]):
        with file.open("ab") as opened:
            os.fsync(opened.fileno())
    draft.replace(path)


def head(path: Path) -> bytes:
    """A file's first bytes, which tell its kind."""
    with path.open("rb") as file:
        return file.read(4096)
