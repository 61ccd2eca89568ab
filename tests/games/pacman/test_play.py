"""What holds over long play, and the env contract."""

import chex
import jax
import numpy as np
import pytest

import arcade_jax
from arcade_jax.envs.check import check_env
from arcade_jax.errors import InputError
from arcade_jax.games.pacman import maze
from arcade_jax.games.pacman.state import ENTERING, EYES, LEAVING, ROAMING, WAITING


@pytest.fixture(params=range(4))
def states(request, recording):
    """The recorded games of one difficulty."""
    states = jax.tree.map(lambda leaf: leaf[request.param :: 4], recording.states)
    assert (states.difficulty == request.param).all()
    return states


def same_life(states):
    """Whether each step neither ended a life or maze nor began an episode."""
    return (
        (np.diff(states.steps) == 1)
        & (np.diff(states.lives) >= 0)
        & (np.diff(states.levels_cleared) == 0)
    )


def test_everyone_keeps_to_the_floor_or_house_and_moves_one_tile_at_most(states):
    assert np.isin(maze.LAYOUT[maze.ROW, maze.COLUMN][states.tile], list(".o_")).all()
    for ghost in states.ghosts:
        indoors = np.isin(maze.LAYOUT[maze.ROW, maze.COLUMN][ghost.tile], list("=H"))
        assert not indoors[np.isin(ghost.mode, (ROAMING, EYES))].any()
        assert indoors[np.isin(ghost.mode, (WAITING, LEAVING))].all()
        assert not ghost.frightened[np.isin(ghost.mode, (EYES, ENTERING))].any()
        assert not ghost.frightened[states.fright_left == 0].any()
    for actor in states.actors:
        down, across = abs(np.diff(maze.ROW[actor.tile])), abs(np.diff(maze.COLUMN[actor.tile]))
        assert (down + np.minimum(across, 28 - across))[same_life(states)].max() == 1


def test_nobody_survives_a_tile_shared_with_a_live_ghost(states):
    for ghost in states.ghosts:
        assert not ((ghost.tile == states.tile) & (ghost.mode < EYES) & (states.lives > 0)).any()


def test_dots_and_score_add_up(states):
    left = np.bitwise_count(states.dots).sum(axis=-1, dtype=int)
    assert (left + states.dots_eaten == 244).all()

    power_left = np.bitwise_count(states.dots & maze.DOT_MASK[maze.POWER_PELLETS].sum(axis=0))
    power = -np.diff(power_left.sum(axis=-1, dtype=int))
    ladder = np.array([0, 200, 600, 1400, 3000])[states.ghosts_eaten]
    ghosts = ladder[:, 1:] - ladder[:, :-1] * (power == 0)
    fruit = (states.tile[:, 1:] == maze.FRUIT) & (states.fruit_left[:, :-1] > 0)
    expected = -10 * np.diff(left) + 40 * power + ghosts + 100 * fruit
    # The ladder is wiped on fright's last step, and later levels have other fruit.
    plain = same_life(states) & (states.fright_left[:, :-1] != 1)
    plain &= ~fruit | (states.levels_cleared[:, 1:] == 0)
    assert ghosts[plain].any()
    np.testing.assert_array_equal(np.diff(states.score)[plain], expected[plain])


@pytest.mark.parametrize("difficulty", range(4))
def test_vmap_equals_one_by_one_with_a_single_trace(compiled, recording, difficulty):
    params = compiled.env.default_params.replace(difficulty=difficulty, pellet_reward=1)
    state, timestep = compiled.reset(params)
    for step in range(400):
        at = difficulty, step
        state, timestep = compiled.step(recording.seeds[at], state, recording.actions[at], params)
    states, timesteps = jax.tree.map(lambda leaf: leaf[at], (recording.states, recording.timesteps))
    chex.assert_trees_all_equal(jax.device_get(state.game), states)
    chex.assert_trees_all_close(jax.device_get(timestep), timesteps, atol=1e-6)


@pytest.mark.parametrize(
    ("obs", "depth", "difficulty"),
    [("features", 1, 3), ("places", 1, 1), ("grid", 4, 2), ("pixels", 1, 0)],
)
def test_the_env_contract(obs, depth, difficulty):
    env = arcade_jax.make("pacman", obs=obs, frame_stack=depth)
    params = env.default_params.replace(difficulty=difficulty, maze_steps=40)
    check_env(env, params, num_envs=2, steps=100)


def test_bad_options_are_named(compiled):
    with pytest.raises(InputError, match="did you mean 'pixels'"):
        arcade_jax.make("pacman", obs="pixel")
    with pytest.raises(InputError, match="frame_stack"):
        arcade_jax.make("pacman", frame_stack=4)
    with pytest.raises(InputError, match="difficulty"):
        compiled.env.default_params.replace(difficulty=4)
