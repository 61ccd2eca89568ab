"""Starts JAX for a batch, in a program that may know nothing of JAX."""

import multiprocessing
import os
from collections.abc import Mapping
from typing import Any

import jax

from arcade_jax.adapters.batch import Batch, Layout
from arcade_jax.adapters.remote import Remote
from arcade_jax.envs.env import Tree

_ASYNC, _DEVICES = "jax_cpu_enable_async_dispatch", "jax_num_cpu_devices"
_PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"

_starters: set[int] = set()  # the process that started JAX here; a fork inherits its parent's id


def open_batch(layout: Layout, changes: Mapping[str, Any], state: Tree = None) -> Any:
    """A `Batch`, in a process of its own if this one cannot run JAX.

    A fork copies none of JAX's threads, so a worker that was forked after JAX started would hang.
    """
    if not _jax_has_started():
        _start_jax()
    elif _is_forked_worker() and os.getpid() not in _starters:
        return Remote(open_batch, layout, changes, state)
    return Batch(layout, changes, state)


def _start_jax() -> None:
    """JAX reads these two settings only as it starts, so both are put back at once.

    Asynchronous dispatch on a CPU takes as long as a step, and no single call can do without it.
    Preallocation would take 75% of a GPU in each worker.
    """
    asynchronous, unset = jax.config.values[_ASYNC], _PREALLOCATE not in os.environ
    jax.config.update(_ASYNC, False)
    os.environ.setdefault(_PREALLOCATE, "false")
    try:
        jax.devices()
    finally:
        jax.config.update(_ASYNC, asynchronous)
        if unset:
            del os.environ[_PREALLOCATE]
    _starters.add(os.getpid())


def _jax_has_started() -> bool:
    """JAX's only public sign of this is that it refuses another number of devices."""
    count = jax.config.values[_DEVICES]
    try:
        jax.config.update(_DEVICES, count + 1)
    except RuntimeError:
        return True
    jax.config.update(_DEVICES, count)
    return False


def _is_forked_worker() -> bool:
    is_worker = multiprocessing.parent_process() is not None
    return is_worker and multiprocessing.get_start_method() == "fork"
