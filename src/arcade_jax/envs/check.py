"""Checks that an env keeps the contract."""

import chex
import jax
import numpy as np
from jax import Array

from arcade_jax.envs.env import Env, TimeStep, Tree


def check_env(env: Env, params: Tree = None, *, num_envs: int = 8, steps: int = 300) -> None:
    """Plays random actions under `jit`, `vmap` and `scan`, and checks all that comes out.

    Raises:
        AssertionError: Naming the first part of the contract that the env breaks.
    """
    hash(env)
    params = env.default_params if params is None else params
    key = jax.random.key(0)
    after_reset = jax.eval_shape(env.reset, key, params)
    after_step = jax.eval_shape(env.step, key, after_reset[0], np.int32(0), params)
    chex.assert_trees_all_equal_shapes_and_dtypes(
        after_reset, after_step, custom_message="reset and step must return the same types"
    )
    weak = [
        jax.tree_util.keystr(path)
        for path, leaf in jax.tree.leaves_with_path((after_reset[0], after_step[0]))
        if leaf.weak_type
    ]
    _require(not weak, f"the state needs explicit dtypes, or it is traced twice: {weak}")

    def step(state: Tree, key: Array) -> tuple[Tree, TimeStep]:
        action_key, step_key = jax.random.split(key)
        action = jax.random.randint(action_key, (), 0, env.num_actions, np.int32)
        return env.step(step_key, state, action, params)

    def play(keys: Array) -> TimeStep:
        states, _ = jax.vmap(lambda key: env.reset(key, params))(keys[0])
        return jax.lax.scan(jax.vmap(step), states, keys[1:])[1]

    played = jax.device_get(jax.jit(play)(jax.random.split(key, (1 + steps, num_envs))))
    _check_observations(played.obs, env.observation_spec)
    _require(np.isfinite(played.reward).all(), "rewards must be finite")
    _require(np.array_equal(played.first[1:], played.last[:-1]), "a reset must follow each ending")
    _require(not played.reward[played.first].any(), "an episode's first step must pay nothing")
    _require(not played.discount[played.terminated].any(), "discount must be 0 at termination")
    _require(((played.progress >= 0) & (played.progress <= 1)).all(), "progress must be in [0, 1]")


def _check_observations(obs: Tree, specs: Tree) -> None:
    chex.assert_trees_all_equal_structs(obs, specs, custom_message="obs must match its spec")
    for (path, leaf), spec in zip(
        jax.tree.leaves_with_path(obs), jax.tree.leaves(specs), strict=True
    ):
        name = f"obs{jax.tree_util.keystr(path)}"
        _require(leaf.shape[2:] == spec.shape, f"{name} is {leaf.shape[2:]}, not {spec.shape}")
        _require(leaf.dtype == spec.dtype, f"{name} is {leaf.dtype}, not {np.dtype(spec.dtype)}")
        _require(
            spec.low <= leaf.min() and leaf.max() <= spec.high,
            f"{name} spans [{leaf.min()}, {leaf.max()}], outside [{spec.low}, {spec.high}]",
        )


def _require(holds: object, message: str) -> None:
    if not holds:
        raise AssertionError(message)
