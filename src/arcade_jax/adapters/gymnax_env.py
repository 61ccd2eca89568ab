"""A game as a gymnax env."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcade_jax.adapters import gymnax_api, observing
from arcade_jax.adapters.gymnax_api import NO_LIMIT, STEP_VALUES, Environment, spaces
from arcade_jax.adapters.gymnax_params import GymnaxParams
from arcade_jax.adapters.keywords import make_with_changes
from arcade_jax.envs import frame_stack
from arcade_jax.envs.arrays import select
from arcade_jax.envs.env import Spec, Tree
from arcade_jax.envs.game import EnvState, GameEnv
from arcade_jax.errors import InputError, as_whole


@struct.dataclass
class GymnaxState(gymnax_api.EnvState):
    """A game in progress. `time` counts the episode's steps."""

    game: Tree
    history: Tree  # for frame stacking


def to_gymnax(
    game: str,
    /,
    *,
    raw: bool = False,
    step_values: int = STEP_VALUES,
    max_steps_in_episode: int | None = None,
    **keywords: Any,
) -> tuple["GymnaxEnv", GymnaxParams]:
    """Returns an env and its params, as `gymnax.make` does.

    Args:
        game: A built-in or registered game.
        raw: Keep the game's own observation. Otherwise it is one float32 array: integers are
            divided by their greatest value, and several arrays are joined into a vector.
        step_values: 5 for a `step` that returns `done`, or 6 for `terminated` and `truncated`.
            By default, what the installed gymnax and its wrappers use.
        max_steps_in_episode: A time limit; by default, the length of the longest possible episode.
        **keywords: Options of `make`, and the game's params.
    """
    if step_values not in (5, 6):
        raise InputError(f"step_values must be 5 or 6, not {step_values!r}")
    env, changes = make_with_changes(game, keywords)
    params = GymnaxParams.of(env.game, env.default_params.replace(**changes))
    if max_steps_in_episode is not None:
        limit = as_whole("max_steps_in_episode", max_steps_in_episode, 1, NO_LIMIT)
        params = params.replace(max_steps_in_episode=limit)
    return GymnaxEnv(env, params, raw=raw, step_values=step_values), params


class GymnaxEnv(Environment):
    """An env whose last step of an episode returns the first observation of the next."""

    def __init__(self, env: GameEnv, params: GymnaxParams, *, raw: bool, step_values: int) -> None:
        self.env = env
        self._params = params
        self._step_values = step_values
        several = len(jax.tree.leaves(env.observation_spec)) > 1
        self._form: observing.Form = "raw" if raw else "flat" if several else "scaled"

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
        specs = observing.spec_of(self.env, self._form)
        if self._form != "raw":
            return _box(dataclasses.replace(jax.tree.leaves(specs)[0], dtype=np.float32))
        boxes = jax.tree.map(_box, specs)
        return spaces.Dict(boxes) if isinstance(boxes, dict) else boxes

    def state_space(self, params: GymnaxParams | None = None) -> spaces.Dict:
        """Each leaf's shape and dtype, with the dtype's range as its bounds."""
        return _space_of(_theirs(observing.state_shapes(self.env)))

    def reset_env(self, key: Array, params: GymnaxParams) -> tuple[Tree, GymnaxState]:
        state, timestep = self.env.reset(key, params.game)
        return self._observe(state, timestep.obs), _theirs(state)

    def step_env(
        self, key: Array, state: GymnaxState, action: Array, params: GymnaxParams
    ) -> tuple[Tree, GymnaxState, Array, Array, dict[str, Array]]:
        """One step with no auto-reset. Returns `obs, state, reward`, `is_terminal` and `info`."""
        after, timestep = self.env.step(key, _ours(state), action, params.game)
        state = _theirs(after)
        info = timestep.outcome | {
            "discount": self.discount(state, params),
            "terminated": timestep.terminated,
            "truncated": self.is_truncated(state, params),
        }
        if timestep.action_mask is not None:
            info["action_mask"] = timestep.action_mask
        obs = self._observe(after, timestep.obs)
        return obs, state, timestep.reward, self.is_terminal(state, params), info

    @functools.partial(jax.jit, static_argnames="self")
    def step(
        self, key: Array, state: GymnaxState, action: Array, params: GymnaxParams | None = None
    ) -> tuple[Any, ...]:
        """Returns `obs, state, reward`, then `done` or `terminated, truncated`, then `info`."""
        params = self.default_params if params is None else params
        # Choosing before observing builds one observation, unless `final_observation` is read.
        final, after, reward, _, info = self.step_env(key, state, action, params)
        done = info["terminated"] | info["truncated"]
        game = select(done, self.env.game.reset(_another(key), params.game), after.game)
        history, obs = frame_stack.push(
            state.history, self.env.game.observe(game), done, self.env.frame_stack
        )
        state = GymnaxState(jnp.where(done, 0, after.time), game, history)
        obs = self._observe(_ours(state), obs)
        if (allowed := self.action_mask(state)) is not None:
            info["action_mask"] = allowed
        if self._step_values == 5:
            return obs, state, reward, done, info
        info["final_observation"] = final
        return obs, state, reward, info["terminated"], info["truncated"], info

    def get_obs(self, state: GymnaxState, params: Any = None, key: Any = None) -> Tree:
        return self._observe(_ours(state), None)

    def action_mask(self, state: GymnaxState) -> Array | None:
        """The actions that are allowed next, bool `[A]`; None in a game that has no mask."""
        return self.env.action_mask(state.game)

    def is_terminated(self, state: GymnaxState, params: GymnaxParams) -> Array:
        return jnp.asarray(self.env.game.status(state.game).terminated, bool)

    def is_truncated(self, state: GymnaxState, params: GymnaxParams) -> Array:
        late = state.time >= self.env.game.time_limit(state.game, params.game)
        late |= state.time >= params.max_steps_in_episode
        return late & ~self.is_terminated(state, params)

    def is_terminal(self, state: GymnaxState, params: GymnaxParams) -> Array:
        """With five values a time limit counts too, as in gymnax 0.0.9."""
        terminated = self.is_terminated(state, params)
        if self._step_values == 5:
            return terminated | self.is_truncated(state, params)
        return terminated

    def discount(self, state: GymnaxState, params: GymnaxParams) -> Array:
        return (~self.is_terminal(state, params)).astype(jnp.float32)

    def render(self, state: GymnaxState, params: GymnaxParams | None = None) -> tuple[Any, Any]:
        """The picture as Matplotlib's figure and axes, as gymnax's own envs give it."""
        from matplotlib import pyplot

        picture = self.env.render(_ours(state))
        figure, axes = pyplot.subplots()
        axes.imshow(picture)
        axes.set_axis_off()
        return figure, axes

    def _observe(self, state: EnvState, obs: Tree) -> Tree:
        obs = observing.observe(self.env, self._form, state, obs)
        return obs if self._form == "raw" else jax.tree.leaves(obs)[0].astype(jnp.float32)


def _ours(state: GymnaxState) -> EnvState:
    """As a constant, `over` removes the env's own reset from the program."""
    return EnvState(state.game, state.time, np.False_, state.history)  # type: ignore[arg-type]


def _theirs(state: EnvState) -> GymnaxState:
    return GymnaxState(state.steps, state.game, state.history)


def _box(spec: Spec) -> spaces.Box:
    return spaces.Box(spec.low, spec.high, spec.shape, spec.dtype)


def _space_of(shapes: Tree) -> spaces.Space:
    """The space of a tree of shapes. What holds no array is left out."""
    if isinstance(shapes, jax.ShapeDtypeStruct):
        kind = shapes.dtype.type
        if kind is np.bool_:
            return spaces.Box(False, True, shapes.shape, kind)
        limits: Any = jnp.iinfo(kind) if shapes.dtype.kind in "iu" else jnp.finfo(kind)
        return spaces.Box(kind(limits.min), kind(limits.max), shapes.shape, kind)
    if isinstance(shapes, tuple | list):
        return spaces.Tuple([_space_of(part) for part in shapes])
    parts = jax.tree.leaves_with_path(shapes, is_leaf=lambda part: part is not shapes)
    name = functools.partial(jax.tree_util.keystr, simple=True)
    return spaces.Dict({name(path): _space_of(part) for path, part in parts if part is not None})


def _another(key: Array) -> Array:
    """A second key, without the Threefry of `split`, which costs as much as a game's step."""
    return jax.random.wrap_key_data(~jax.random.key_data(key), impl=jax.random.key_impl(key))
