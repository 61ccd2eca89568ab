"""A batch of games that Python steps, with NumPy arrays in and out."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.adapters.lending import Buffers
from arcade_jax.adapters.scaling import scaled, scaled_spec
from arcade_jax.envs.env import TimeStep, Tree, blank, size_in_bytes
from arcade_jax.envs.game import EnvState, GameEnv
from arcade_jax.envs.plain import plain
from arcade_jax.run import devices

_LIGHT_BYTES = 2**20  # of observations, below which waking threads costs more than it saves

_State = tuple[Array, EnvState]
"""The words of each game's next key, uint32 `[B, 2]`, and the games."""


class Batch:
    """Games side by side, with next-step auto-reset.

    `reset` and `step` return the observation, and a dict of `[B]` arrays: `reward`, `terminated`
    and what is in `TimeStep.outcome`. All are writable, and no later call changes them.
    """

    def __init__(self, env: GameEnv, params: Tree, size: int, *, scale: bool) -> None:
        # Handing each step to another thread takes as long as the step. JAX reads this when it
        # starts, so a process that is already using JAX keeps its own setting.
        jax.config.update("jax_cpu_enable_async_dispatch", False)
        self.size = size
        self.specs = plain(scaled_spec(env.observation_spec) if scale else env.observation_spec)
        self._params = jax.device_put(params)
        self._program = _program(env, size, scale)
        shapes, self._structure = jax.tree.flatten(jax.eval_shape(lambda: blank(self.specs, size)))
        self._buffers = [Buffers(shape) for shape in shapes]
        self._state: Any = None

    @property
    def started(self) -> bool:
        return self._state is not None

    def reset(self, rng: np.random.Generator) -> tuple[Tree, dict[str, np.ndarray]]:
        """Starts every game."""
        self._state = self._program.start(rng.integers(2**32, size=(self.size, 2), dtype=np.uint32))
        return self.step(np.zeros(self.size, np.int32))

    def step(self, actions: np.ndarray) -> tuple[Tree, dict[str, np.ndarray]]:
        """Plays `actions`, int32 `[B]`."""
        spares = [buffers.spare() for buffers in self._buffers]
        self._state, obs, table = self._program.step(self._state, spares, actions, self._params)
        rows = zip(self._program.dtypes.items(), np.asarray(table).copy(), strict=False)
        numbers = {name: _from_row(row, dtype) for (name, dtype), row in rows}
        return jax.tree.unflatten(self._structure, map(Buffers.lend, self._buffers, obs)), numbers

    def render(self) -> np.ndarray:
        """Each game's picture, uint8 `[B, H, W, 3]`."""
        return np.array(self._program.render(self._state[1]))


class _Program:
    """The compiled functions of a batch."""

    def __init__(self, env: GameEnv, size: int, scale: bool) -> None:
        self._env, self._size, self._scale = env, size, scale
        self._games, timestep = jax.eval_shape(
            lambda words: jax.vmap(env.reset, (0, None))(_keys(words), env.default_params),
            jax.ShapeDtypeStruct((size, 2), np.uint32),
        )
        self.dtypes = {name: row.dtype for name, row in _numbers(timestep).items()}
        self.start = jax.jit(self._start)
        self.render = jax.jit(jax.vmap(env.render))
        heavy = size_in_bytes(timestep.obs) > _LIGHT_BYTES
        self.step = jax.jit(
            self._step,
            donate_argnames=("state", "spares"),
            keep_unused=True,
            compiler_options=devices.compiler_options(threads=heavy),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _program, (self._env, self._size, self._scale)

    def _start(self, words: Array) -> _State:
        """Games that are over. A step restarts them, which saves compiling `reset` as well."""
        games = jax.tree.map(jnp.zeros_like, self._games)
        return words, games.replace(over=jnp.ones(self._size, bool))

    def _step(
        self, state: _State, spares: list[Array], actions: Array, params: Tree
    ) -> tuple[_State, list[Array], Array]:
        """Returns the numbers as the rows of one table, because a call pays for each array."""
        del spares  # They are donated for the observation to be written into.
        words, games = state
        step = jax.vmap(self._env.step, (0, 0, 0, None))
        games, timestep = step(_keys(words), games, actions, params)
        obs = scaled(self._env.observation_spec, timestep.obs) if self._scale else timestep.obs
        numbers = _numbers(timestep)
        table = jnp.stack([_to_row(numbers[name]) for name in self.dtypes])
        # Any two words are a key, so counting gives new ones without the Threefry of `split`.
        return (words + np.array([1, 0], np.uint32), games), jax.tree.leaves(plain(obs)), table


@functools.lru_cache(maxsize=16)
def _program(env: GameEnv, size: int, scale: bool) -> _Program:
    """Equal batches compile once."""
    return _Program(env, size, scale)


def _keys(words: Array) -> Array:
    return jax.random.wrap_key_data(words, impl="threefry2x32")


def _numbers(timestep: TimeStep) -> dict[str, Array]:
    return timestep.outcome | {"reward": timestep.reward, "terminated": timestep.terminated}


def _to_row(values: Array) -> Array:
    if values.dtype.kind in "biu":
        return values.astype(np.int32)
    return values.astype(np.float32).view(np.int32)


def _from_row(row: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return row.astype(dtype, copy=False) if dtype.kind in "biu" else row.view(np.float32)
