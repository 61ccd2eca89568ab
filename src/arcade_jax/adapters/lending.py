"""Output buffers that NumPy uses without a copy, and that are used again once it lets go.

A batch of frames is tens of megabytes. Copying it, or even touching fresh memory for it, takes
longer than the step that draws it.
"""

import collections

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

_MOST_SPARES = 2


class Buffers:
    """The buffers for one output of a compiled function."""

    def __init__(self, like: jax.ShapeDtypeStruct) -> None:
        self._like = like
        self._spares: collections.deque[Array] = collections.deque(maxlen=_MOST_SPARES)

    def spare(self) -> Array:
        """An array to donate, to which nothing else refers."""
        return self._spares.pop() if self._spares else jnp.empty_like(self._like)

    def lend(self, array: Array) -> np.ndarray:
        """Takes over `array`, and returns its memory as a writable NumPy array."""
        return np.asarray(_Loan(array, self._spares))


class _Loan:
    """The base of a NumPy array. It lives as long as that array or any view of it."""

    def __init__(self, array: Array, spares: collections.deque[Array]) -> None:
        self._array, self._spares = array, spares
        self._view = np.asarray(array)
        # JAX's view is read-only, and some of Gymnasium's wrappers write in place.
        self.__array_interface__ = interface = self._view.__array_interface__
        interface["data"] = (interface["data"][0], False)

    def __del__(self) -> None:
        del self._view  # JAX does not donate a buffer that has a view.
        self._spares.append(self._array)
