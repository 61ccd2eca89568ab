"""A learner's compiled programs, over all seeds."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from arcade_jax.envs.env import Tree
from arcade_jax.learners.learner import Inputs, Learner
from arcade_jax.rl.metrics import Metrics, combine
from arcade_jax.run import devices


class Program:
    """`init(keys, inputs)` and `advance(states, inputs, count)`, with a leading seed axis."""

    def __init__(self, learner: Learner, chunk_steps: int) -> None:
        self.chunk = chunk = max(1, chunk_steps // learner.steps_per_update)
        update = jax.jit(learner.update)  # so that `eval_shape` and `cond` share one trace

        def advance(state: Tree, inputs: Inputs, count: Array) -> tuple[Tree, Metrics]:
            """Runs `count` updates, at most `chunk`. A short last chunk compiles nothing new."""
            shapes = jax.eval_shape(update, state, inputs)[1]
            nothing = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)

            def step(state: Tree, wanted: Array) -> tuple[Tree, Metrics]:
                return jax.lax.cond(
                    wanted, update, lambda state, _: (state, nothing), state, inputs
                )

            state, metrics = jax.lax.scan(step, state, jnp.arange(chunk) < count)
            return state, combine(metrics)

        self.init = jax.jit(_over_seeds(learner.init))
        self.advance = jax.jit(
            _over_seeds(advance), donate_argnums=0, compiler_options=devices.compiler_options()
        )


def _over_seeds(function: Callable) -> Callable:
    """Maps over the first argument: side by side on an accelerator, in turn on a CPU."""

    def mapped(seeds: Tree, *shared: Tree) -> Tree:
        if devices.has_accelerator() and len(jax.tree.leaves(seeds)[0]) > 1:
            return jax.vmap(lambda seed: function(seed, *shared))(seeds)
        return jax.lax.map(lambda seed: function(seed, *shared), seeds)

    return mapped
