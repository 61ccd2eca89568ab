"""What the env adds to the rules, and what holds in whole levels."""

import jax
import numpy as np
import pytest

import arcade_jax
from arcade_jax.games.platformer import catalogue, kinds, rules
from arcade_jax.games.platformer.batching import batch_last
from arcade_jax.games.platformer.kinds import PIXEL, TILE

NO_REWARDS = dict.fromkeys(
    ["distance_reward", "clock_reward", "score_reward", "flag_reward", "death_reward"], 0
)


def test_fewer_actions_are_the_first_ones():
    env = arcade_jax.make("platformer", levels=["1-1", "2-4"], actions=5)
    assert env.action_names[-1] == "right+jump+run"


def test_each_stored_solution_reaches_the_flag_and_is_paid_once(replays, solutions):
    states, timesteps = replays
    for level, actions in enumerate(solutions):
        end = len(actions) - 1
        last = jax.tree.map(lambda leaf: leaf[end, level], (states.game.world, timesteps))  # noqa: B023
        world, timestep = last
        assert np.flatnonzero(timesteps.last[: end + 2, level]).tolist() == [end]
        assert (timestep.success, timestep.progress, timestep.info["level"]) == (True, 1, level)
        paid = 0.1 * (world.player.x // PIXEL - 40 - 400 + world.clock) + 0.0025 * world.score + 5
        assert timesteps.reward[: end + 2, level].sum() == pytest.approx(paid, rel=1e-5)
        assert timestep.score - world.score - 50 * world.clock in (100, 400, 800, 2000, 5000)
        assert (timesteps.first[end + 1, level], timesteps.score[end + 1, level]) == (True, 0)


def test_a_batch_plays_as_one_game_does_frame_by_frame(env, play, replays, solutions):
    drawing = (catalogue.FOLDER / "8-4.txt").read_text().removeprefix("theme: castle")
    alone = play(drawing, *[(env.action_names[action], 4) for action in solutions[31]])
    steps = len(solutions[31])
    jax.tree.map(
        lambda one, many: np.testing.assert_array_equal(one[3 : 4 * steps : 4], many[:steps, 31]),
        alone.replace(level=alone.level + 31),
        replays[0].game.world,
    )


@pytest.mark.parametrize("axes", [(0, None), (0, 0), (None, 0)])
def test_batch_last_is_vmap(axes):
    def function(own, shared):
        return own[1:] * own[0] + shared.sum()

    draw = np.random.default_rng(0).integers
    inputs = [draw(9, size=(2, 5, 3) if axis == 0 else 3) for axis in axes]
    wrapped, plain = (jax.vmap(jax.vmap(f, axes), axes) for f in (batch_last(function), function))
    np.testing.assert_array_equal(wrapped(*inputs), plain(*inputs))


@pytest.mark.parametrize(
    ("height", "points"), [(32, 100), (33, 400), (96, 800), (97, 2000), (143, 5000)]
)
def test_the_flag_pays_by_height(play, height, points):
    world = jax.tree.map(lambda leaf: leaf[-1], play("--@F- XXXX", ("right", 1), clock=10))
    world = world.replace(player=world.player.replace(y=14 * TILE - height * PIXEL))
    assert rules.flag_bonus(world) == points + 50 * world.clock


def test_a_death_inside_a_step_is_paid_once(roll_out):
    _, timesteps = roll_out(np.full((100, 32), 3), **NO_REWARDS | {"death_reward": -2})
    assert timesteps.terminated.sum() > 32
    np.testing.assert_array_equal(timesteps.reward, -2 * timesteps.terminated)


def test_the_clock_terminates_and_the_step_limit_truncates(roll_out):
    _, by_clock = roll_out(np.zeros((6, 32)), clock=1)
    assert by_clock.terminated[:, 0].tolist() == [False] * 5 + [True]
    assert by_clock.reward[-1, 0] == pytest.approx(-6.6)
    _, by_limit = roll_out(np.zeros((3, 32)), max_steps=3)
    assert (by_limit.truncated[-1, 0], by_limit.discount[-1, 0]) == (True, 1)


@pytest.mark.parametrize("sticky", [0, 0.25, 1])
def test_the_old_action_sticks_for_the_first_frame_only(roll_out, sticky):
    # Each episode is one step to the right from rest, so its speed counts the frames.
    states, timesteps = roll_out(np.ones((100, 32)), sticky=sticky, max_steps=1)
    frames = states.game.world.player.vx[timesteps.last] / 152
    assert set(frames) <= {3, 4}
    assert np.mean(frames == 3) == pytest.approx(sticky, abs=0.03)


def test_levels_are_drawn_by_weight_and_only_at_a_reset(roll_out):
    weights = np.bincount([3, 20, 20, 20], minlength=32)
    _, timesteps = roll_out(np.zeros((100, 32)), level_weights=weights, max_steps=2)
    levels = timesteps.info["level"]
    assert levels[1].tolist() == list(range(32))
    assert set(levels[2:].flat) == {3, 20}
    assert np.mean(levels[timesteps.first] == 20) == pytest.approx(0.75, abs=0.04)


def test_the_invariants_hold_among_fireballs_and_shells(romps):
    world = romps[0].game.world  # `roll_out` has checked them.
    assert {0, 2} <= set(world.player.power.flat)
    assert set(world.things.kind.flat) >= {kinds.FIREBALL, kinds.CANNONBALL, kinds.SLIDING_SHELL}


@pytest.mark.parametrize(
    "option", [{"obs": "ram"}, {"frame_skip": 0}, {"frame_skip": 2.5}, {"actions": 6}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(arcade_jax.InputError, match=next(iter(option))):
        arcade_jax.make("platformer", **option)


@pytest.mark.parametrize(
    "setting",
    [
        {"sticky": 1.5},
        {"clock": 0},
        {"level_weights": [1, 2]},
        {"level_weights": np.zeros(32)},
        {"level_weights": np.full(32, 1e-50)},  # 0 as float32
        {"level_weights": np.arange(32) - 1},
        {"level_weights": "all"},
    ],
)
def test_a_bad_parameter_is_named(env, setting):
    with pytest.raises(arcade_jax.InputError, match=next(iter(setting))):
        env.default_params.replace(**setting)
