"""Recording a teacher's episodes as a dataset."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.arrays import at
from arcade_jax.envs.env import Tree, size_in_bytes
from arcade_jax.envs.game import GameEnv
from arcade_jax.envs.jax_settings import in_32_bits
from arcade_jax.errors import InputError
from arcade_jax.evaluation.scoring import Player, as_count, fresh_key, prepare
from arcade_jax.hardware import compiling, devices
from arcade_jax.rl.exploration import replace_at_random
from arcade_jax.rl.policy import Policy
from arcade_jax.rl.replay import Frames, pack
from arcade_jax.world_model import datasets
from arcade_jax.world_model.recording import Recording, recorded_spec

_RECORDED = 2**31 - 1  # evaluation folds smaller numbers into the same key
_MOST_ENVS, _STEPS_A_CALL, _HELD_STEPS = 250, 64, 8


@compiling.cached()
def collect(
    policy: Player,
    out: str | Path,
    *,
    env: GameEnv | str | None = None,
    episodes: int = 1000,
    noise: Sequence[float] = (0.0, 0.1, 0.3, 0.6),
    obs: str | None = None,
    seed: int = 0,
    greedy: bool | None = None,
    **params: Any,
) -> Path:
    """Records whole episodes, final frames included, into a new `.npz` file.

    Args:
        policy: The teacher: a policy, a shipped name or a run folder; or, as for `evaluate`,
            "random", "scripted" or a function.
        out: The file to write.
        env: For a baseline or a function, the game to play.
        episodes: How many to record.
        noise: The mix of skill. Episodes take these in turn, as their share of random actions.
        obs: The observation to record, unstacked; by default the teacher's.
        seed: Picks the episodes.
        greedy: Overrides the teacher's action mode.
        **params: Changes to the game's params, such as `difficulty=3`.
    """
    out = datasets.require_new(out)
    key = jax.random.fold_in(fresh_key(seed), _RECORDED)
    episodes = as_count("episodes", episodes)
    noise = np.ravel(noise).tolist()
    if not noise or not all(0 <= share <= 1 for share in noise):
        raise InputError(f"noise must be one or more numbers from 0 to 1, not {noise}")
    teacher = prepare(policy, greedy, params, env=env)
    game: Any = teacher.env.game
    game = game if obs is None else dataclasses.replace(game, obs=obs)
    recorded = GameEnv(game, reward=teacher.env.reward)

    count = min(episodes, _MOST_ENVS)
    shares = np.resize(np.array(noise, np.float32), episodes + count)
    parts = []
    for done in range(0, episodes, count):
        part_key, its_shares = jax.random.fold_in(key, done), shares[done:][:count]
        parts.append(_record(part_key, teacher, recorded, its_shares, done, episodes))
        _require_room(size_in_bytes(parts[0]) * episodes // count)
    datasets.save(out, parts, recorded, teacher.params, noise=noise)
    return out


def _require_room(size: int) -> None:
    """The parts and the whole are in memory together."""
    if 2 * size > (memory := devices.host_memory()):
        raise InputError(
            f"episodes is too large: they take about {size / 1e9:.1f} GB, so collecting needs "
            f"{2 * size / 1e9:.1f} GB, and there are {memory / 1e9:.1f} GB"
        )


def _record(
    key: Array, teacher: Policy, env: GameEnv, noise: np.ndarray, done: int, total: int
) -> Frames:
    """Plays one episode in each env, and lays those that are still wanted end to end."""
    loop, pieces, owners = _begin(key, teacher, env, len(noise), done), [], []
    playing = np.arange(len(noise)) < total - done
    while playing.any():
        loop, filmed = _advance(loop, teacher, env, noise)
        frames, last = jax.device_get(filmed)
        kept = playing & (np.cumsum(last, axis=0) - last == 0)
        pieces.append(at(frames, kept))
        owners.append(np.nonzero(kept)[1])
        playing &= ~last.any(axis=0)
    order = np.argsort(np.concatenate(owners), kind="stable")
    return jax.tree.map(lambda *leaves: np.concatenate(leaves)[order], *pieces)


_begin = jax.jit(Recording.begin, static_argnums=(2, 3))


@functools.partial(jax.jit, static_argnums=2)
def _advance(
    recording: Recording, teacher: Policy, env: GameEnv, noise: Array
) -> tuple[Recording, Tree]:
    def step(before: Recording, forced: Array) -> tuple[Recording, Tree]:
        after, frames = before.step(teacher, env, forced)
        return after, (pack(frames, recorded_spec(env)), before.games.timestep.last)

    key = jax.random.fold_in(recording.play.key, 2)
    return jax.lax.scan(step, recording, _mistakes(key, noise, env.num_actions))


@in_32_bits
def _mistakes(key: Array, noise: Array, num_actions: int) -> Array:
    """Random actions for a share `noise` of the steps, `[T, B]`, and -1 for the rest.

    About half are held for several steps. A teacher mends a single slip at once, so a model of only
    those would never see what comes of keeping straight on toward danger.
    """
    uniform, share = (
        jax.random.uniform(key, (2, _STEPS_A_CALL, len(noise))),
        1 - jnp.sqrt(1 - noise),
    )
    none = jnp.full((_STEPS_A_CALL // _HELD_STEPS, len(noise)), -1)
    held = replace_at_random(uniform[0, ::_HELD_STEPS], none, share, num_actions).repeat(
        _HELD_STEPS, axis=0
    )
    return replace_at_random(uniform[1], held, share, num_actions)
