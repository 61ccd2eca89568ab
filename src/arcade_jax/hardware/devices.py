"""The hardware, and how programs are compiled for it."""

import contextlib
import ctypes
import importlib.metadata
import logging
import os
import platform
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
import psutil
from jax.sharding import Mesh

from arcade_jax.errors import InputError
from arcade_jax.hardware import cluster

if TYPE_CHECKING:
    from arcade_jax.learners.algorithm import Algorithm

AXIS = "shards"  # of the mesh

_COPIES = 3  # of the state: in use, on its way through a chunk, and being saved
_MOST_CPU_DEVICES = 8
_LEAST_CPU_BATCH = 128  # with fewer samples a device, exchanging gradients costs what it saves
_MOST_CPU_WEIGHT_BYTES = 2**20  # larger products spread well, and each device repeats the optimiser
_GROUPS, _OWN_GROUP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def start() -> None:
    """Readies JAX for training, as far as the caller has not. A CPU gets a device for each core."""
    flagged = "device_count" in os.getenv("XLA_FLAGS", "")
    if jax.config.values["jax_num_cpu_devices"] < 0 and not flagged:
        with contextlib.suppress(RuntimeError):  # JAX is already in use, and keeps its devices
            jax.config.update("jax_num_cpu_devices", cores())
    if not has_accelerator() and not jax.config.values["jax_platforms"]:
        _warn_of_unused_accelerator()


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def has_accelerator() -> bool:
    """Whether JAX computes on a GPU or TPU."""
    return jax.default_backend() != "cpu"


def describe() -> dict[str, Any]:
    """The device and the versions in use."""
    packages = ["arcade-jax", "jax", "flax", "optax", "orbax-checkpoint"]
    cpu = f"{platform.machine()} CPU, {cores()} core" + "s" * (cores() > 1)
    return {
        "device": jax.local_devices()[0].device_kind if has_accelerator() else cpu,
        "versions": {"python": platform.python_version()}
        | {name: importlib.metadata.version(name) for name in packages},
    }


def mesh(learner: "Algorithm", limit: int | None) -> Mesh:
    """The most devices of each process, up to `limit`, among which the learner's work divides."""
    processes, count = jax.process_count(), jax.local_device_count()
    if limit is None and not has_accelerator():
        limit = min(_MOST_CPU_DEVICES, learner.batch_size // processes // _LEAST_CPU_BATCH) or 1
        limit = limit if learner.weight_bytes <= _MOST_CPU_WEIGHT_BYTES else 1
    counts = range(1, min(count, limit or count) + 1)
    fitting = [n for n in counts if learner.most_shards % (n * processes) == 0]
    if not fitting:
        raise InputError(
            f"this run cannot be shared among {processes} processes, which must divide "
            f"{learner.most_shards}; raise num_envs"
        )
    chosen = [
        each for index in range(processes) for each in jax.local_devices(index)[: fitting[-1]]
    ]
    return Mesh(np.array(chosen), (AXIS,))


def name(mesh: Mesh) -> str:
    """The hardware in use, in words."""
    if not has_accelerator():
        return describe()["device"] + (f", as {mesh.size} devices" if mesh.size > 1 else "")
    spare = f" (of {jax.device_count()})" if mesh.size < jax.device_count() else ""
    return f"{mesh.size} x {describe()['device']}{spare}"


def memory_of_each(count: int) -> int:
    """The bytes that each of so many devices has. Those of a CPU share the host's."""
    if has_accelerator():
        return (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", sys.maxsize)
    return host_memory() // count


def host_memory() -> int:
    """The machine's bytes, or those that a container or a cluster's job is held to."""
    limits = [psutil.virtual_memory().total]
    with contextlib.suppress(OSError):
        group = Path(_OWN_GROUP.read_text().rpartition("::/")[2].strip())
        for each in (group, *group.parents):
            with contextlib.suppress(OSError, ValueError):  # no limit at this level
                limits.append(int((_GROUPS / each / "memory.max").read_text()))
    return min(limits)


def return_freed_memory() -> None:
    """Gives the system what glibc's allocator still holds for threads that have ended."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def require_memory(sizes: Mapping[str, int]) -> None:
    """Refuses arrays that the devices could not train with, naming what sizes the largest."""
    memory = memory_of_each(jax.local_device_count()) * jax.device_count()
    needed, largest = _COPIES * sum(sizes.values()), max(sizes, key=sizes.__getitem__)
    if needed > memory:
        raise InputError(
            f"{largest} is too large: it takes {sizes[largest] / 1e9:.1f} GB, so training needs "
            f"{needed / 1e9:.1f} GB, and there are {memory / 1e9:.1f} GB"
        )


def compiler_options(*, threads: bool = True) -> dict[str, Any]:
    """Options for a hot program. On a CPU, `threads` lets one operation use several cores."""
    if has_accelerator():
        return {}
    options: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
    if jax.__version_info__ >= (0, 8, 1):
        # XLA hands some reductions to a library that runs them up to 30 times slower than its own
        # loops, so the library is given matrix products only.
        options["xla_cpu_experimental_ynn_fusion_type"] = "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT"
    if not threads:
        options["xla_cpu_multi_thread_eigen"] = False
        options["xla_disable_hlo_passes"] = "cpu-parallel-task-assigner"
    return options


def hasty_options() -> dict[str, Any]:
    """Options for a program that takes longer to compile than it spends running."""
    return {} if has_accelerator() else {"xla_backend_optimization_level": 0}


def _warn_of_unused_accelerator() -> None:
    has_gpu = any(Path("/dev").glob("nvidia[0-9]*")) and os.getenv("CUDA_VISIBLE_DEVICES") != ""
    for present, kind, build in [
        (has_gpu, "an NVIDIA GPU", "cuda12"),
        (cluster.has_tpu(), "a TPU", "tpu"),
    ]:
        if present:
            logging.getLogger(__name__).warning(
                f"This machine has {kind}, but JAX is using the CPU. To fix that: "
                f'pip install "jax[{build}]=={jax.__version__}". To hide this: JAX_PLATFORMS=cpu'
            )
