"""Recorded play, packed small, and windows sampled from it."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcade_jax.envs.env import Spec, Tree
from arcade_jax.envs.game import GameEnv


class Frames(struct.PyTreeNode):
    """Frames of episodes laid end to end, each with the transition that led to it."""

    obs: Tree
    scene: Tree
    action: Array  # int32
    reward: Array  # float32
    first: Array  # bool; nothing led here, so the action means nothing
    terminated: Array  # bool
    died: Array  # bool; a life or the game was lost


def frame_spec(env: GameEnv) -> Frames:
    """A `Spec` for each leaf of one frame."""
    flag = Spec((), bool, 0, 1, "binary")
    specs: Tree = {
        "action": Spec((), np.int32, 0, env.num_actions - 1, "categorical"),
        "reward": Spec((), np.float32, -math.inf, math.inf),
        **dict.fromkeys(("first", "terminated", "died"), flag),
    }
    return Frames(obs=env.observation_spec, scene=env.game.scene_spec, **specs)


def pack(frames: Frames, specs: Frames) -> Frames:
    """Flattens each leaf of `[N, ...]` frames into the fewest bytes that serve it."""

    def shrink(spec: Spec, leaf: Array) -> Array:
        flat = leaf.reshape(len(leaf), -1)
        if spec.kind == "binary":
            return jnp.packbits(flat, axis=1)
        if jnp.issubdtype(spec.dtype, jnp.integer):
            return flat.astype(np.min_scalar_type(int(spec.high)) if spec.low >= 0 else spec.dtype)
        return flat.astype(jnp.float16 if max(-spec.low, spec.high) <= 2 else jnp.float32)

    return jax.tree.map(shrink, specs, frames)


def sample_windows(key: Array, packed: Frames, specs: Frames, *, length: int, count: int) -> Frames:
    """Unpacks random runs of frames, `[length, count, ...]`. A run may span episodes."""
    starts = jax.random.randint(key, (count,), 0, len(packed.first) - length + 1)
    indices = starts + jnp.arange(length)[:, None]

    def restore(spec: Spec, leaf: Array) -> Array:
        flat = jnp.take(leaf, indices, axis=0, mode="clip")
        if spec.kind == "binary":
            flat = jnp.unpackbits(flat, axis=-1, count=math.prod(spec.shape))
        return flat.reshape(length, count, *spec.shape).astype(spec.dtype)

    return jax.tree.map(restore, specs, packed)
