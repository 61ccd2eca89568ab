"""How speed is measured. The peers' environment imports this too, so it needs only JAX."""

import math
import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
from jax import Array

Result = dict[str, Any]
"""`per_second`, in `unit`s or else in steps; or `seconds`; and whatever else describes a case."""

_SECONDS = 1.0
_LEAST_CALLS = 3
_STEPS_A_CALL = 102_400


def measure(call: Callable[[], object], steps: int) -> Result:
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
    return {"per_second": steps / steady, "compile_seconds": max(times[0] - steady, 0.0)}


def measure_env(
    reset: Callable[[Array, Any], Any],
    step: Callable[[Array, Any, Array, Any], Any],
    params: Any,
    *,
    num_actions: int,
    num_envs: int,
) -> Result:
    """Times random play in a scan. Keys and actions are drawn outside it.

    Args:
        reset: From a key and params to one env's state and all that it emits.
        step: From a key, such a value, an action and params to the next such value.
        params: Passed as an argument, as a learner would.
        num_actions: How many there are.
        num_envs: How many envs play side by side.
    """
    steps = min(max(_STEPS_A_CALL // num_envs, 4), 1000)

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


def count_flop(function: Callable, *arguments: Any) -> float:
    """The multiplications and additions in a function's matrix products and convolutions."""

    def count(jaxpr: Any) -> float:
        total = 0.0
        for equation in jaxpr.eqns:
            name, params, size = equation.primitive.name, equation.params, 0
            if name == "dot_general":
                left = equation.invars[0].aval.shape
                size = math.prod(left[axis] for axis in params["dimension_numbers"][0][0])
            elif name == "conv_general_dilated":
                kernel = equation.invars[1].aval
                size = kernel.size // kernel.shape[params["dimension_numbers"].rhs_spec[0]]
            inner = [count(each) for each in jax.tree.leaves(params) if hasattr(each, "eqns")]
            # Of a `cond`, the cheapest branch that computes anything counts.
            total += min(filter(None, inner), default=0) * params.get("length", 1)
            total += 2 * size * equation.outvars[0].aval.size if size else 0
        return total

    return count(jax.make_jaxpr(function)(*arguments).jaxpr)
