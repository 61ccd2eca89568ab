"""The games through Gymnasium and gymnax, to hold against `ours.env`."""

from typing import Any

import numpy as np

from arcade_jax.bench.timing import Result, measure, measure_env
from arcade_jax.errors import require_extra

_STEPS = 100


def gymnasium_env(game: str, obs: str, **options: Any) -> Result:
    """Random play in one Gymnasium env, resets included."""
    with require_extra("gymnasium"):
        from arcade_jax.adapters.gymnasium_env import ArcadeEnv

    env = ArcadeEnv(game, obs=obs, **options)
    actions = np.random.default_rng(0).integers(len(env.action_names), size=_STEPS)
    over = True

    def call() -> None:
        nonlocal over
        for action in actions:
            if over:
                env.reset(seed=int(action))
            over = any(env.step(action)[2:4])

    return {"num_envs": 1} | measure(call, _STEPS)


def vector_env(game: str, obs: str, num_envs: int = 1024, **options: Any) -> Result:
    """Random play in a `VectorEnv`. As in training, a step's results are held through the next."""
    with require_extra("gymnasium"):
        from arcade_jax.adapters.gymnasium_vector import ArcadeVectorEnv

    env = ArcadeVectorEnv(game, num_envs, obs=obs, scale=False, **options)  # as in the scan
    actions = np.random.default_rng(0).integers(len(env.action_names), size=(_STEPS // 5, num_envs))
    held: Any = None

    def call() -> None:
        nonlocal held
        held = held or env.reset(seed=0)
        for row in actions:
            held = env.step(row)

    return {"num_envs": num_envs} | measure(call, actions.size)


def gymnax_env(game: str, obs: str, num_envs: int = 1024, **options: Any) -> Result:
    """Random play through the gymnax adapter, in a scan."""
    from arcade_jax.adapters.gymnax_env import to_gymnax

    env, params = to_gymnax(game, obs=obs, step_values=5, **options)

    def reset(key: Any, params: Any) -> Any:
        return *env.reset(key, params), np.float32(0), np.False_

    return {"num_envs": num_envs} | measure_env(
        reset,
        lambda key, before, action, params: env.step(key, before[1], action, params)[:4],
        params,
        num_actions=env.num_actions,
        num_envs=num_envs,
    )
