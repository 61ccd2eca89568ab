"""The mask that forbids walls and reversing."""

import jax
import numpy as np
import pytest
from games import recordings

from arcade_jax.games.pacman import maze
from arcade_jax.games.pacman.mask import action_mask


def allowed(game):
    mask = action_mask(game.state)
    assert (mask.shape, mask.dtype) == ((4,), bool)
    return "".join(way for way, is_allowed in zip("UDLR", mask, strict=True) if is_allowed)


@pytest.mark.parametrize(
    ("place", "ways"),
    [
        pytest.param((1, 3, "R"), "R", id="a corridor"),
        pytest.param((1, 1, "L"), "D", id="a corner"),
        pytest.param((1, 6, "U"), "LR", id="facing a wall at a junction"),
        pytest.param((5, 6, "D"), "DLR", id="a crossing"),
        pytest.param((11, 13, "L"), "L", id="the door is shut"),
        pytest.param((14, 0, "L"), "L", id="into the tunnel"),
        pytest.param((14, 0, "R"), "R", id="out of the tunnel"),
    ],
)
def test_allowed_moves(scenario, place, ways):
    assert allowed(scenario(pacman=place)) == ways


@pytest.mark.parametrize("difficulty", range(4))
def test_each_life_begins_leftward(scenario, difficulty):
    game = scenario(difficulty)
    assert allowed(game) == "L"
    game.put("pacman", 5, 6, "D").die()
    assert (game.state.lives, allowed(game)) == (2, "L")


def test_a_turn_that_is_not_yet_made_changes_nothing(scenario):
    game = scenario(3, pacman=(5, 6, "D")).play("L")
    assert (game.where(), allowed(game)) == ((5, 6), "DLR")
    game.play("L")
    assert (game.where(), allowed(game)) == ((5, 5), "L")


def test_in_varied_play_it_allows_all_floor_but_the_tile_just_left():
    steps = recordings.recording("pacman").steps
    before, after = steps.before.game, steps.after.game
    masks = np.asarray(jax.jit(jax.vmap(jax.vmap(action_mask)))(after))  # [T, B, 4]
    assert masks.any(axis=-1).all()

    rows = maze.ROW[after.tile][..., None] + maze.ROW_STEP
    columns = (maze.COLUMN[after.tile][..., None] + maze.COLUMN_STEP) % maze.WIDTH
    floor = np.isin(maze.LAYOUT[rows, columns], list(".o_"))
    assert not (masks & ~floor).any()

    just_left = maze.TILE_AT[rows, columns] == before.tile[..., None]
    walked = just_left.any(axis=-1) & (after.tile != maze.PACMAN_START)  # and was not put back
    assert set(after.difficulty[walked]) == {0, 1, 2, 3}
    np.testing.assert_array_equal(masks[walked], (floor & ~just_left)[walked])
