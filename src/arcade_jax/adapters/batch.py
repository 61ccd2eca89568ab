"""A batch of games that Python steps, with NumPy arrays in and out."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.adapters import observing
from arcade_jax.adapters.lending import Buffers
from arcade_jax.envs.arrays import select
from arcade_jax.envs.env import TimeStep, Tree, blank, bytes_each
from arcade_jax.envs.game import EnvState, GameEnv
from arcade_jax.hardware import compiling, devices

_LIGHT_BYTES = 2**20  # of observations, below which waking threads costs more than it saves
_NEXT_KEY = np.array([1, 0], np.uint32)  # Any two words are a key, so counting saves a `split`.

_State = tuple[Array, EnvState]
"""The words of each game's next key, uint32 `[B, 2]`, and the games."""

Results = tuple[Tree, dict[str, np.ndarray]]
"""The observation, and `[B]` arrays: `reward`, `terminated` and what is in `TimeStep.outcome`.

A masked game also has `action_mask`, bool `[B, A]`.
"""


@dataclasses.dataclass(frozen=True)
class Layout:
    """All that a batch is compiled for."""

    env: GameEnv
    size: int
    form: observing.Form
    max_steps: int | None  # truncates, on top of the game's own limit


class Batch:
    """Games side by side, with next-step auto-reset.

    All results are writable, and no later call changes them.

    Args:
        layout: What to compile.
        changes: New values of the game's params: one for all games, or one for each.
        state: What `snapshot` gave, to play on from there.
    """

    def __init__(self, layout: Layout, changes: Mapping[str, Any], state: Tree = None) -> None:
        self._layout = layout
        self._program = _program(layout)
        self._buffers = [Buffers(shape) for shape in self._program.shapes]
        self._state = jax.tree.map(jnp.array, state)
        self.set_params(changes)

    def set_params(self, changes: Mapping[str, Any]) -> None:
        self._changes = dict(changes)
        self._params = jax.device_put(self._layout.env.default_params.replace(**changes))

    def reset(self, words: np.ndarray) -> Results:
        """Starts every game. `words`, uint32 `[B, 2]`, decide all that is random from here on."""
        self._state = self._program.start(words)
        return self.step(np.zeros(self._layout.size, np.int32))

    def restart(self, chosen: np.ndarray, words: np.ndarray | None = None) -> Results:
        """Starts the `chosen` games, bool `[B]`, and shows all. The numbers are of new games."""
        words = np.array(self._state[0]) if words is None else words
        return self._run(self._program.restart, chosen, words)

    def step(self, actions: np.ndarray) -> Results:
        """Plays `actions`, int32 `[B]`."""
        return self._run(self._program.step, actions)

    def render(self) -> np.ndarray:
        """Each game's picture, uint8 `[B, H, W, 3]`."""
        return np.array(self._program.render(self._state[1]))

    def snapshot(self) -> tuple[Layout, dict[str, Any], Tree]:
        """The arguments of an equal batch, with no JAX array among them."""
        return self._layout, self._changes, jax.tree.map(np.array, self._state)

    def _run(self, function: Callable, *inputs: np.ndarray) -> Results:
        spares = [buffers.spare() for buffers in self._buffers]
        self._state, obs, table = function(self._state, spares, self._params, *inputs)
        rows = zip(self._program.dtypes.items(), np.asarray(table).copy(), strict=False)
        numbers = {name: _from_row(row, dtype) for (name, dtype), row in rows}
        if self._layout.env.masked:
            actions = range(self._layout.env.num_actions)
            numbers["action_mask"] = np.stack([numbers.pop(f"allows {n}") for n in actions], axis=1)
        leaves = map(Buffers.lend, self._buffers, obs)
        return jax.tree.unflatten(self._program.structure, leaves), numbers


class _Program:
    """The compiled functions of a batch. `spares` are donated for observations to be written to."""

    def __init__(self, layout: Layout) -> None:
        self._layout, env = layout, layout.env
        self._reset = jax.jit(env.reset)  # so that it is traced once
        specs = observing.spec_of(env, layout.form)
        self.shapes, self.structure = jax.tree.flatten(
            jax.eval_shape(lambda: blank(specs, layout.size))
        )
        self.dtypes = {name: row.dtype for name, row in _numbers(_zeros(self._first()[1])).items()}
        drawn = specs if layout.form == "screen" else env.observation_spec
        heavy = layout.size * bytes_each(drawn) > _LIGHT_BYTES
        options: dict[str, Any] = {
            "donate_argnames": ("state", "spares"),
            "keep_unused": True,
            "compiler_options": devices.compiler_options(threads=heavy),
        }
        self.start = self._cached("start", jax.jit(self._start))
        self.step = self._cached("step", jax.jit(self._step, **options))
        self.restart = self._cached("restart", jax.jit(self._restart, **options))
        self.render = self._cached("render", jax.jit(jax.vmap(env.render)))

    def _cached(self, name: str, function: Callable) -> Callable:
        """Makes the first call with the compilation cache on, and then gives way to `function`."""

        @compiling.cached()
        def first_call(*arguments: Any) -> Any:
            setattr(self, name, function)
            return function(*arguments)

        return first_call

    def _first(self) -> tuple[EnvState, TimeStep]:
        """The shapes of what one game's reset returns."""
        key = jax.eval_shape(_keys, np.zeros(2, np.uint32))
        return jax.eval_shape(self._reset, key, self._layout.env.default_params)

    def _start(self, words: Array) -> _State:
        """Games that are over. A step restarts them, which saves compiling `reset` as well."""
        games = blank(self._first()[0], len(words))
        return words, games.replace(over=jnp.ones(len(words), bool))

    def _step(
        self, state: _State, spares: list[Array], params: Tree, actions: Array
    ) -> tuple[_State, list[Array], Array]:
        words, games = state
        step = jax.vmap(self._layout.env.step, (0, 0, 0, self._axes(params)))
        games, timestep = step(_keys(words), games, actions, params)
        if self._layout.max_steps is not None:
            timestep = timestep.replace(
                truncated=timestep.truncated | (games.steps >= self._layout.max_steps)
            )
            games = games.replace(over=timestep.last)
        obs = self._observe(games, timestep.obs)
        return (words + _NEXT_KEY[None], games), obs, self._table(timestep)

    def _restart(
        self, state: _State, spares: list[Array], params: Tree, chosen: Array, words: Array
    ) -> tuple[_State, list[Array], Array]:
        games, timestep = jax.vmap(self._reset, (0, self._axes(params)))(_keys(words), params)
        state = jax.vmap(select)(chosen, (words + _NEXT_KEY[None], games), state)
        return state, self._observe(state[1], None), self._table(timestep)

    def _axes(self, params: Tree) -> Tree:
        """0 for each param that has a value for each game, else None."""
        return jax.tree.map(
            lambda leaf, default: 0 if leaf.ndim > np.ndim(default) else None,
            params,
            self._layout.env.default_params,
        )

    def _observe(self, games: EnvState, obs: Tree) -> list[Array]:
        observe = functools.partial(observing.observe, self._layout.env, self._layout.form)
        return jax.tree.leaves(jax.vmap(observe)(games, obs))

    def _table(self, timestep: TimeStep) -> Array:
        """The numbers as rows, int32 `[N, B]`, because a call pays for each array."""
        numbers = _numbers(timestep)
        return jnp.stack([_to_row(numbers[name]) for name in self.dtypes])


@functools.lru_cache(maxsize=16)
def _program(layout: Layout) -> _Program:
    """Equal batches compile once."""
    return _Program(layout)


def _keys(words: Array) -> Array:
    return jax.random.wrap_key_data(words, impl="threefry2x32")


def _zeros(shapes: Tree) -> Tree:
    return jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)


def _numbers(timestep: TimeStep) -> dict[str, Array]:
    numbers = timestep.outcome | {"reward": timestep.reward, "terminated": timestep.terminated}
    if (allowed := timestep.action_mask) is not None:
        numbers |= {f"allows {n}": allowed[..., n] for n in range(allowed.shape[-1])}
    return numbers


def _to_row(values: Array) -> Array:
    if values.dtype.kind in "biu":
        return values.astype(np.int32)
    return values.astype(np.float32).view(np.int32)


def _from_row(row: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return row.astype(dtype, copy=False) if dtype.kind in "biu" else row.view(np.float32)
