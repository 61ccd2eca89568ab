"""A gymnax env as a `Game`."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcade_jax.adapters import gymnax_api
from arcade_jax.envs.env import Spec, Tree
from arcade_jax.envs.game import Game, Status
from arcade_jax.envs.params import Params, setting
from arcade_jax.errors import InputError, require_known


@contextlib.contextmanager
def _lenient() -> Iterator[None]:
    """JAX's default promotion, on which gymnax's envs rely."""
    with jax.numpy_dtype_promotion("standard"), jax.numpy_rank_promotion("allow"):
        yield


class State(struct.PyTreeNode):
    """An episode in progress."""

    inner: Tree  # gymnax's state
    obs: Tree  # float32
    score: Array  # float32 []; the sum of the rewards
    terminated: Array  # bool []


@dataclasses.dataclass(frozen=True)
class GymnaxGame(Game):
    """An env of gymnax that has discrete actions. Its score is the episode's return.

    Each number in the env's params is a param of the game, and `max_steps_in_episode` truncates.

    Attributes:
        name: What `gymnax.make` takes.
    """

    name: str = "CartPole-v1"

    def __post_init__(self) -> None:
        _load(self)  # A bad name is an error of `make`.

    def build(self) -> tuple[Any, Any]:
        """Returns the env and its params. Override this for an env that gymnax does not list."""
        require_known("gymnax env", self.name, gymnax_api.registered_envs)
        return gymnax_api.make(self.name)

    @property
    def default_params(self) -> Params:  # type: ignore[override]
        return _load(self).settings

    @property
    def action_names(self) -> tuple[str, ...]:
        return tuple(map(str, range(_load(self).num_actions)))

    @property
    def observation_spec(self) -> Tree:
        return _load(self).specs

    @_lenient()
    def reset(self, key: Array, params: Params) -> State:
        obs, inner = _load(self).env.reset_env(key, self._theirs(params))
        inner = jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), inner)
        return State(inner, _floats(obs), jnp.float32(0), jnp.bool_(False))

    @_lenient()
    def step(self, key: Array, state: State, action: Array, params: Params) -> tuple[State, Array]:
        env, theirs = _load(self).env, self._theirs(params)
        obs, inner, reward, ended, _ = env.step_env(key, state.inner, action, theirs)
        if gymnax_api.STEP_VALUES == 5:
            # There the time limit ends an episode too. At the limit, ask what holds without it.
            unlimited = theirs.replace(max_steps_in_episode=gymnax_api.NO_LIMIT)
            ended &= (inner.time < theirs.max_steps_in_episode) | env.is_terminal(inner, unlimited)
        inner = jax.tree.map(lambda new, old: jnp.asarray(new, old.dtype), inner, state.inner)
        reward = jnp.asarray(reward, jnp.float32).reshape(())
        ended = jnp.asarray(ended, bool).reshape(())
        return State(inner, _floats(obs), state.score + reward, ended), reward

    def status(self, state: State) -> Status:
        return Status(terminated=state.terminated, score=state.score)

    def time_limit(self, state: State, params: Params) -> Array:
        return self._theirs(params).max_steps_in_episode

    def observe(self, state: State) -> Tree:
        return state.obs

    def _theirs(self, params: Params) -> Any:
        defaults = _load(self).params
        changes = {
            name: jnp.asarray(value, jnp.result_type(getattr(defaults, name)))
            for name, value in params.settings().items()
        }
        return defaults.replace(**changes)


@dataclasses.dataclass(frozen=True)
class _Loaded:
    env: Any
    params: Any
    settings: Params
    num_actions: int
    specs: Tree


@functools.cache
@_lenient()
def _load(game: GymnaxGame) -> _Loaded:
    """Equal games share the result, so that their params are of one type and nothing retraces."""
    env, params = game.build()
    actions = env.action_space(params)
    if not isinstance(actions, gymnax_api.spaces.Discrete):
        raise InputError(f"{game.name} has continuous actions; the learners need discrete ones")
    # The spaces that gymnax declares do not always fit its observations, so none is relied on.
    obs, _ = jax.eval_shape(lambda: env.reset_env(jax.random.key(0), params))
    specs = jax.tree.map(lambda leaf: Spec(leaf.shape, np.float32, -math.inf, math.inf), obs)
    return _Loaded(env, params, _settings(params), int(actions.n), specs)


def _settings(params: Any) -> Params:
    """A `Params` with a setting for each number that gymnax traces."""
    values = {
        field.name: getattr(params, field.name)
        for field in dataclasses.fields(params)
        if field.metadata.get("pytree_node", True)
    }
    fields = {
        name: setting(value, low=1) if name == "max_steps_in_episode" else setting(value)
        for name, value in values.items()
        if isinstance(value, int | float)
    }
    return type("Settings", (Params,), fields | {"__annotations__": dict.fromkeys(fields, Array)})()


def _floats(obs: Tree) -> Tree:
    return jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.float32), obs)
