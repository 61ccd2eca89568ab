"""A console packed into four words.

XLA's CPU backend compiles one kernel for each array that a loop carries, and each kernel repeats
all the arithmetic that leads to its array. Four words in place of seventeen fields make a step
several times faster, and on any device leave less to read and write.
"""

import jax.numpy as jnp
from jax import Array

from arcade_jax.games.pong.rules import Console

type Memory = tuple[Array, ...]
"""Four arrays of int32 `[]`."""

# The width in bits of each field, highest first. Fields that share their arithmetic share a word.
_WORDS = (
    {"ball_x": 8, "ball_y": 8, "velocity_x": 4, "velocity_y": 3, "hits": 2, "last_hitter": 2},
    {"opponent_y": 8, "serve_in": 6, "opponent_score": 5, "player_score": 5},
    {"player_y": 8, "player_next_y": 8, "frame": 16},
    {"knob": 20, "action": 3, "mode": 1, "difficulty": 2},
)
_SIGNED = ("velocity_x", "velocity_y")


def pack(console: Console) -> Memory:
    """Keeps the low bits of each field."""
    words = []
    for widths in _WORDS:
        word = jnp.int32(0)
        for name, width in widths.items():
            word = (word << width) | _low_bits(getattr(console, name), width)
        words.append(word)
    return tuple(words)


def unpack(memory: Memory) -> Console:
    """Undoes `pack`."""
    fields = {}
    for word, widths in zip(memory, _WORDS, strict=True):
        for name, width in reversed(widths.items()):
            spare = 32 - width
            fields[name] = (word << spare) >> spare if name in _SIGNED else _low_bits(word, width)
            word = word >> width
    return Console(**fields)


def _low_bits(value: Array, width: int) -> Array:
    return value & ((1 << width) - 1)
