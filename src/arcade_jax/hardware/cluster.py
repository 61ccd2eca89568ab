"""Several processes that train one run, usually one a host. Alone, each function is trivial."""

import importlib.util
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from arcade_jax.errors import InputError

_TPU_CHIPS = ("0x0027", "0x005e", "0x0062", "0x0063", "0x006f", "0x0076")  # PCI device numbers


def join(
    coordinator: str | None = None, processes: int | None = None, process_id: int | None = None
) -> None:
    """Joins the other processes: those given, or those of a Slurm step or a TPU pod.

    Call it before anything else uses JAX. With `processes=1` this process stays alone.
    """
    given = (coordinator, processes, process_id)
    if processes == 1 or jax.distributed.is_initialized():
        return
    # That service would swallow any SIGTERM that comes before the training loop.
    if jax.__version_info__ >= (0, 8, 3):
        jax.config.update("jax_enable_preemption_service", False)
    if coordinator is not None and processes is not None and process_id is not None:
        if process_id not in range(processes):
            raise InputError(f"process_id must be from 0 to {processes - 1}, not {process_id}")
        host, _, port = coordinator.rpartition(":")
        if not (host and port.isdecimal()):
            raise InputError(f"coordinator must be HOST:PORT, not {coordinator!r}")
        jax.distributed.initialize(
            *given,
            cluster_detection_method="deactivate",
            # JAX would listen on every interface, even for processes that share this machine.
            coordinator_bind_address=coordinator if host in ("127.0.0.1", "localhost") else None,
        )
    elif any(value is not None for value in given):
        raise InputError("coordinator, processes and process_id must be given together")
    elif int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1 or _on_a_tpu_host():
        jax.distributed.initialize()


def leads() -> bool:
    """Whether this is the first process, which alone logs and writes plain files."""
    return jax.process_index() == 0


def greatest(*values: int) -> list[int]:
    """The maximum of each value over the processes, so that all take the same decision."""
    if jax.process_count() == 1:
        return list(values)
    return multihost_utils.process_allgather(np.array(values, np.int32)).max(axis=0).tolist()


def on_first(function: Callable[[], Any]) -> Any:
    """Calls `function` in the first process, and gives all its result, which must suit JSON.

    If it raises, so do the others, which would otherwise wait for ever.
    """
    if jax.process_count() == 1:
        return function()
    try:
        outcome = {"result": function() if leads() else None}
    except Exception as error:
        _broadcast({"error": str(error)})
        raise
    outcome = _broadcast(outcome)
    if "error" in outcome:
        raise ChildProcessError(f"the first process failed: {outcome['error']}")
    return outcome["result"]


def _broadcast(value: Any) -> Any:
    data = np.frombuffer(json.dumps(value).encode(), np.uint8)
    size = int(multihost_utils.broadcast_one_to_all(np.int32(len(data))))
    padded = np.resize(data, 1 << size.bit_length())  # so that few sizes are compiled
    return json.loads(bytes(multihost_utils.broadcast_one_to_all(padded)[:size].tolist()))


def has_tpu() -> bool:
    """Whether this machine has TPU chips, be JAX able to use them or not."""
    vendors = Path("/sys/bus/pci/devices").glob("*/vendor")
    google = [each.parent for each in vendors if each.read_text().strip() == "0x1ae0"]
    return any((device / "device").read_text().strip() in _TPU_CHIPS for device in google)


def _on_a_tpu_host() -> bool:
    """Colab and Kaggle have single hosts, and say so by turning the metadata query off."""
    alone = "TPU_SKIP_MDS_QUERY" in os.environ and "," not in os.getenv("TPU_WORKER_HOSTNAMES", "")
    return not alone and importlib.util.find_spec("libtpu") is not None and has_tpu()
