"""What the env adds to the rules, and the cases that play rarely reaches."""

import jax
import numpy as np
import pytest
from games.checked_play import compiled

import arcade_jax
from arcade_jax.games.pong import memory, rules

ENV = arcade_jax.make("pong")
KEY = jax.random.key(0)
NOOP, LEFT = np.int32(0), np.int32(3)
reset, step = compiled(ENV)
step_many = jax.jit(jax.vmap(ENV.step, (0, None, None, None)))


def state_with(**fields):
    state, _ = jax.device_get(reset(KEY, ENV.default_params))
    console = state.game.console.replace(**fields)
    return state.replace(game=state.game.replace(now=memory.pack(console)))


@pytest.mark.parametrize("sticky", [0, 0.25, 0.8, 1])
def test_each_frame_sticks_with_the_given_probability(sticky):
    keys = jax.random.split(KEY, 20_000)
    states, _ = step_many(keys, state_with(), LEFT, ENV.default_params.replace(sticky=sticky))
    turns = np.rint((states.game.console.knob - rules.KNOB_MIDDLE) / rules.KNOB_TURN)
    for frames in range(1, 5):
        assert np.mean(4 - turns >= frames) == pytest.approx(sticky**frames, abs=0.01)


def test_a_stuck_frame_repeats_the_last_action_in_effect():
    params = ENV.default_params.replace(sticky=1)
    state, _ = step(KEY, state_with(action=LEFT), NOOP, params)
    assert state.game.console.knob == rules.KNOB_MIDDLE + 4 * rules.KNOB_TURN
    assert state.game.console.action == LEFT


def test_the_winning_point_is_paid_once_and_ends_the_match():
    out = state_with(ball_x=52, ball_y=100, serve_in=0, player_score=20, opponent_score=3)
    state, timestep = step(KEY, out, NOOP, ENV.default_params)
    assert (timestep.reward, timestep.score, timestep.progress) == (1, 18, 1)
    assert (timestep.terminated, timestep.success, timestep.truncated) == (True, True, False)
    _, timestep = step(KEY, state, NOOP, ENV.default_params)
    assert (timestep.first, timestep.score) == (True, 0)


def test_a_match_is_truncated_before_the_clock_runs_out():
    limit = ENV.game.time_limit(None, None)
    assert 65_000 < 327 + 30 + 4 * limit < 65_536
    state = state_with().replace(steps=np.int32(limit - 2))
    for truncated in (False, True):
        state, timestep = step(KEY, state, NOOP, ENV.default_params)
        assert (timestep.truncated, timestep.terminated, timestep.discount) == (truncated, False, 1)


def test_mode_and_difficulty_change_only_at_a_reset():
    changed = ENV.default_params.replace(mode=1, difficulty=3)
    state, _ = step(KEY, state_with(), NOOP, changed)
    assert (state.game.console.mode, state.game.console.difficulty) == (0, 0)
    state, _ = step(KEY, state.replace(over=np.True_), NOOP, changed)
    assert (state.game.console.mode, state.game.console.difficulty) == (1, 3)


def test_each_env_can_have_its_own_difficulty():
    def first_step(difficulty):
        params = ENV.default_params.replace(difficulty=difficulty)
        return ENV.step(KEY, ENV.reset(KEY, params)[0], NOOP, params)[0].game.console

    consoles = jax.jit(jax.vmap(first_step))(np.arange(4))
    assert consoles.opponent_height.tolist() == [16, 8, 16, 8]
    assert consoles.player_height.tolist() == [16, 16, 8, 8]


def test_packing_keeps_the_extremes_of_every_field():
    highest = rules.Console(
        *np.int32([1, 3, rules.FRAME_LIMIT + 30, 208, 255, 4, 3, 63, 3, 2, 254, 203, 203]),
        *np.int32([rules.KNOB_HIGH, 5, 21, 21]),
    )
    lowest = jax.tree.map(np.zeros_like, highest).replace(velocity_x=-4, velocity_y=-3)
    for console in (highest, lowest):
        assert jax.tree.leaves(memory.unpack(memory.pack(console))) == jax.tree.leaves(console)


def test_a_step_for_an_accelerator_has_no_loop():
    traced = step.trace(KEY, state_with(), NOOP, ENV.default_params)
    assert "while" in traced.lower(lowering_platforms=("cpu",)).as_text()
    assert "while" not in traced.lower(lowering_platforms=("cuda",)).as_text()


def test_every_reachable_resistance_is_read_as_by_division():
    turns = rules.KNOB_TURN * np.arange(-34, 35)
    knobs = np.add.outer([rules.KNOB_LOW, rules.KNOB_MIDDLE, rules.KNOB_HIGH], turns)
    knobs = np.unique(knobs.clip(rules.KNOB_LOW, rules.KNOB_HIGH)).astype(np.int32)
    expected = np.maximum(38, 2 * ((knobs + 31_000) // 7_984))
    np.testing.assert_array_equal(rules.start(0, 0).replace(knob=knobs).knob_y, expected)


@pytest.mark.parametrize(
    "option",
    [{"obs": "ram"}, {"frame_skip": 0}, {"frame_skip": 2.5}, {"size": 161}, {"size": "84"}],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(arcade_jax.InputError, match=next(iter(option))):
        arcade_jax.make("pong", **option)


@pytest.mark.parametrize(
    "setting", [{"difficulty": 4}, {"mode": 2}, {"sticky": 1.5}, {"noop_max": 31}, {"mode": -1}]
)
def test_a_bad_parameter_is_named(setting):
    with pytest.raises(arcade_jax.InputError, match=next(iter(setting))):
        ENV.default_params.replace(**setting)
