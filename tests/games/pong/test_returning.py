"""The return-the-ball task: its score, its endings and its 40 x 40 frames."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import arcade_jax
from arcade_jax.games.pong import rules, thumbnail

ENV = arcade_jax.make("pong-return", obs="state")
STAY, UP, DOWN, FOLLOW = range(4)
STEPS = 7000


@jax.jit
def _play(player, params):
    def step(carry, key):
        state, obs = carry
        gap = obs[8] - obs[6] * 1.5  # from where the paddle is heading to the ball
        follow = jnp.where(gap < -0.4, UP, jnp.where(gap > 0.4, DOWN, STAY))
        state, timestep = ENV.step(key, state, jnp.where(player == FOLLOW, follow, player), params)
        return (state, timestep.obs), (state.game.match.console, timestep)

    state, timestep = ENV.reset(jax.random.key(0), params)
    return jax.lax.scan(step, (state, timestep.obs), jax.random.split(jax.random.key(1), STEPS))[1]


@functools.cache
def episode(player, **params):
    """The consoles and timesteps of one episode, and its final timestep."""
    played = jax.device_get(_play(player, ENV.default_params.replace(**params)))
    end = np.flatnonzero(played[1].last)[0]
    consoles, timesteps = jax.tree.map(lambda leaf: leaf[: end + 1], played)
    return consoles, timesteps, jax.tree.map(lambda leaf: leaf[-1], timesteps)


@pytest.mark.parametrize("difficulty", range(4))
@pytest.mark.parametrize("mode", range(2))
def test_the_score_is_the_mean_reward_of_a_fixed_number_of_balls(mode, difficulty):
    consoles, timesteps, last = episode(FOLLOW, mode=mode, difficulty=difficulty, balls=40)
    paid = timesteps.reward[timesteps.reward != 0]
    assert (len(paid), last.terminated) == (40, True)
    assert last.score == pytest.approx(paid.mean())
    assert last.info == {"balls_returned": sum(paid == 10), "balls_missed": sum(paid == -10)}
    assert last.info["balls_returned"] > 0
    assert (consoles.ball_x[timesteps.reward > 0] > 170).all()
    assert (consoles.ball_x[timesteps.reward < 0] > 204).all()


def test_play_goes_on_past_21_misses_and_the_overflow_of_the_console():
    _, timesteps, last = episode(UP, balls=50)
    assert (last.score, last.info["balls_missed"], timesteps.reward.sum()) == (-10, 50, -500)
    assert (last.terminated, last.success, last.progress) == (True, False, 0)


def test_returning_every_ball_succeeds():
    *_, last = episode(FOLLOW, balls=2)
    assert (last.score, last.success, last.progress) == (10, True, 1)


def test_balls_that_time_cuts_off_count_as_missed():
    _, timesteps, last = episode(FOLLOW, balls=20, frames_per_ball=30)
    assert (len(timesteps.reward), last.truncated, last.discount) == (150, True, 1)
    assert (last.info, last.score) == ({"balls_returned": 2, "balls_missed": 0}, -8)


def test_the_actions_move_the_paddle_as_named():
    heights = {name: episode(i, balls=1)[0].player_y[-1] for i, name in enumerate(ENV.action_names)}
    assert heights["up"] + 50 < heights["stay"] < heights["down"] - 50


def test_a_frame_is_the_court_shrunk_by_area_and_always_shows_a_ball_in_play():
    consoles, *_ = episode(FOLLOW, mode=1, difficulty=1, balls=40)
    draw = jax.jit(jax.vmap(thumbnail.thumbnail))
    frames = np.asarray(draw(consoles), int)[..., 0]
    without_ball = np.asarray(draw(consoles.replace(serve_in=consoles.serve_in + 1)))[..., 0]
    in_play = consoles.serve_in == 0
    assert (frames - without_ball).max(axis=(1, 2))[in_play].min() >= 63
    assert consoles.ball_y[in_play].min() < 45  # wholly inside the wall

    for at in range(0, len(frames), 7):
        console = jax.tree.map(lambda leaf, at=at: int(leaf[at]), consoles)
        court = np.zeros((160, 160))
        for top, height, left in (
            (console.opponent_y - 49, rules.SHORT, 16),
            ((console.player_y + 1) // 2 * 2 - 48, rules.TALL, 140),
        ):
            court[max(top, 0) : max(top + height, 0), left : left + 4] = 128
        top, left = np.clip([console.ball_y - 48, console.ball_x - 50], 0, 156)
        court[top : top + 4, left : left + 4] += 256 * in_play[at]
        shrunk = court.reshape(40, 4, 40, 4).mean(axis=(1, 3))
        np.testing.assert_array_equal(frames[at], np.minimum(shrunk, 255))


def test_the_default_is_four_frames_and_three_actions():
    env = arcade_jax.make("pong-return")
    assert (env.observation_spec.shape, env.num_actions) == ((40, 40, 4), 3)


@pytest.mark.parametrize("option", [{"obs": "grid"}, {"frame_skip": 0}, {"size": 84}])
def test_a_bad_option_is_named(option):
    with pytest.raises(arcade_jax.InputError, match=next(iter(option))):
        arcade_jax.make("pong-return", **option)
