"""Where this package's code is traced under JAX's default settings, whatever the caller's are.

The games' integer rules, Flax, Optax and Distrax all rely on NumPy's broadcasting and on JAX's
standard promotion. Each setting here is changed for one thread and for the length of one call.
"""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.experimental

_enable_x64 = getattr(jax if jax.__version_info__ >= (0, 8) else jax.experimental, "enable_x64")  # noqa: B009


@contextlib.contextmanager
def standard_promotion() -> Iterator[None]:
    """Allows implicit promotion of ranks and dtypes. It changes no result. Also a decorator."""
    with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
        yield


def in_32_bits[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Runs a function under standard promotion and with 64-bit mode off, as are its arguments."""

    @functools.wraps(function)
    def wrapped(*arguments: Any, **keywords: Any) -> Result:
        with standard_promotion(), _enable_x64(False):
            arguments, keywords = jax.tree.map(_narrowed, (arguments, keywords))
            return function(*arguments, **keywords)

    return wrapped


def methods_in_32_bits[Class: type](cls: Class) -> Class:
    """Applies `in_32_bits` to each public method that a class itself defines."""
    for name, member in list(vars(cls).items()):
        if inspect.isfunction(member) and not name.startswith("_"):
            setattr(cls, name, in_32_bits(member))
    return cls


def _narrowed(leaf: Any) -> Any:
    if not isinstance(leaf, jax.Array):
        return leaf
    dtype: Any = jax.dtypes.canonicalize_dtype(leaf.dtype, allow_extended_dtype=True)
    return leaf if dtype == leaf.dtype else leaf.astype(dtype)
