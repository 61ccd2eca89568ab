"""A game as a gymnax env."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcade_jax.adapters.gymnax_api import NO_LIMIT, STEP_VALUES, Environment, EnvParams, spaces
from arcade_jax.adapters.keywords import make_with_params
from arcade_jax.adapters.scaling import scaled, scaled_spec
from arcade_jax.envs import frame_stack
from arcade_jax.envs.arrays import select
from arcade_jax.envs.env import Spec, Tree
from arcade_jax.envs.game import EnvState, GameEnv
from arcade_jax.envs.plain import plain
from arcade_jax.errors import InputError


@struct.dataclass
class GymnaxParams(EnvParams):
    """The game's params, and a time limit on top of the game's own."""

    max_steps_in_episode: int = NO_LIMIT
    game: Tree = None


def to_gymnax(
    game: str, /, *, raw: bool = False, step_values: int = STEP_VALUES, **keywords: Any
) -> tuple["GymnaxEnv", GymnaxParams]:
    """Returns an env and its params, as `gymnax.make` does.

    Args:
        game: A built-in or registered game.
        raw: Keep the game's own observation. Otherwise it is one float32 array: integers are
            divided by their greatest value, and several arrays are joined into a vector.
        step_values: 5 for a `step` that returns `done`, or 6 for `terminated` and `truncated`.
            By default, what the installed gymnax and its wrappers use.
        **keywords: Options of `make`, and the game's params.
    """
    if step_values not in (5, 6):
        raise InputError(f"step_values must be 5 or 6, not {step_values!r}")
    env, params = make_with_params(game, keywords)
    adapter = GymnaxEnv(env, params, raw=raw, step_values=step_values)
    return adapter, adapter.default_params


class GymnaxEnv(Environment):
    """An env whose last step of an episode returns the first observation of the next."""

    def __init__(self, env: GameEnv, params: Tree, *, raw: bool, step_values: int) -> None:
        self.env = env
        self._params = GymnaxParams(game=params)
        self._raw = raw
        self._step_values = step_values

    @property
    def name(self) -> str:
        return type(self.env.game).__name__

    @property
    def default_params(self) -> GymnaxParams:
        return self._params

    @property
    def num_actions(self) -> int:
        return self.env.num_actions

    def action_space(self, params: GymnaxParams | None = None) -> spaces.Discrete:
        return spaces.Discrete(self.num_actions)

    def observation_space(self, params: GymnaxParams | None = None) -> spaces.Space:
        if self._raw:
            boxes = jax.tree.map(_box, plain(self.env.observation_spec))
            return spaces.Dict(boxes) if isinstance(boxes, dict) else boxes
        specs = jax.tree.leaves(scaled_spec(self.env.observation_spec))
        shape = specs[0].shape if len(specs) == 1 else (sum(math.prod(s.shape) for s in specs),)
        low, high = min(spec.low for spec in specs), max(spec.high for spec in specs)
        return _box(Spec(shape, np.float32, low, high))

    def reset_env(self, key: Array, params: GymnaxParams) -> tuple[Tree, EnvState]:
        state, timestep = self.env.reset(key, params.game)
        return self._present(timestep.obs), state

    @functools.partial(jax.jit, static_argnames="self")
    def step(
        self, key: Array, state: EnvState, action: Array, params: GymnaxParams | None = None
    ) -> tuple[Any, ...]:
        """Returns `obs, state, reward`, then `done` or `terminated, truncated`, then `info`."""
        params = self.default_params if params is None else params
        # As a constant, `over` removes the env's own reset from the program. So does leaving
        # `final_observation` unread remove the second observation.
        after, timestep = self.env.step(key, state.replace(over=False), action, params.game)
        terminated = timestep.terminated
        done = timestep.last | (after.steps >= params.max_steps_in_episode)
        truncated = done & ~terminated

        game = select(done, self.env.game.reset(_another(key), params.game), after.game)
        history, obs = frame_stack.push(
            state.history, self.env.game.observe(game), done, self.env.frame_stack
        )
        state = state.replace(game=game, steps=jnp.where(done, 0, after.steps), history=history)
        info = timestep.outcome | {
            "discount": timestep.discount,
            "terminated": terminated,
            "truncated": truncated,
        }
        if self._step_values == 5:
            return self._present(obs), state, timestep.reward, done, info
        info["final_observation"] = self._present(timestep.obs)
        return self._present(obs), state, timestep.reward, terminated, truncated, info

    def _present(self, obs: Tree) -> Tree:
        if self._raw:
            return plain(obs)
        leaves = jax.tree.leaves(scaled(self.env.observation_spec, obs))
        if len(leaves) == 1:
            return leaves[0].astype(jnp.float32)
        return jnp.concatenate([leaf.ravel() for leaf in leaves], dtype=jnp.float32)


def _box(spec: Spec) -> spaces.Box:
    return spaces.Box(spec.low, spec.high, spec.shape, spec.dtype)


def _another(key: Array) -> Array:
    """A second key, without the Threefry of `split`, which costs as much as a game's step."""
    return jax.random.wrap_key_data(~jax.random.key_data(key), impl=jax.random.key_impl(key))
