"""How speed is measured. The peers' environment imports this too, so it needs only JAX."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
from jax import Array

_SECONDS = 3.0
_LEAST_CALLS = 3


def measure(call: Callable[[], object], steps: int) -> dict[str, float]:
    """Times a first call, which compiles, apart from the median of later ones.

    Args:
        call: Does the work. What it returns is waited for.
        steps: How many steps one call makes.
    """
    times: list[float] = []
    while len(times) <= _LEAST_CALLS or sum(times[1:]) < _SECONDS:
        began = time.perf_counter()
        jax.block_until_ready(call())
        times.append(time.perf_counter() - began)
    steady = statistics.median(times[1:])
    return {"steps_per_second": steps / steady, "compile_seconds": max(times[0] - steady, 0.0)}


def measure_env(
    reset: Callable[[Array, Any], Any],
    step: Callable[[Array, Any, Array, Any], Any],
    params: Any,
    *,
    num_actions: int,
    num_envs: int,
    steps: int = 100,
) -> dict[str, float]:
    """Times random play in a scan. Keys and actions are drawn outside it.

    Args:
        reset: From a key and params to one env's state and all that it emits.
        step: From a key, such a value, an action and params to the next such value.
        params: Passed as an argument, as a learner would.
        num_actions: How many there are.
        num_envs: How many envs play side by side.
        steps: The length of the scan.
    """

    def play(envs: Any, keys: Array, actions: Array, params: Any) -> Any:
        def advance(envs: Any, inputs: tuple[Array, Array]) -> tuple[Any, None]:
            envs = jax.vmap(step, (0, 0, 0, None))(inputs[0], envs, inputs[1], params)
            # Without the barrier XLA would build only the last step's observation.
            return jax.lax.optimization_barrier(envs), None

        return jax.lax.scan(advance, envs, (keys, actions))[0]

    reset_key, step_key, action_key = jax.random.split(jax.random.key(0), 3)
    envs = jax.jit(jax.vmap(reset, (0, None)))(jax.random.split(reset_key, num_envs), params)
    keys = jax.random.split(step_key, (steps, num_envs))
    actions = jax.random.randint(action_key, (steps, num_envs), 0, num_actions)
    compiled = jax.jit(play, donate_argnums=0)

    def call() -> Any:
        nonlocal envs
        envs = compiled(envs, keys, actions, params)
        return envs

    return measure(call, steps * num_envs)
