"""Recordings of play, shared by the tests of rules and of observations."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import arcade_jax
from arcade_jax.games.snake.rules import DOWN, LEFT, RIGHT, UP


def hamiltonian_route(size):
    """The heading on each cell of an even board: along the rows, and back up the first column."""
    route = np.where(np.arange(size)[:, None] % 2, LEFT, np.full(size, RIGHT))
    route[::2, -1] = route[1:-1:2, 1] = DOWN
    route[1:, 0] = UP
    return route


@functools.cache
def _record(size, steps, games):
    env = arcade_jax.make("snake", obs="features", size=size)
    route, params = jnp.asarray(hamiltonian_route(size)), env.default_params

    def play(key, slips):
        def step(state, inputs):
            key, slip = inputs
            action = jnp.where(slip < 4, slip, route[state.game.y, state.game.x])
            state, timestep = env.step(key, state, action, params)
            return state, (action, state.game, timestep)

        keys = jax.random.split(key, steps + 1)
        return jax.lax.scan(step, env.reset(keys[0], params)[0], (keys[1:], slips))[1]

    # The first game keeps to the route, and each later one makes more random moves.
    odds = np.geomspace(2000, 4, games).astype(int)[:, None]
    slips = np.random.default_rng(0).integers(odds, size=(games, steps))
    slips[0] = 4
    keys = jax.random.split(jax.random.key(0), games)
    return jax.device_get(jax.jit(jax.vmap(play))(keys, slips))


@pytest.fixture(scope="session")
def record():
    """From a size to actions, and the states and timesteps after them: `[games, steps, ...]`."""
    return lambda size: _record(size, *{6: (1500, 12), 16: (20_000, 2)}[size])
