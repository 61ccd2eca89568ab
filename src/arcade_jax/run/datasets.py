"""Recording play, and the files that hold it."""

import dataclasses
import functools
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.env import Tree
from arcade_jax.envs.game import GameEnv
from arcade_jax.errors import InputError, require_output
from arcade_jax.rl.policy import Policy
from arcade_jax.rl.rollout import Games
from arcade_jax.run.folder import FORMAT_VERSION, require_readable
from arcade_jax.run.scoring import first_key, prepare
from arcade_jax.world_model.frames import Frames, frame_spec, pack

_MOST_ENVS, _STEPS_A_CALL = 250, 64


def collect(
    policy: Policy | str | Path,
    out: str | Path,
    *,
    episodes: int = 1000,
    noise: Sequence[float] = (0.0, 0.1, 0.3, 0.6),
    obs: str | None = None,
    seed: int = 0,
    greedy: bool | None = None,
    **params: Any,
) -> Path:
    """Records whole episodes, final frames included, into a new `.npz` file.

    Args:
        policy: The teacher: a policy, a shipped name or a run folder.
        out: The file to write.
        episodes: How many to record.
        noise: The mix of skill. Episodes take these in turn, as their share of random actions.
        obs: The observation to record, unstacked; by default the teacher's.
        seed: Picks the episodes.
        greedy: Overrides the teacher's action mode.
        **params: Changes to the game's params, such as `difficulty=3`.
    """
    out, key = require_output(out), first_key(seed, episodes)
    if out.exists():
        raise InputError(f"{out} already exists; choose another file")
    if not noise or not all(0 <= share <= 1 for share in noise):
        raise InputError(f"noise must be one or more numbers from 0 to 1, not {noise}")
    teacher = prepare(policy, greedy, params)
    game: Any = teacher.env.game
    env = GameEnv(game if obs is None else dataclasses.replace(game, obs=obs))

    count = min(episodes, _MOST_ENVS)
    shares = np.resize(np.array(noise, np.float32), episodes + count)
    parts = [
        _record(jax.random.fold_in(key, done), teacher, env, shares[done:][:count], episodes - done)
        for done in range(0, episodes, count)
    ]
    frames = jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)
    about = {"format_version": FORMAT_VERSION, "env": _describe(env), "noise": list(noise)}
    draft = out.with_name(out.name + ".tmp")
    with draft.open("wb") as file:
        np.savez(file, about=json.dumps(about), allow_pickle=False, **_named(frames))
    return draft.replace(out)


def read_dataset(path: str | Path, env: GameEnv) -> Frames:
    """Reads packed frames that were recorded from `env`."""
    path, specs = Path(path).expanduser(), frame_spec(env)
    try:
        with np.load(path, allow_pickle=False) as file:
            about = json.loads(file["about"].item())
            require_readable(about, path)
            if about["env"] != _describe(env):
                raise InputError(f"{path} was recorded from {about['env']}, not {_describe(env)}")
            return jax.tree.unflatten(jax.tree.structure(specs), [file[n] for n in _named(specs)])
    except InputError:
        raise
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a whole dataset: {error}") from error


def _describe(env: GameEnv) -> str:
    return repr(env.game) + (f" stacked {env.frame_stack} deep" if env.frame_stack > 1 else "")


def _named(frames: Frames) -> dict[str, Any]:
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): leaf
        for path, leaf in jax.tree.leaves_with_path(frames)
    }


def _record(key: Array, teacher: Policy, env: GameEnv, noise: np.ndarray, wanted: int) -> Frames:
    """Plays one episode in each env, and lays the first `wanted` end to end."""
    loop, pieces, owners = _begin(key, teacher, env, len(noise)), [], []
    playing = np.arange(len(noise)) < wanted
    while playing.any():
        loop, filmed = _advance(loop, teacher, env, noise)
        frames, last = jax.device_get(filmed)
        kept = playing & (np.cumsum(last, axis=0) - last == 0)
        pieces.append(jax.tree.map(lambda leaf, kept=kept: leaf[kept], frames))
        owners.append(np.nonzero(kept)[1])
        playing &= ~last.any(axis=0)
    order = np.argsort(np.concatenate(owners), kind="stable")
    return jax.tree.map(lambda *leaves: np.concatenate(leaves)[order], *pieces)


@functools.partial(jax.jit, static_argnums=(2, 3))
def _begin(key: Array, teacher: Policy, env: GameEnv, count: int) -> Tree:
    # The teacher's env and the recorded one get the same keys and actions, so they stay in step.
    games = {e: Games.reset(key, e, lambda _: teacher.params, count) for e in (teacher.env, env)}
    carry = jax.vmap(lambda _: teacher.initial_carry())(jnp.arange(count))
    action, died = jnp.zeros(count, jnp.int32), jnp.zeros(count, bool)
    return jax.random.fold_in(key, 1), carry, list(games.values()), action, died


@functools.partial(jax.jit, static_argnums=2)
def _advance(loop: Tree, teacher: Policy, env: GameEnv, noise: Array) -> tuple[Tree, Tree]:
    count, envs = len(noise), list(dict.fromkeys([teacher.env, env]))

    def step(loop: Tree, _: None) -> tuple[Tree, Tree]:
        key, carry, games, action, died = loop
        now, seen = games[-1].timestep, games[0].timestep.obs
        scene = jax.vmap(env.game.scene)(games[-1].state.game) if env.game.scene_spec else None
        frames = Frames(now.obs, scene, action, now.reward, now.first, now.terminated, died)

        key, *keys = jax.random.split(key, 5)
        act_keys, step_keys = (jax.random.split(each, count) for each in keys[:2])
        carry, action = jax.vmap(teacher.act)(act_keys, carry, seen, first=now.first)
        at_random = jax.random.randint(keys[2], (count,), 0, env.num_actions)
        action = jnp.where(jax.random.uniform(keys[3], (count,)) < noise, at_random, action)
        carry = jax.vmap(teacher.remember)(carry, action)
        games = [
            each.step(step_keys, its_env, lambda _: teacher.params, action)
            for each, its_env in zip(games, envs, strict=True)
        ]

        then = games[-1].timestep
        died = (then.terminated & ~then.success) | (
            then.info.get("lives", 0) < now.info.get("lives", 0)
        )
        return (key, carry, games, action, died), (pack(frames, frame_spec(env)), now.last)

    return jax.lax.scan(step, loop, length=_STEPS_A_CALL)
