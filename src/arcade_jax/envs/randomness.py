"""Random bits at the price of a few multiplications."""

import jax
import numpy as np
from jax import Array


def random_word(key: Array) -> Array:
    """Returns 32 random bits, uint32 `[]`.

    `jax.random.bits` runs Threefry, which costs a CPU as much as a game's whole step. A key is
    already unique, so mixing its words with MurmurHash3's finaliser is enough for a game, and
    gives the same bits on every device.
    """
    word = np.uint32(0x9E3779B9)
    for part in jax.random.key_data(key):
        word ^= part
        word = (word ^ (word >> 16)) * np.uint32(0x85EBCA6B)
        word = (word ^ (word >> 13)) * np.uint32(0xC2B2AE35)
        word ^= word >> 16
    return jax.numpy.asarray(word)
