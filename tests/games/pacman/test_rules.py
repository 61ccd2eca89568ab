"""Pac-Man himself: moving, eating, dying, and what each is worth."""

import chex
import numpy as np
import pytest

import arcade_jax
from arcade_jax.games.pacman import levels, maze
from arcade_jax.games.pacman.state import ENTERING, EYES, ROAMING, WAITING

GHOSTS = ("blinky", "pinky", "inky", "clyde")
both_rule_sets = pytest.mark.parametrize("difficulty", [2, 3])


def test_maze():
    assert maze.LAYOUT.shape == (31, 28)
    assert (maze.NUM_DOTS, maze.NUM_FLOOR_TILES) == (244, 300)
    assert np.argwhere(maze.LAYOUT == "o").tolist() == [[3, 1], [3, 26], [23, 1], [23, 26]]
    assert np.bincount(maze.OPEN[:300].sum(axis=1)).tolist() == [0, 0, 266, 28, 6]


@pytest.mark.parametrize(
    ("start", "moves", "end"),
    [
        pytest.param((23, 13, "L"), "LUU", (21, 12), id="turns"),
        pytest.param((23, 13, "L"), "LRR", (23, 14), id="reverses"),
        pytest.param((23, 13, "L"), "DDD", (23, 10), id="a blocked action keeps the heading"),
        pytest.param((1, 3, "L"), "LLLUL", (1, 1), id="stops at a wall"),
        pytest.param((11, 13, "L"), "D", (11, 12), id="the door is shut"),
        pytest.param((14, 1, "L"), "LLL", (14, 26), id="tunnel leftward"),
        pytest.param((14, 27, "R"), "R", (14, 0), id="tunnel rightward"),
    ],
)
def test_movement(scenario, start, moves, end):
    game = scenario(pacman=start, blinky=(29, 1)).freeze("blinky")
    assert game.play(moves).where() == end


def test_a_pellet_pays_once(scenario):
    game = scenario(pacman=(23, 13))
    assert game.play("L").timestep.reward == pytest.approx(0.99)
    assert game.play("RL").timestep.reward == pytest.approx(-0.01)
    assert (game.timestep.score, game.state.dots_eaten) == (10, 1)
    assert game.timestep.progress == pytest.approx(1 / 244)


@pytest.mark.parametrize(("difficulty", "level", "steps"), [(0, 1, 36), (3, 1, 60), (3, 9, 10)])
def test_fright_lasts(scenario, difficulty, level, steps):
    game = scenario(difficulty, level=level).eat(cell=(3, 1))
    assert (game.timestep.score, game.timestep.reward) == (50, pytest.approx(1.99))
    assert 1 + game.steps_until(lambda game: not game["blinky"].frightened) == steps


@both_rule_sets
def test_fright_spares_eyes_and_reaches_the_house_only_in_the_arcade(scenario, difficulty):
    game = scenario(difficulty).put("pinky", 29, 1, mode=EYES).eat(cell=(3, 1))
    indoors = difficulty == 3
    assert [game[name].frightened for name in GHOSTS] == [True, False, indoors, indoors]


def test_ghost_ladder(scenario):
    # o 1 2 3 4 down column 1
    game = scenario(pacman=(2, 1, "D"), bare=True).leave_dots((3, 1))
    for row, name in enumerate(GHOSTS, 4):
        game.put(name, row, 1).freeze(name)
    game.play("D")
    for row, (name, points) in enumerate(zip(GHOSTS, (200, 400, 800, 1600), strict=True), 1):
        before = game.timestep.score
        assert game.play("D").timestep.score - before == points
        assert game.timestep.reward == pytest.approx(5 * row - 0.01)
        assert game[name].mode in (EYES, ENTERING)


def test_two_ghosts_at_once_climb_two_rungs(scenario):
    game = scenario(pacman=(5, 5, "R"), bare=True, fright_left=20, ghosts_eaten=1)
    game.put("blinky", 5, 6, frightened=True).put("inky", 5, 6, frightened=True).play("R")
    assert (game.timestep.score, game.timestep.reward) == (1200, pytest.approx(24.99))


def test_the_ladder_restarts_with_each_power_pellet(scenario):
    game = scenario(pacman=(2, 1, "D"), blinky=(3, 1), fright_left=20, ghosts_eaten=3).play("D")
    assert (game.timestep.score, game.state.lives) == (250, 3)


@both_rule_sets
@pytest.mark.parametrize("column", [3, 4], ids=["swapping tiles", "meeting on one"])
@pytest.mark.parametrize("frightened", [False, True])
def test_nobody_passes_through(scenario, difficulty, column, frightened):
    game = scenario(difficulty, bare=True, fright_left=20 * frightened)
    game.put("pacman", 5, 2, "R", charge=600)
    game.put("blinky", 5, column, "L", charge=600, frightened=frightened).play("R")
    assert (game.state.lives, game.state.score) == ((3, 200) if frightened else (2, 0))


@both_rule_sets
def test_eyes_are_harmless(scenario, difficulty):
    game = scenario(difficulty, bare=True).put("blinky", 23, 13, mode=EYES).wait()
    assert (game.state.lives, game.state.score) == (3, 0)


@both_rule_sets
def test_death_resets_the_actors_and_keeps_the_dots(scenario, difficulty):
    game = scenario(difficulty, inky=(29, 5), phase=1, phase_steps=10, fruit_left=30).eat()
    game.leave_dots((29, 26))
    dots = game.state.dots
    game.die()
    places = [game.where(name) for name in ("pacman", *GHOSTS)]
    assert places == [(23, 13), (11, 13), (14, 13), (14, 11), (14, 15)]
    assert [game[name].mode for name in GHOSTS] == [ROAMING, WAITING, WAITING, WAITING]
    assert (game.timestep.info["lives"], game.state.dots_eaten, game.state.fruit_left) == (2, 1, 0)
    assert np.array_equal(game.state.dots, dots)
    assert (game.state.phase, game.state.phase_steps) == ((0, 0) if difficulty == 3 else (1, 11))
    assert game.timestep.reward == pytest.approx(-10.01)
    assert not game.timestep.terminated


def test_the_last_death_ends_the_game(scenario):
    final = scenario(lives=1).die().timestep
    assert (final.terminated, final.success, final.discount) == (True, False, 0)
    assert final.reward == pytest.approx(-35.01)


@pytest.mark.parametrize(("eaten", "served"), [(69, 0), (70, 1), (71, 0), (170, 1), (171, 0)])
def test_fruit_comes_twice(scenario, eaten, served):
    assert scenario(dots_eaten=eaten - 1).eat().state.fruit_left == 60 * served


def test_fruit_goes_and_does_not_return(scenario):
    game = scenario(dots_eaten=69).eat()
    assert game.steps_until(lambda game: game.state.fruit_left == 0) == 60
    assert game.put("pacman", 17, 14).play("L").state.score == 10


def test_arcade_fruit_stays_nine_to_ten_seconds(scenario):
    game = scenario(3)
    stays = {int(game.set(dots_eaten=69).eat().state.fruit_left) for _ in range(100)}
    assert stays == set(range(90, 101))


@pytest.mark.parametrize(
    ("difficulty", "level", "points"), [(2, 1, 100), (3, 2, 300), (3, 40, 5000)]
)
def test_fruit_pays_once(scenario, difficulty, level, points):
    game = scenario(difficulty, level=level, fruit_left=9).put("pacman", 17, 14, charge=600)
    assert game.play("L").timestep.reward == pytest.approx(2.99)
    assert game.freeze("pacman").wait().state.score == points


@pytest.mark.parametrize(("difficulty", "lives"), [(2, [3, 3, 3]), (3, [3, 4, 4])])
def test_one_extra_life_in_the_arcade(scenario, difficulty, lives):
    game = scenario(difficulty, score=9980)
    assert [game.eat().state.lives for _ in range(3)] == lives


@pytest.mark.parametrize(
    ("level", "fright", "percent"), [(1, 0, 80), (1, 99, 90), (2, 0, 90), (5, 0, 100), (21, 0, 90)]
)
def test_arcade_speed(scenario, level, fright, percent):
    game = scenario(3, level=level, pacman=(29, 26), bare=True, fright_left=fright).wait(26)
    pixels = 26 * 6 * 1.25 * percent / 100
    assert game.where() == (29, 26 - int(pixels / 8))


def test_eating_slows_pacman_in_the_arcade(scenario):
    # At level 1 a tile takes 8 frames, a pellet 1 more, and a step is 6.
    game = scenario(3, pacman=(29, 26))
    assert game.steps_until(lambda game: game.where() == (29, 1)) == np.ceil((25 * 8 + 24) / 6)
    game = scenario(3, level=19).put("pacman", 2, 1, "D", charge=40).play("D")
    assert (game.where(), game.state.charge) == ((3, 1), -300)


def test_clearing_the_maze_wins_the_tile_game(scenario):
    final = scenario(dots_eaten=243).eat().timestep
    assert (final.terminated, final.success, final.progress) == (True, True, 1)
    assert final.reward == pytest.approx(50.99)


def test_dying_on_the_last_dot_puts_off_the_win(scenario):
    game = scenario(pacman=(1, 2), blinky=(1, 1), dots_eaten=243)
    game.leave_dots((1, 1)).play("L")
    assert (game.state.lives, game.timestep.success) == (2, False)
    assert game.wait().timestep.success


def test_the_arcade_goes_on_to_a_fresh_maze(scenario):
    game = scenario(3, dots_eaten=243, lives=2, phase=3, fright_left=9, inky=(29, 5))
    fresh = scenario(3, level=2, lives=2, score=10, steps=1, maze_began=1)
    for name in ("pacman", *GHOSTS):
        fresh.set(name, charge=0)
    game.set("house", shared_dots=5, inky_dots=30, elroy_suspended=True).eat()
    chex.assert_trees_all_equal(game.state, fresh.state)
    assert (game.timestep.success, game.timestep.progress, game.timestep.last) == (True, 1, False)
    assert game.timestep.info["levels_cleared"] == 1
    assert game.timestep.reward == pytest.approx(50.99)


def test_the_arcade_ends_after_level_255(scenario):
    assert not scenario(3, level=254, dots_eaten=243).eat().timestep.terminated
    assert scenario(3, level=255, dots_eaten=243).eat().timestep.terminated


def test_each_maze_has_its_own_time_limit(scenario):
    game = scenario(params={"maze_steps": 5})
    assert game.steps_until(lambda game: game.timestep.last) == 5
    assert (game.timestep.truncated, game.timestep.discount) == (True, 1)
    game = scenario(3, params={"maze_steps": 5}, dots_eaten=243).wait(3).eat()
    assert game.steps_until(lambda game: game.timestep.truncated) == 5


def test_proximity_counts_each_dangerous_ghost_through_walls(scenario):
    game = scenario(pacman=(23, 3), blinky=(23, 1), pinky=(24, 3), inky=(26, 3), bare=True)
    game.put("clyde", 23, 2, frightened=True).set(fright_left=9).freeze("pacman", *GHOSTS)
    assert game.wait().timestep.reward == pytest.approx(-0.61)
    # Pinky is two tiles away, but inside the house.
    game = scenario(pacman=(14, 9), blinky=(29, 1)).freeze("pacman", "blinky")
    assert game.set("pinky", tile=maze.TILE_AT[14, 11]).wait().timestep.reward == pytest.approx(
        -0.01
    )


def test_rewards_come_from_params_and_leave_the_score_alone(scenario):
    names = ("step", "pellet", "power_pellet", "ghost", "fruit", "clear", "death", "game_over")
    params = {f"{name}_reward": 2**bit for bit, name in enumerate((*names, "proximity"))}
    games = [
        scenario(params=params, dots_eaten=243).eat(),
        scenario(params=params, blinky=(3, 1)).eat(cell=(3, 1)),
        scenario(params=params, pacman=(17, 14), fruit_left=9).play("L"),
        scenario(params=params, lives=1).die(),
        scenario(params=params, blinky=(23, 15)).freeze("blinky").wait(),
    ]
    assert [game.timestep.reward for game in games] == [35, 13, 17, 193, 257]
    assert [game.timestep.score for game in games] == [10, 250, 100, 0, 0]


def test_difficulty_changes_only_at_a_reset(scenario):
    game = scenario(0, pacman=(23, 13), lives=1)
    game.params = game.params.replace(difficulty=3)
    assert game.wait(4).where() == (23, 9)
    game.die().wait()
    assert (game.timestep.first, game.state.difficulty, game.state.lives) == (True, 3, 3)


@pytest.mark.parametrize(
    ("numbers", "fruit", "elroy", "fright"),
    [
        ([1], 100, 20, 6),
        ([2], 300, 30, 5),
        ([3], 500, 40, 4),
        ([4], 500, 40, 3),
        ([5], 700, 40, 2),
        ([6], 700, 50, 5),
        ([7, 8], 1000, 50, 2),
        ([9], 2000, 60, 1),
        ([10], 2000, 60, 5),
        ([11], 3000, 60, 2),
        ([12], 3000, 80, 1),
        ([13], 5000, 80, 1),
        ([14], 5000, 80, 3),
        ([15, 16, 18], 5000, 100, 1),
        ([17], 5000, 100, 0),
        ([19, 20, 21, 255], 5000, 120, 0),
    ],
)
def test_level_table(numbers, fruit, elroy, fright):
    for number in numbers:
        level = levels.level_at(np.int32(3), np.int32(number - 1))
        assert levels.FRUIT_POINTS[level.fruit] == fruit
        assert (int(level.elroy_dots), int(level.fright_steps)) == (elroy, 10 * fright)


@pytest.mark.parametrize(
    ("numbers", "percents"),
    [
        ([1], (80, 90, 75, 50, 40)),
        ([2, 4], (90, 95, 85, 55, 45)),
        ([5, 20], (100, 100, 95, 60, 50)),
        ([21, 255], (90, 100, 95, 60, 50)),
    ],
)
def test_speed_table(numbers, percents):
    for number in numbers:
        level = levels.level_at(np.int32(3), np.int32(number - 1))
        names = ("pacman", "powered", "ghost", "frightened", "tunnel")
        assert tuple(int(getattr(level, f"{name}_speed")) / 6 for name in names) == percents


def test_bad_options_are_named(compiled):
    with pytest.raises(arcade_jax.InputError, match="did you mean 'pixels'"):
        arcade_jax.make("pacman", obs="pixel")
    with pytest.raises(arcade_jax.InputError, match="frame_stack"):
        arcade_jax.make("pacman", frame_stack=4)
    with pytest.raises(arcade_jax.InputError, match="difficulty"):
        compiled.env.default_params.replace(difficulty=4)
