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
from etils import epath

from arcade_jax.envs.env import Tree, size_in_bytes
from arcade_jax.errors import InputError
from arcade_jax.hardware import cluster
from arcade_jax.paths import put_in_place
from arcade_jax.storage import absl_logging
from arcade_jax.storage.folder import FORMAT_VERSION, checksum
from arcade_jax.storage.migrations import field_in_format_1

with absl_logging.contained():  # it logs as it is imported
    import orbax.checkpoint as ocp
    from orbax.checkpoint._src.serialization import tensorstore_utils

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
    record = {"format_version": FORMAT_VERSION} | record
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
    checkpoint = _newest_whole(directory)
    record = json.loads((checkpoint / _RECORD).read_bytes())
    restore = _restore if record.get("format_version", 1) > 1 else _restore_by_name
    try:
        # The handler alone, because a checkpointer would wait for the cluster's other processes.
        with (
            _for_orbax(checkpoint) as alias,
            contextlib.closing(ocp.StandardCheckpointHandler()) as handler,
        ):
            stored = restore(handler, alias / "arrays", _without_empty(like))
        return jax.tree.map_with_path(_checked, like, stored), record
    except ValueError as error:
        raise InputError(
            f"{checkpoint} does not fit its game and network as they are now: {_cause(error)}"
        ) from error


def _restore(handler: Any, path: epath.Path, like: Tree) -> Tree:
    def target(leaf: jax.ShapeDtypeStruct) -> Any:
        return leaf if leaf.sharding else np.broadcast_to(np.zeros((), leaf.dtype), leaf.shape)

    return handler.restore(path, args=ocp.args.StandardRestore(jax.tree.map(target, like)))


def _restore_by_name(handler: Any, path: epath.Path, like: Tree) -> Tree:
    """Format 1's states had other fields than today's, so each leaf is looked up by its path."""

    def names(path: tuple) -> tuple[str, ...]:
        return tuple(jax.tree_util.keystr((entry,), simple=True) for entry in path)

    def shape_of(leaf: Any) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct(leaf.shape, leaf.dtype)

    whole = _restore(handler, path, jax.tree.map(shape_of, handler.metadata(path).tree))
    stored = {names(path): leaf for path, leaf in jax.tree.leaves_with_path(whole)}

    def found(path: tuple, wanted: jax.ShapeDtypeStruct) -> Any:
        leaf = stored.get(names(path))
        if (
            leaf is None
            and (leaf := stored.get(tuple(map(field_in_format_1, names(path))))) is None
        ):
            raise ValueError(f"it has no {jax.tree_util.keystr(path)}")
        if not jax.dtypes.issubdtype(wanted.dtype, jax.dtypes.prng_key):
            leaf = np.asarray(leaf, wanted.dtype)
        elif not jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key):
            leaf = jax.random.wrap_key_data(leaf, impl="threefry2x32")
        fits = wanted.sharding and leaf.shape == wanted.shape
        return jax.device_put(leaf, wanted.sharding) if fits else leaf

    return jax.tree.map_with_path(found, like)


def _checked(path: tuple, wanted: jax.ShapeDtypeStruct, found: Any) -> Any:
    if not wanted.size:
        return jnp.zeros(wanted.shape, wanted.dtype, device=wanted.sharding)
    if found.shape != wanted.shape:
        raise ValueError(f"{jax.tree_util.keystr(path)} is {found.shape}, not {wanted.shape}")
    return found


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
        stack.enter_context(absl_logging.contained())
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
