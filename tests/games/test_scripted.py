"""Each scripted baseline has a score to reach."""

import numpy as np
import pytest

import arcade_jax
from arcade_jax.games.pacman import baseline as pacman


@pytest.mark.parametrize(
    ("game", "episodes", "params", "measure", "least"),
    [
        ("pacman", 64, dict(difficulty=2), "success_rate", 0.75),
        ("pong", 16, dict(noop_max=30), "score_mean", 19),
        ("pong-return", 16, {}, "score_mean", 9.5),
        ("snake", 64, {}, "success_rate", 1),
        ("platformer", 128, {}, "success_rate", 0.25),
    ],
)
def test_a_rule_plays_well(game, episodes, params, measure, least):
    assert arcade_jax.evaluate("scripted", env=game, episodes=episodes, **params)[measure] >= least


def test_snake_fills_an_odd_board():
    env = arcade_jax.make("snake", obs="grid", size=5)
    assert arcade_jax.evaluate("scripted", env=env, episodes=64)["success_rate"] == 1


def test_pacman_takes_the_best_move_that_the_mask_allows():
    moves = np.zeros((4, 20), np.float32)
    moves[:3, 0] = 1  # Right is a wall.
    moves[:3, 4] = 0.9, 0.5, 0.7  # The nearest dot is up,
    moves[0, 13] = 1  # and so is Pinky.
    masks = None, [1, 1, 1, 1], [1, 1, 0, 1], [1, 0, 0, 1], [0, 0, 0, 1]
    masks = [mask and np.array(mask, bool) for mask in masks]
    assert [pacman.act(None, {"moves": moves}, mask) for mask in masks] == [2, 2, 1, 0, 3]
