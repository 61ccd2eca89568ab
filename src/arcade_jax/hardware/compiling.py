"""JAX's compilation cache, which is on only while this package compiles."""

import contextlib
from collections.abc import Iterator

import jax
import platformdirs
from jax.experimental.compilation_cache import compilation_cache

_FOLDER, _THRESHOLD = "jax_compilation_cache_dir", "jax_persistent_cache_min_compile_time_secs"


@contextlib.contextmanager
def cached() -> Iterator[None]:
    """Keeps the block's programs in the user's cache folder, unless JAX has been given another.

    It is also a decorator. The host's own programs, before and after, are not stored.
    """
    if jax.config.values[_FOLDER] is not None:
        yield
        return
    threshold = jax.config.values[_THRESHOLD]
    _configure(platformdirs.user_cache_dir("arcade_jax"), 0.2)
    try:
        yield
    finally:
        _configure(None, threshold)


def _configure(folder: str | None, threshold: float) -> None:
    jax.config.update(_FOLDER, folder)
    jax.config.update(_THRESHOLD, threshold)
    compilation_cache.reset_cache()  # JAX reads the folder only once
