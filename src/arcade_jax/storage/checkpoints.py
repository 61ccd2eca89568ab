"""Numbered Orbax checkpoints, each a pytree of arrays and a JSON record, with checksums.

The numbering is done here, and not by Orbax's manager, so that a checkpoint gets its number only
once its checksums are written. Orbax itself would read a changed byte without complaint.
"""

import contextlib
import errno
import json
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp
from etils import epath
from orbax.checkpoint._src.serialization import tensorstore_utils

from arcade_jax.envs.env import Tree, size_in_bytes
from arcade_jax.errors import InputError
from arcade_jax.hardware import cluster
from arcade_jax.paths import put_in_place
from arcade_jax.storage.folder import checksum

_CHECKSUMS, _RECORD, _DRAFT = "checksums.json", "record/metadata", "draft.tmp"
_OVERHEAD_BYTES = 2**20

# Orbax takes a file lock for each manifest, which fails on a drive that has none, and it has no
# option for that. A draft has one writer, so these defaults are changed while one is written.
_STORAGE = getattr(tensorstore_utils, "_DEFAULT_OCDBT_TS_CONTEXT", {})
_PLAIN_NAME = re.compile(r"[\w .-]+", re.ASCII)


def save(directory: Path, arrays: Tree, record: dict[str, Any], *, keep: int) -> None:
    """Adds a checkpoint atomically, and then deletes all but the newest `keep`.

    Every process of a cluster must call it, and each writes its own shards.
    """
    items = ocp.args.Composite(
        arrays=ocp.args.StandardSave(_without_empty(arrays)), record=ocp.args.JsonSave(record)
    )
    try:
        cluster.on_first(lambda: _make_room(directory, size_in_bytes(arrays)))
        with (
            _for_orbax(directory) as alias,
            mock.patch.dict(_STORAGE, file_io_locking={"mode": "none"}),
            ocp.Checkpointer(ocp.CompositeCheckpointHandler()) as checkpointer,
        ):
            checkpointer.save(alias / _DRAFT, args=items)
        cluster.on_first(lambda: _commit(directory, keep))
    except (OSError, ValueError) as error:
        raise OSError(f"cannot save in {directory}: {_cause(error)}") from error


def saved(directory: Path) -> list[Path]:
    """The finished checkpoints, newest first."""
    found = [path for path in directory.glob("*") if path.name.isdecimal() and path.is_dir()]
    return sorted(found, key=lambda path: -int(path.name))


def is_whole(directory: Path) -> bool:
    """Whether there is a newest checkpoint, and it is as it was written."""
    return any(not _fault(newest, None) for newest in saved(directory)[:1])


def discard_damaged(directory: Path) -> None:
    """Deletes, with a warning, any checkpoints that are newer than the newest whole one."""
    found = saved(directory)
    for damaged in found[: found.index(_newest_whole(directory))]:
        damaged.rename(damaged.with_suffix(".tmp"))


def read_record(directory: Path) -> dict[str, Any]:
    """The newest record that is whole."""
    return json.loads((_newest_whole(directory, only=_RECORD) / _RECORD).read_bytes())


def read(directory: Path, like: Tree) -> tuple[Tree, dict[str, Any]]:
    """The arrays and the record of the newest checkpoint that is whole.

    Args:
        directory: Where `save` wrote.
        like: The arrays' shapes. A leaf with a sharding is placed by that, whatever devices wrote
            it, and any other becomes a NumPy array.
    """

    def target(leaf: jax.ShapeDtypeStruct) -> Any:
        return leaf if leaf.sharding else np.broadcast_to(np.zeros((), leaf.dtype), leaf.shape)

    def checked(path: tuple, wanted: jax.ShapeDtypeStruct, found: Any) -> Any:
        if not wanted.size:
            return jnp.zeros(wanted.shape, wanted.dtype, device=wanted.sharding)
        if found.shape != wanted.shape:
            raise ValueError(f"{jax.tree_util.keystr(path)} is {found.shape}, not {wanted.shape}")
        return found

    checkpoint = _newest_whole(directory)
    args = ocp.args.StandardRestore(jax.tree.map(target, _without_empty(like)))
    try:
        # The handler alone, because a checkpointer would wait for the cluster's other processes.
        with (
            _for_orbax(checkpoint) as alias,
            contextlib.closing(ocp.StandardCheckpointHandler()) as handler,
        ):
            stored = handler.restore(alias / "arrays", args=args)
        arrays = jax.tree.map_with_path(checked, like, stored)
    except ValueError as error:
        raise InputError(
            f"{checkpoint} does not fit its game and network as they are now: {_cause(error)}"
        ) from error
    return arrays, json.loads((checkpoint / _RECORD).read_bytes())


@contextlib.contextmanager
def _for_orbax(directory: Path) -> Iterator[epath.Path]:
    """Yields a name for a folder that Orbax takes literally, and keeps it from setting up logging.

    Orbax reads `[`, `*` and `?` as patterns, rewrites `gs:/`, and needs UTF-8. So a folder with any
    unusual character in its path is reached through a temporary link.
    """
    directory = directory.resolve()
    with contextlib.ExitStack() as stack:
        if not all(map(_PLAIN_NAME.fullmatch, directory.parts[1:])):
            link = Path(stack.enter_context(tempfile.TemporaryDirectory()), "link")
            link.symlink_to(directory, target_is_directory=True)
            directory = link
        if not logging.root.handlers and logging.lastResort:  # or absl would call `basicConfig`
            logging.root.addHandler(logging.lastResort)
            stack.callback(logging.root.removeHandler, logging.lastResort)
        yield epath.Path(directory)


def _without_empty(tree: Tree) -> Tree:
    """Orbax refuses an array with no elements, such as a game's list of no enemies."""
    return jax.tree.map(lambda leaf: leaf if leaf.size else None, tree)


def _newest_whole(directory: Path, only: str | None = None) -> Path:
    if not (found := saved(directory)):
        raise InputError(f"{directory} holds no checkpoint")
    damage: list[str] = []
    for checkpoint in found:
        if not (fault := _fault(checkpoint, only)):
            if damage and only is None:
                logging.getLogger(__name__).warning(f"{damage[0]}. Falling back to {checkpoint}.")
            return checkpoint
        damage.append(f"Checkpoint {checkpoint} is damaged: {fault}")
    raise InputError(damage[0])


def _fault(checkpoint: Path, only: str | None) -> str | None:
    try:
        for name, stored in json.loads((checkpoint / _CHECKSUMS).read_bytes()).items():
            if only in (None, name) and checksum(checkpoint / name) != stored:
                return f"{name} is not as it was written"
    except (FileNotFoundError, ValueError) as error:
        return _cause(error)
    return None


def _commit(directory: Path, keep: int) -> None:
    draft, earlier = directory / _DRAFT, saved(directory)
    # These markers need only exist, and Orbax fills them with the folder's absolute path.
    for marker in draft.rglob("commit_success.txt"):
        os.truncate(marker, 0)
    files = sorted(path for path in draft.rglob("*") if path.is_file())
    checksums = {file.relative_to(draft).as_posix(): checksum(file) for file in files}
    (draft / _CHECKSUMS).write_text(json.dumps(checksums, indent=0))
    put_in_place(draft, directory / str(int(earlier[0].name) + 1 if earlier else 1))
    for surplus in earlier[keep - 1 :]:
        surplus.rename(surplus.with_suffix(".tmp"))  # so that half of one is never found
    _delete_drafts(directory)


def _make_room(directory: Path, size: int) -> None:
    """Finds a full disk before Orbax does, which prints a traceback for every array."""
    directory.mkdir(parents=True, exist_ok=True)
    _delete_drafts(directory)
    disk = shutil.disk_usage(directory)
    if disk.total and disk.free < size + _OVERHEAD_BYTES:  # some mounted drives report no size
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _delete_drafts(directory: Path) -> None:
    for draft in directory.glob("*.tmp*"):
        shutil.rmtree(draft)


def _cause(error: Exception) -> str:
    """The system's words for the error, which Orbax's storage buries in a page of text."""
    text = f"{error} {error.__cause__ or ''}"
    if code := re.search(r"(?:os_error_code='|\[Errno )(\d+)", text):
        return os.strerror(int(code[1]))
    return " ".join(text.split())[:200]
