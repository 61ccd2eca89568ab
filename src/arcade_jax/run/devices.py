"""The hardware, and how programs are compiled for it."""

import contextlib
import importlib.metadata
import os
import platform
from pathlib import Path
from typing import Any

import jax
import platformdirs
import psutil

from arcade_jax.errors import InputError

_COPIES = 3  # of the state: in use, on its way through a chunk, and being saved


def has_accelerator() -> bool:
    """Whether JAX computes on a GPU or TPU."""
    return jax.default_backend() != "cpu"


def describe() -> dict[str, Any]:
    """The device and the versions in use."""
    packages = ["arcade-jax", "jax", "flax", "optax", "orbax-checkpoint"]
    cpu = f"{platform.machine()} CPU, {os.cpu_count()} cores"
    return {
        "device": jax.local_devices()[0].device_kind if has_accelerator() else cpu,
        "versions": {"python": platform.python_version()}
        | {name: importlib.metadata.version(name) for name in packages},
    }


def require_memory(size: int, setting: str) -> None:
    """Refuses a state of `size` bytes that the device could not train with."""
    if has_accelerator():
        memory = jax.local_devices()[0].memory_stats()["bytes_limit"]
    else:
        memory = psutil.virtual_memory().total
        with contextlib.suppress(OSError, ValueError):  # a container or a cluster job may have less
            memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    if _COPIES * size > memory:
        raise InputError(
            f"{setting} is too large: it takes {size / 1e9:.1f} GB, so training needs "
            f"{_COPIES * size / 1e9:.1f} GB, and this device has {memory / 1e9:.1f} GB"
        )


def use_compilation_cache() -> None:
    """Keeps compiled programs in the user's cache folder, unless JAX has been given another."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("arcade_jax"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)


def compiler_options() -> dict[str, Any]:
    """Options for training programs.

    On a CPU, XLA hands some reductions to a library that runs them up to 30 times slower than its
    own loops, so the library is given matrix products only.
    """
    if has_accelerator():
        return {}
    return {
        "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
        "xla_cpu_prefer_vector_width": 512,
    }
