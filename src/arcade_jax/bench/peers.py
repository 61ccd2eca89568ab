"""The peers' side of each benchmark. It runs in an environment that has them installed."""

import functools
import multiprocessing
import os
import sys
from typing import Any

import jax
import numpy as np

from arcade_jax.bench.timing import Result, measure, measure_env

_HOST_ENVS = 16
_HOST_STEPS = 100


def jumanji_env(name: str) -> Result:
    """One of Jumanji's games with four actions, and its auto-reset."""
    import jumanji
    from jumanji.wrappers import AutoResetWrapper

    env = AutoResetWrapper(jumanji.make(name))
    return measure_env(
        lambda key, _: env.reset(key),
        lambda key, before, action, _: env.step(before[0], action),
        None,
        num_actions=4,
        num_envs=1024,
    )


def gymnax_pong() -> Result:
    """`Pong-misc` of gymnax, whose step is one frame."""
    import gymnax

    env, params = gymnax.make("Pong-misc")

    def step(key: jax.Array, before: Any, action: jax.Array, params: Any) -> Any:
        return env.step(key, before[1], action, params)[:2]

    return measure_env(env.reset, step, params, num_actions=env.num_actions, num_envs=1024)


def envpool_pong() -> Result:
    """EnvPool's Pong at 84 x 84 x 4, frame skip 4."""
    import envpool

    return _host_env(envpool.make_gymnasium("Pong-v5", num_envs=_HOST_ENVS))


def ale(game: str) -> Result:
    """ALE's own vector env, with the same preprocessing."""
    from ale_py.vector_env import AtariVectorEnv

    return _host_env(AtariVectorEnv(game, num_envs=_HOST_ENVS))


def stable_baselines_pong() -> Result:
    """Stable-Baselines3's PPO on ALE, with the settings of `pong-ppo-reference`."""
    import ale_py  # noqa: F401 (registers the games)
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_atari_env
    from stable_baselines3.common.vec_env import VecFrameStack

    env = VecFrameStack(make_atari_env("ALE/Pong-v5", n_envs=8, env_kwargs={"frameskip": 1}), 4)
    model = PPO(
        "CnnPolicy",
        env,
        learning_rate=2.5e-4,
        n_steps=128,
        batch_size=256,
        n_epochs=4,
        clip_range=0.1,
        ent_coef=0.01,
    )
    return measure(lambda: model.learn(1024, reset_num_timesteps=False), 1024)


def emulated_platformer() -> Result | None:
    """gym-super-mario-bros at frame skip 4, with a process for each core and no resizing."""
    if sys.version_info < (3, 13):  # It is not installed there.
        return None
    cores = os.cpu_count() or 1
    with multiprocessing.get_context("spawn").Pool(cores) as pool:
        return measure(lambda: pool.map(_play_emulator, range(cores)), cores * _HOST_STEPS)


@functools.cache
def _emulator() -> Any:
    import gym_super_mario_bros
    from gym_super_mario_bros.actions import COMPLEX_MOVEMENT
    from nes_py.wrappers import JoypadSpace

    env = JoypadSpace(gym_super_mario_bros.make("SuperMarioBros-1-1-v0"), COMPLEX_MOVEMENT)
    env.reset()
    return env


def _play_emulator(seed: int) -> None:
    env = _emulator()
    for action in np.random.default_rng(seed).integers(12, size=_HOST_STEPS).repeat(4).tolist():
        if any(env.step(action)[2:4]):
            env.reset()


def _host_env(env: Any) -> Result:
    actions = np.random.default_rng(0).integers(5, size=(_HOST_STEPS, _HOST_ENVS))
    env.reset()

    def call() -> None:
        for row in actions:
            env.step(row)

    return measure(call, actions.size)
