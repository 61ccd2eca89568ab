"""What the device can do at best, to hold the rest against."""

import jax
import jax.numpy as jnp

from arcade_jax.bench.timing import Result, measure
from arcade_jax.hardware import devices


def arithmetic() -> Result:
    """A large matrix product, in bfloat16 on an accelerator and in float32 on a CPU."""
    size, dtype = (8192, "bfloat16") if devices.has_accelerator() else (1536, "float32")
    # Random, because a GPU multiplies constants faster than it does real data.
    matrix = jax.random.normal(jax.random.key(0), (size, size), dtype)
    square = jax.jit(lambda matrix: matrix @ matrix)
    return {"unit": "flop"} | measure(lambda: square(matrix), 2 * size**3)


def memory() -> Result:
    """Rewriting in place an array that is too large for any cache."""
    words = jnp.zeros(2**29 if devices.has_accelerator() else 2**26, jnp.uint32)
    increment = jax.jit(lambda words: words + 1, donate_argnums=0)

    def call() -> jax.Array:
        nonlocal words
        words = increment(words)
        return words

    return {"unit": "bytes"} | measure(call, words.nbytes)
