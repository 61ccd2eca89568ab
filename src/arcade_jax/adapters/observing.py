"""The forms in which an adapter gives a game's observation."""

from typing import Literal

import jax
import numpy as np

from arcade_jax.adapters.scaling import flat, flat_spec, scaled, scaled_spec
from arcade_jax.envs import frame_stack
from arcade_jax.envs.env import Spec, Tree
from arcade_jax.envs.game import EnvState, GameEnv
from arcade_jax.envs.plain import plain

Form = Literal["raw", "scaled", "flat", "screen"]
"""The game's own arrays; with integers as fractions; those as one vector; or the picture."""


def spec_of(env: GameEnv, form: Form) -> Tree:
    """A `Spec`, or a flat dict of them, for what `observe` returns."""
    if form == "screen":
        picture = jax.eval_shape(env.render, state_shapes(env))
        return Spec(picture.shape, np.uint8, 0, 255)
    if form == "flat":
        return flat_spec(env.observation_spec)
    return plain(scaled_spec(env.observation_spec) if form == "scaled" else env.observation_spec)


def observe(env: GameEnv, form: Form, state: EnvState, obs: Tree = None) -> Tree:
    """One game's observation. Pass the env's own, `obs`, if it is at hand."""
    if form == "screen":
        return env.render(state)
    if obs is None:
        obs = env.game.observe(state.game)
        if env.frame_stack > 1:
            obs = frame_stack.stacked(state.history, obs, env.frame_stack)
    if form == "flat":
        return flat(env.observation_spec, obs)
    return plain(scaled(env.observation_spec, obs) if form == "scaled" else obs)


def state_shapes(env: GameEnv) -> EnvState:
    """The shape and dtype of each leaf of a state. It does not start JAX."""
    return jax.eval_shape(lambda params: env.reset(jax.random.key(0), params), env.default_params)[
        0
    ]
