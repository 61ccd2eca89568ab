"""Numbered Orbax checkpoints, each a pytree of arrays and a JSON record."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import orbax.checkpoint as ocp

from arcade_jax.envs.env import Tree
from arcade_jax.errors import InputError


def save(directory: Path, arrays: Tree, record: dict[str, Any], *, keep: int) -> None:
    """Adds a checkpoint atomically, and then deletes all but the newest `keep`."""
    with _manager(directory, max_to_keep=keep, cleanup_tmp_directories=True) as manager:
        # Numbered in order, not by step: Orbax silently skips a step that is not the greatest yet.
        number = (manager.latest_step() or 0) + 1
        items = ocp.args.Composite(
            arrays=ocp.args.StandardSave(arrays), record=ocp.args.JsonSave(record)
        )
        if not manager.save(number, args=items):
            raise OSError(f"Orbax did not save checkpoint {number} in {directory}")
    # These markers need only exist, and Orbax fills them with the folder's absolute path.
    for marker in directory.glob("**/commit_success.txt"):
        marker.write_bytes(b"")


def exists(directory: Path) -> bool:
    """Whether `directory` holds a finished checkpoint."""
    return any(directory.glob("*[0-9]/record"))


def read_record(directory: Path) -> dict[str, Any]:
    """The newest checkpoint's record."""
    return _restore(directory, "record", ocp.args.JsonRestore())


def read_arrays(directory: Path, like: Tree) -> Tree:
    """The newest checkpoint's arrays, shaped as `like`, on today's device whatever wrote them."""
    here = jax.sharding.SingleDeviceSharding(jax.local_devices()[0])
    target = jax.tree.map(
        lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=here), like
    )
    return _restore(directory, "arrays", ocp.args.StandardRestore(target))


def _restore(directory: Path, item: str, args: ocp.args.CheckpointArgs) -> Any:
    if not exists(directory):
        raise InputError(f"{directory} holds no checkpoint")
    try:
        with _manager(directory, create=False) as manager:
            return manager.restore(None, args=ocp.args.Composite(**{item: args}))[item]
    except (OSError, ValueError, KeyError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"cannot read the checkpoint in {directory}: {cause}") from error


@contextlib.contextmanager
def _manager(directory: Path, **options: Any) -> Iterator[ocp.CheckpointManager]:
    options = ocp.CheckpointManagerOptions(enable_async_checkpointing=False, **options)
    with ocp.CheckpointManager(directory.resolve(), options=options) as manager:
        yield manager
