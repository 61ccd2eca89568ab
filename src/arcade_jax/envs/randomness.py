"""Random bits at the price of a few multiplications."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike


def random_word(key: Array, stream: int = 0) -> Array:
    """Returns 32 random bits, uint32 `[]`. Each `stream` of one key gives independent ones.

    `jax.random.bits` runs Threefry, which costs a CPU as much as a game's whole step. A key is
    already unique, so mixing its words with MurmurHash3's finaliser is enough for a game, and
    gives the same bits on every device.
    """
    word = jnp.uint32(0x9E3779B9 * (stream + 1) % 2**32)
    for part in jax.random.key_data(key):
        word ^= part
        word = (word ^ (word >> 16)) * np.uint32(0x85EBCA6B)
        word = (word ^ (word >> 13)) * np.uint32(0xC2B2AE35)
        word ^= word >> 16
    return jnp.asarray(word)


def uniform(key: Array, stream: int = 0) -> Array:
    """Returns a number in [0, 1), float32 `[]`, made exactly of the top 24 random bits."""
    return (random_word(key, stream) >> 8).astype(jnp.float32) * 2.0**-24


def key_of(seed: ArrayLike) -> Array:
    """A key of the one kind that checkpoints hold, whatever kind JAX has been set to make."""
    return jax.random.key(seed, impl="threefry2x32")
