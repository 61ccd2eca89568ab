"""The ghosts: targets, steering, the timetable, speeds and the house."""

import collections

import jax
import numpy as np
import pytest

from arcade_jax.games.pacman import ghosts, maze
from arcade_jax.games.pacman.state import ENTERING, EYES, LEAVING, ROAMING, WAITING

GHOSTS = ("blinky", "pinky", "inky", "clyde")
CHASE = 1  # the timetable's second phase
both_rule_sets = pytest.mark.parametrize("difficulty", [2, 3])

_targets = jax.jit(lambda state: [ghosts.target(state, name) for name in range(4)])


def target(game, name):
    return tuple(map(int, _targets(game.state)[GHOSTS.index(name)]))


def waiting(game):
    return [name for name in GHOSTS if game[name].mode == WAITING]


def releases(game, advance, count):
    """How many calls of `advance` it takes for each ghost to start leaving."""
    times = {}
    for time in range(1, count + 1):
        before = waiting(game)
        advance()
        times |= {name: time for name in before if name not in waiting(game)}
    return times


def test_scatter_targets(scenario):
    assert [target(scenario(2), name) for name in GHOSTS] == [(0, 25), (0, 2), (30, 27), (30, 0)]
    assert [target(scenario(3), name) for name in GHOSTS] == [(-4, 25), (-4, 2), (31, 27), (31, 0)]


@pytest.mark.parametrize(
    ("difficulty", "way", "pinky", "inky"),
    [
        (2, "L", (5, 2), (-1, -5)),
        (2, "U", (1, 6), (-5, -1)),
        (3, "R", (5, 10), (-1, 3)),
        (3, "D", (9, 6), (3, -1)),
        pytest.param(3, "U", (1, 2), (-5, -5), id="overflow"),
    ],
)
def test_chase_targets(scenario, difficulty, way, pinky, inky):
    game = scenario(difficulty, pacman=(5, 6, way), blinky=(11, 13), phase=CHASE)
    assert [target(game, name) for name in GHOSTS[:3]] == [(5, 6), pinky, inky]


@pytest.mark.parametrize(
    ("difficulty", "clyde", "expected"),
    [
        (2, (5, 9), (30, 0)),
        (2, (5, 10), (5, 1)),
        (2, (10, 6), (5, 1)),
        (3, (5, 8), (31, 0)),
        (3, (5, 9), (5, 1)),
        (3, (10, 6), (31, 0)),
    ],
)
def test_clyde_is_shy_up_close(scenario, difficulty, clyde, expected):
    game = scenario(difficulty, pacman=(5, 1), clyde=clyde, phase=CHASE)
    assert target(game, "clyde") == expected


@pytest.mark.parametrize(
    ("heading", "pacman", "way"),
    [
        pytest.param("L", (1, 2), "U", id="up before left"),
        pytest.param("L", (8, 3), "L", id="left before down"),
        pytest.param("R", (8, 9), "D", id="down before right"),
        pytest.param("R", (1, 10), "U", id="up before right"),
        pytest.param("L", (8, 2), "L", id="nearest"),
        pytest.param("R", (5, 1), "U", id="never back"),
    ],
)
def test_steering_at_a_crossroads(scenario, heading, pacman, way):
    game = scenario(pacman=pacman, blinky=(5, 6, heading), phase=CHASE).freeze("pacman")
    assert game.route("blinky", 1) == way


def test_blinky_circles_his_corner(scenario):
    assert scenario(0, blinky=(1, 21, "U")).route("blinky", 36) == 2 * "RRRRRDDDDLLLLLUUUU"


def test_a_roaming_ghost_passes_the_door_and_uses_the_tunnel(scenario):
    assert scenario(blinky=(11, 12, "R"), phase=CHASE).route("blinky", 4) == "RRRR"
    assert scenario(blinky=(14, 1, "L")).wait(3).where("blinky") == (14, 26)


@pytest.mark.parametrize("tile", [(11, 12), (11, 15), (23, 12), (23, 15)])
def test_no_upward_turn_in_the_arcade(scenario, tile):
    def turn(difficulty):
        game = scenario(difficulty, pacman=(1, tile[1]), blinky=(*tile, "L"), phase=CHASE)
        return game.freeze("pacman").route("blinky", 1)

    assert (turn(2), turn(3)) == ("U", "L")


def test_eyes_may_turn_up(scenario):
    assert scenario(3).put("blinky", 23, 12, mode=EYES).route("blinky", 1) == "U"


@pytest.mark.parametrize(("difficulty", "share"), [(2, 1 / 2), (3, 1 / 4)])
def test_frightened_turns(scenario, difficulty, share):
    # Up and left are open. In the arcade, draws of right and down pass clockwise on to left.
    game, turns = scenario(difficulty), collections.Counter()
    for _ in range(300):
        game.set(fright_left=9, phase_steps=0).put("blinky", 11, 12, frightened=True, charge=600)
        turns[game.route("blinky", 1)] += 1
    assert set(turns) == {"U", "L"}
    assert turns["U"] / 300 == pytest.approx(share, abs=0.08)


@pytest.mark.parametrize(("difficulty", "level"), [(2, 1), (3, 1), (3, 17)])
def test_a_power_pellet_reverses_ghosts_once(scenario, difficulty, level):
    game = scenario(difficulty, level=level, blinky=(29, 6, "L")).eat(cell=(3, 1))
    assert game["blinky"].frightened == (level != 17)
    assert game.route("blinky", 3) == "RRR"


def test_a_new_phase_reverses_ghosts_and_the_end_of_fright_does_not(scenario):
    assert scenario(blinky=(29, 6, "L"), phase_steps=40).route("blinky", 4) == "LLRR"
    game = scenario(fright_left=2).put("blinky", 29, 6, frightened=True)
    assert game.route("blinky", 4) == "LLLL"


@pytest.mark.parametrize(
    ("difficulty", "level", "lengths"),
    [
        (0, 1, []),
        (1, 1, [42, 120, 42, 120, 30, 120, 30]),
        (2, 1, [42, 120, 42, 120, 30, 120, 30]),
        (3, 1, [70, 200, 70, 200, 50, 200, 50]),
        (3, 4, [70, 200, 70, 200, 50, 10_330]),
        (3, 5, [50, 200, 50, 200, 50, 10_370]),
    ],
)
def test_timetable(scenario, difficulty, level, lengths):
    game = scenario(difficulty, level=level)

    def chasing():
        return target(game, "blinky") == game.where()

    for phase, length in enumerate(lengths):
        assert chasing() == phase % 2
        game.set(phase_steps=length - 2).set("blinky", reversing=False)
        assert game.steps_until(lambda game: game["blinky"].reversing) == 2
    assert chasing() == (difficulty > 0)
    assert game.state.phase_left > 10**8


@both_rule_sets
def test_fright_stops_the_clock_only_in_the_arcade(scenario, difficulty):
    game = scenario(difficulty, fright_left=5).wait(8)
    assert game.state.phase_steps == (3 if difficulty == 3 else 8)


@pytest.mark.parametrize(
    ("difficulty", "left", "hunts"), [(1, 1, False), (2, 21, False), (2, 20, True), (3, 20, True)]
)
def test_elroy_hunts_during_scatter(scenario, difficulty, left, hunts):
    game = scenario(difficulty, dots_eaten=244 - left)
    assert (target(game, "blinky") == game.where()) == hunts


def test_after_a_death_elroy_waits_for_clyde(scenario):
    game = scenario(3, dots_eaten=240).die().freeze("pacman", *GHOSTS)
    assert game.wait(119).state.elroy == 0
    assert game.wait().state.elroy == 2
    assert scenario(2, dots_eaten=240).die().state.elroy > 0


@pytest.mark.parametrize(
    ("name", "level", "left", "frightened", "percent"),
    [
        ("blinky", 1, 21, False, 75),
        ("blinky", 1, 11, False, 80),
        ("blinky", 1, 10, False, 85),
        ("blinky", 2, 30, False, 90),
        ("blinky", 5, 20, False, 105),
        ("blinky", 1, 10, True, 50),
        ("pinky", 1, 10, False, 75),
        ("pinky", 21, 10, False, 95),
    ],
)
def test_arcade_speed(scenario, name, level, left, frightened, percent):
    game = scenario(3, level=level, dots_eaten=244 - left, fright_left=99 * frightened)
    moves = 0
    for _ in range(32):
        game.put(name, 29, 6, frightened=frightened, charge=game[name].charge if moves else 639)
        moves += game.wait().where(name) != (29, 6)
    assert moves == np.ceil(32 * 6 * 1.25 * percent / 100 / 8)


@pytest.mark.parametrize(("difficulty", "steps"), [(2, 12), (3, 32)])
@pytest.mark.parametrize("frightened", [False, True])
def test_the_tunnel_slows_arcade_ghosts_even_elroy(scenario, difficulty, steps, frightened):
    game = scenario(difficulty, dots_eaten=240, fright_left=99 * frightened)
    game.put("blinky", 14, 5, frightened=frightened)
    assert game.steps_until(lambda game: game.where("blinky") == (14, 21)) == steps


def test_eyes_get_home_from_every_tile_and_heading(scenario):
    def steps_home(state, difficulty, tile, heading):
        eyes = {"tile": tile, "heading": heading, "mode": np.int32(EYES), "charge": np.int32(0)}
        state = state.replace(difficulty=difficulty).map_ghosts(lambda ghost: ghost.replace(**eyes))

        def step(state, _):
            return ghosts.move(state, np.uint32(0)), state.ghosts[0].tile == maze.DOORSTEP

        state, at_doorstep = jax.lax.scan(step, state, length=55)
        return state.ghosts, at_doorstep

    difficulty, tile, heading = np.indices((2, 300, 4), np.int32).reshape(3, -1)
    arcade = difficulty == 1
    home, at_doorstep = jax.device_get(
        jax.jit(jax.vmap(steps_home, (None, 0, 0, 0)))(
            scenario().state, difficulty + 2, tile, heading
        )
    )
    assert at_doorstep[arcade, :48].any(axis=1).all()
    for ghost, column in zip(home, (13, 13, 11, 15), strict=True):
        assert (ghost.mode == WAITING).all()
        assert (ghost.tile == np.where(arcade, maze.TILE_AT[14, column], maze.DOOR)).all()


@both_rule_sets
def test_an_eaten_ghost_comes_back_dangerous(scenario, difficulty):
    game = scenario(difficulty, pacman=(11, 9), fright_left=99).freeze("pacman")
    game.put("blinky", 11, 9, "U", frightened=True).wait()
    assert game["blinky"].mode in (EYES, ENTERING)
    assert game.steps_until(lambda game: game["blinky"].mode == ROAMING, limit=20)
    assert (game.where("blinky"), game["blinky"].frightened) == ((11, 13), False)


@pytest.mark.parametrize(("mode_changes", "way"), [(False, "L"), (True, "R")])
def test_a_ghost_leaves_rightward_if_the_mode_changed_indoors(scenario, mode_changes, way):
    game = scenario(3, phase_steps=69 * mode_changes).put("pinky", 14, 13, mode=LEAVING)
    assert game.steps_until(lambda game: game["pinky"].mode == ROAMING) == 8
    assert game.route("pinky", 1) == way


@both_rule_sets
@pytest.mark.parametrize(("name", "route"), [("inky", "RRUU"), ("clyde", "LLUU")])
def test_ghosts_leave_through_the_middle(scenario, difficulty, name, route):
    game = scenario(difficulty).set(name, mode=LEAVING, charge=0)
    assert game.route(name, 4) == route
    assert game.steps_until(lambda game: game[name].mode == ROAMING, limit=3)
    assert game.where(name) == (11, 13)


def test_tile_game_release(scenario):
    game = scenario()
    assert releases(game, game.wait, 240) == {"pinky": 1, "inky": 120, "clyde": 240}
    game = scenario()
    assert releases(game, game.eat, 60) == {"pinky": 1, "inky": 30, "clyde": 60}
    assert waiting(game.die().wait()) == []


@pytest.mark.parametrize(("level", "inky", "clyde"), [(1, 30, 90), (2, 1, 51), (3, 1, 2)])
def test_arcade_personal_counters(scenario, level, inky, clyde):
    game = scenario(3, level=level).wait()
    assert waiting(game) == ["inky", "clyde"]
    assert releases(game, game.eat, clyde) == {"inky": inky, "clyde": clyde}


def test_arcade_shared_counter_then_personal_again(scenario):
    game = scenario(3).set("house", clyde_dots=55).die().freeze(*GHOSTS)
    assert releases(game, game.eat, 40) == {"pinky": 7, "inky": 17, "clyde": 32 + 5}


def test_the_shared_counter_stays_on_if_clyde_is_out_at_32(scenario):
    game = scenario(3).die().put("clyde", 29, 1).freeze(*GHOSTS).eat(33)
    assert releases(game.set("pinky", mode=WAITING), game.eat, 10) == {}


@pytest.mark.parametrize(("level", "steps"), [(4, 40), (5, 30)])
def test_going_without_dots_frees_one_ghost_at_a_time(scenario, level, steps):
    game = scenario(3, level=level).die().freeze("pacman", *GHOSTS).wait(steps - 1).eat()
    expected = {"pinky": steps, "inky": 2 * steps, "clyde": 3 * steps}
    assert releases(game, game.wait, 3 * steps) == expected
