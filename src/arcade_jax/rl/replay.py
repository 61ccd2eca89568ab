"""Frames of play, packed small in a ring, and windows sampled from them."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcade_jax.envs.arrays import merge_axes
from arcade_jax.envs.env import Spec, Tree, blank, size_in_bytes
from arcade_jax.envs.randomness import random_word

FLAG = Spec.classes(2)
_CANDIDATES = 32  # runs that are looked at for each one of a weighted sample


class Frames(struct.PyTreeNode):
    """Frames of episodes laid end to end, each with the transition that led to it."""

    obs: Tree  # [T, B, ...], and likewise below; or [N, bytes] once packed
    action: Array  # int32 []
    reward: Array  # float32 []
    first: Array  # bool []; nothing led here, so the action means nothing
    terminated: Array  # bool []
    action_mask: Tree = None  # bool [A], in a game that has one
    # For world models only:
    scene: Tree = None
    died: Tree = None  # bool; a life or the game was lost


def frame_spec(obs: Tree, num_actions: int) -> Frames:
    """A `Spec` for each leaf of one frame."""
    action = Spec((), np.int32, 0, num_actions - 1, "categorical")
    specs: list[Any] = [action, Spec((), np.float32, -math.inf, math.inf), FLAG, FLAG]
    return Frames(obs, *specs)


def pack(frames: Frames, specs: Frames) -> Frames:
    """Flattens each frame's leaves into the fewest bytes that serve them."""

    def shrink(spec: Spec, leaf: Array) -> Array:
        flat = leaf.reshape(*leaf.shape[: leaf.ndim - len(spec.shape)], -1)
        if spec.kind == "binary":
            return flat.__array_namespace__().packbits(flat, axis=-1)
        if jnp.issubdtype(spec.dtype, jnp.integer):
            return flat.astype(np.min_scalar_type(int(spec.high)) if spec.low >= 0 else spec.dtype)
        return flat.astype(jnp.float16 if max(-spec.low, spec.high) <= 2 else jnp.float32)

    return jax.tree.map(shrink, specs, frames)


def unpack(packed: Frames, specs: Frames) -> Frames:
    """Undoes `pack`."""

    def restore(spec: Spec, flat: Array) -> Array:
        if spec.kind == "binary":
            flat = jnp.unpackbits(flat, axis=-1, count=math.prod(spec.shape))
        return flat.reshape(*flat.shape[:-1], *spec.shape).astype(spec.dtype)

    return jax.tree.map(restore, specs, packed)


def bytes_a_frame(specs: Frames) -> int:
    """The size of one packed frame."""
    return size_in_bytes(jax.eval_shape(lambda: pack(blank(specs, 1), specs)))


class Replay(struct.PyTreeNode):
    """A ring of the latest rows, each of which holds the next frame of every env."""

    packed: Frames  # [envs, rows, bytes], so that a window lies together in memory
    head: Array  # int32 []; the row that is written next
    filled: Array  # int32 []; rows

    @classmethod
    def empty(cls, specs: Frames, *, rows: int, envs: int) -> "Replay":
        row = pack(blank(specs, envs), specs)
        packed = jax.tree.map(lambda leaf: jnp.zeros((envs, rows, leaf.shape[1]), leaf.dtype), row)
        return cls(packed, jnp.int32(0), jnp.int32(0))

    @classmethod
    def holding(cls, packed: Frames) -> "Replay":
        """A full ring of one env, from `[N, bytes]` frames."""
        rows = jax.tree.map(lambda leaf: leaf[None], packed)
        return cls(rows, jnp.int32(0), jnp.int32(len(packed.first)))

    def insert(self, frames: Frames, specs: Frames) -> "Replay":
        """Adds `[T, envs, ...]` frames, over the oldest. T must not exceed the ring's rows."""
        rows, count = self.packed.first.shape[1], len(frames.first)
        places = (self.head + jnp.arange(count)) % rows
        packed = jax.tree.map(
            lambda ring, new: ring.at[:, places].set(new.swapaxes(0, 1), unique_indices=True),
            self.packed,
            pack(frames, specs),
        )
        return Replay(packed, (self.head + count) % rows, jnp.minimum(self.filled + count, rows))

    def sample(self, key: Array, specs: Frames, *, length: int, count: int) -> Frames:
        """Unpacks random windows, `[length, count, ...]`."""
        return self.read(self.draw(key, length=length, count=count), specs)

    def draw(self, key: Array, *, length: int, count: int, death_weight: float = 1) -> Array:
        """The places `[count, length]` of random windows.

        A window is from one env and never crosses the head, but it may span episodes. One that
        holds a death is `death_weight` times as likely as another.
        """
        envs = len(self.packed.first)
        drawn = count if death_weight == 1 else _CANDIDATES * count
        start = jax.random.randint(key, (drawn,), 0, (self.filled - length + 1) * envs, jnp.int32)
        places = self._places(*jnp.divmod(start, envs), length)
        if death_weight == 1:
            return places
        deadly = self.packed.died.ravel()[places[:, 1:]].any(axis=1)
        weights = jnp.where(deadly, np.float32(death_weight), 1.0)
        return jax.random.choice(jax.random.fold_in(key, 1), places, (count,), p=weights)

    def draw_evenly(self, keys: Array, *, length: int) -> Array:
        """Like `draw`, with a window for each key, and the same share of them from all envs.

        Envs and keys are paired in as many equal groups as they can form, so the envs and keys of
        one shard give the windows that they would as part of the whole.
        """
        groups = math.gcd(len(keys), len(self.packed.first))
        envs = len(self.packed.first) // groups
        choices = jnp.maximum((self.filled - length + 1) * envs, 1).astype(jnp.uint32)
        row, env = jnp.divmod((jax.vmap(random_word)(keys) % choices).astype(jnp.int32), envs)
        return self._places(
            row, env + envs * (np.arange(len(keys)) // (len(keys) // groups)), length
        )

    def read(self, places: Array, specs: Frames) -> Frames:
        """Unpacks the windows at `[count, length]` places as `[length, count, ...]`."""
        runs = jax.tree.map(
            lambda ring: jnp.take(ring, places, axis=0, mode="clip"), merge_axes(self.packed)
        )
        return unpack(jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), runs), specs)

    def _places(self, row: Array, env: Array, length: int) -> Array:
        """Windows that begin `row` frames after each env's oldest."""
        rows = self.packed.first.shape[1]
        steps = (self.head - self.filled + row[:, None] + jnp.arange(length)) % rows
        return env[:, None] * rows + steps
