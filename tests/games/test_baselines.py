"""Each scripted baseline has a score to reach."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import arcade_jax
from arcade_jax.games.pacman import baseline as pacman
from arcade_jax.games.platformer import baseline as platformer
from arcade_jax.games.pong import baseline as pong
from arcade_jax.games.snake import baseline as snake


def final_timesteps(env, act, episodes, **settings):
    def episode(key, params):
        def step(loop):
            key, state, timestep = loop
            key, act_key, step_key = jax.random.split(key, 3)
            action = act(act_key, timestep.obs)
            assert (action.shape, action.dtype) == ((), jnp.int32)
            return key, *env.step(step_key, state, action, params)

        start = key, *env.reset(key, params)
        return jax.lax.while_loop(lambda loop: ~loop[2].last, step, start)[2]

    keys = jax.random.split(jax.random.key(0), episodes)
    params = env.default_params.replace(**settings)
    return jax.device_get(jax.jit(jax.vmap(episode, (0, None)))(keys, params))


def test_pacman_clears_most_mazes():
    env = arcade_jax.make("pacman", **pacman.OPTIONS)
    assert final_timesteps(env, pacman.act, 64, difficulty=2).success.mean() >= 0.75


def test_pacman_takes_the_best_move_that_the_mask_allows():
    moves = np.zeros((4, 20), np.float32)
    moves[:3, 0] = 1  # Right is a wall.
    moves[:3, 4] = 0.9, 0.5, 0.7  # The nearest dot is up,
    moves[0, 13] = 1  # and so is Pinky.
    masks = None, [1, 1, 1, 1], [1, 1, 0, 1], [1, 0, 0, 1], [0, 0, 0, 1]
    masks = [mask and np.array(mask, bool) for mask in masks]
    assert [pacman.act(None, {"moves": moves}, mask) for mask in masks] == [2, 2, 1, 0, 3]


def test_pong_wins_by_a_wide_margin():
    env = arcade_jax.make("pong", **pong.OPTIONS)
    assert final_timesteps(env, pong.act, 16, noop_max=30).score.mean() >= 19


@pytest.mark.parametrize("size", [5, 10])
def test_snake_fills_odd_and_even_boards(size):
    env = arcade_jax.make("snake", size=size, **snake.OPTIONS)
    assert final_timesteps(env, snake.act, 64).success.all()


def test_the_platformer_reaches_some_flags():
    env = arcade_jax.make("platformer", **platformer.OPTIONS)
    assert final_timesteps(env, platformer.act, 128).success.mean() >= 0.25
