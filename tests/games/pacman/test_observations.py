"""Observations and pictures, against plain Python and NumPy."""

import collections
import functools

import jax
import numpy as np
import pytest
from games.checked_play import observers

from arcade_jax.envs import frame_stack
from arcade_jax.games.pacman import maze
from arcade_jax.games.pacman.game import Pacman
from arcade_jax.games.pacman.state import EYES, LEAVING, ROAMING

STEPS = [(-1, 0), (1, 0), (0, -1), (0, 1)]
FLOOR = set(map(tuple, np.argwhere(np.isin(maze.LAYOUT, list(".o_"))).tolist()))
COLOURS = {
    "pacman": (255, 214, 40),
    "blinky": (255, 70, 70),
    "pinky": (255, 160, 225),
    "inky": (70, 225, 235),
    "clyde": (255, 165, 70),
}
BLUE = (50, 70, 235)

observe_grid, observe_pixels = (observers(Pacman(obs))[0] for obs in ("grid", "pixels"))


def cell_of(actor):
    return int(maze.ROW[actor.tile]), int(maze.COLUMN[actor.tile])


def dots_of(state):
    present = (maze.DOT_MASK & state.dots).any(axis=1)
    return list(zip(maze.ROW[present].tolist(), maze.COLUMN[present].tolist(), strict=True))


def beside(cell, way):
    return cell[0] + STEPS[way][0], (cell[1] + STEPS[way][1]) % 28


def exits(cell):
    return [way for way in range(4) if beside(cell, way) in FLOOR]


@functools.cache
def search(cell, heading, start=0):
    """Breadth first, never turning back: the distance to each cell."""
    distances, seen, queue = {}, set(), collections.deque([(cell, heading, start)])
    while queue:
        cell, heading, distance = queue.popleft()
        if (cell, heading) not in seen:
            seen.add((cell, heading))
            distances.setdefault(cell, distance)
            queue += [(beside(cell, w), w, distance + 1) for w in exits(cell) if w != heading ^ 1]
    return distances


def search_from(ghost):
    row, column = cell_of(ghost)
    if (row, column) in FLOOR:
        return search((row, column), int(ghost.heading) ^ int(ghost.reversing))
    return search((11, 13), 2, row - 11 + abs(column - 13))


def closeness(distances, cells):
    return 1 - (min([63, *(distances.get(cell, 63) for cell in cells)]) / 63) ** 0.5


def expected_move(state, way):
    flags = [way in exits(cell_of(state)), way == state.heading, way == state.heading ^ 1]
    if not flags[0]:
        return flags + [0] * 17
    junction = entered = beside(cell_of(state), way)
    ahead = search(entered, way, 1)
    while len(exits(junction)) < 3:
        (way,) = set(exits(junction)) - {way ^ 1}
        junction = beside(junction, way)
    dots = dots_of(state)
    threats = [
        [ghost] * (ghost.mode in (ROAMING, LEAVING) and not ghost.frightened)
        for ghost in state.ghosts
    ]
    goals = [
        [junction],
        dots,
        [dot for dot in dots if maze.LAYOUT[dot] == "o"],
        [(17, 13)] if state.fruit_left else [],
        [cell_of(ghost) for ghost in state.ghosts if ghost.frightened],
        *(map(cell_of, threat) for threat in threats),
    ]
    return [
        *flags,
        *(closeness(ahead, cells) for cells in goals),
        *(
            sum(closeness(search_from(ghost), [cell]) for ghost in threat)
            for cell in (entered, junction)
            for threat in threats
        ),
    ]


def expected_planes(state):
    planes = np.zeros((31, 28, 8), np.uint8)
    planes[..., 0] = maze.LAYOUT == "#"
    planes[cell_of(state)][1] = 1
    for dot in dots_of(state):
        planes[dot][3 if maze.LAYOUT[dot] == "o" else 2] = 1
    for ghost in state.ghosts:
        if ghost.mode < EYES:
            planes[cell_of(ghost)][5 if ghost.frightened else 4] = 1
    planes[12, 13:15, 6] = planes[13:16, 11:17, 6] = 1
    planes[17, 13, 7] = state.fruit_left > 0
    return planes


def test_moves_match_a_breadth_first_search(samples):
    for state, features in samples:
        expected = [expected_move(state, way) for way in range(4)]
        np.testing.assert_allclose(features["moves"], expected, atol=1e-6)


def test_no_dots_are_infinitely_far(scenario):
    moves = scenario(bare=True).wait().timestep.obs["moves"]
    np.testing.assert_allclose(moves[:, 4:8], 0, atol=1e-6)


def test_game_features(scenario):
    game = scenario(3, level=8, pacman=(5, 6), dots_eaten=200, lives=2, bare=True)
    game.set(fright_left=16, ghosts_eaten=3, phase=1, phase_steps=195)
    game.put("inky", 29, 6, mode=EYES).wait()
    counters = [200 / 244, 2 / 4, 15 / 60, 3 / 4, 1, 5 / 20, 1 / 2, 1, 7 / 21, 600 / 640]
    places = np.array([(5, 6), (11, 13), (14, 13), (29, 5), (14, 15)]) / (31, 28)
    expected = [*counters, 0, 0, 1, 0, *places.flat]
    np.testing.assert_allclose(game.timestep.obs["game"], expected, atol=1e-6)


def test_grid_matches_a_plain_drawing(samples):
    for state, _ in samples:
        np.testing.assert_array_equal(observe_grid(state)["planes"], expected_planes(state))


def test_actors_on_one_tile_do_not_erase_each_other(scenario):
    game = scenario(pacman=(1, 1), blinky=(1, 1), pinky=(1, 1), inky=(1, 1), clyde=(1, 1))
    game.set("inky", frightened=True).set("clyde", mode=EYES)
    assert observe_grid(game.state)["planes"][1, 1].tolist() == [0, 1, 1, 0, 1, 1, 0, 0]


@pytest.mark.parametrize(("difficulty", "longest_fright"), [(2, 36), (3, 60)])
def test_grid_scalars(scenario, difficulty, longest_fright):
    game = scenario(difficulty, fright_left=9, lives=4, ghosts_eaten=3, dots_eaten=61)
    expected = [9 / longest_fright, 4 / 3, 3 / 4, 1 / 4, 2 / 3]
    np.testing.assert_allclose(observe_grid(game.state)["scalars"], expected, atol=1e-6)


def test_stacked_grids_run_oldest_first(scenario):
    game, push = scenario(pacman=(23, 13)), jax.jit(frame_stack.push, static_argnums=3)
    history, _ = frame_stack.start(observe_grid(game.state), 4)
    frames = [expected_planes(game.state)] * 4
    for _ in range(6):
        history, stacked = push(history, observe_grid(game.wait().state), False, 4)
        frames.append(expected_planes(game.state))
        np.testing.assert_array_equal(stacked["planes"], np.concatenate(frames[-4:], axis=-1))


@pytest.fixture(scope="module", params=["pixels", "render"])
def picture(request, compiled):
    """Draws a scenario as `[row, column, y, x, colour]`: a block of pixels for each tile."""
    scale = {"pixels": 3, "render": 12}[request.param]
    draw = jax.jit(compiled.env.render) if scale == 12 else lambda state: observe_pixels(state.game)

    def blocks(game):
        image = np.asarray(draw(game.env_state))
        assert (image.shape, image.dtype) == ((33 * scale, 28 * scale, 3), np.uint8)
        return image.reshape(33, scale, 28, scale, 3).swapaxes(1, 2).astype(int)

    return blocks


def cells_with(blocks, colour):
    return np.argwhere((abs(blocks[:31] - colour).max(axis=-1) < 25).any(axis=(2, 3)))


def changed(blocks, others):
    return np.argwhere((blocks != others).any(axis=(2, 3, 4)))


def assert_centred(cells, cell):
    assert list(cell) in cells.tolist()
    assert abs(cells - cell).max() <= 1


def test_each_actor_is_drawn_on_its_tile(scenario, picture):
    places = dict(zip(COLOURS, [(5, 6), (29, 20), (1, 1), (20, 26), (8, 9)], strict=True))
    blocks = picture(scenario(**places))
    for name, cell in places.items():
        assert_centred(cells_with(blocks, COLOURS[name]), cell)


def test_frightened_ghosts_are_blue_and_eyes_have_no_body(scenario, picture):
    game = scenario(fright_left=30).put("blinky", 5, 6, frightened=True)
    without_eyes = picture(game.put("pinky", 23, 13, mode=EYES))
    blocks = picture(game.put("pinky", 29, 6, mode=EYES))
    assert [5, 6] in cells_with(blocks, BLUE).tolist()
    assert [29, 6] in changed(blocks, without_eyes).tolist()
    assert not cells_with(blocks, COLOURS["blinky"]).size
    assert not cells_with(blocks, COLOURS["pinky"]).size


@pytest.mark.parametrize("name", ["pacman", "blinky"])
@pytest.mark.parametrize("column", [0, 27])
def test_no_sprite_wraps_round_at_the_tunnel(scenario, picture, name, column):
    elsewhere = picture(scenario().put(name, 1, 6))
    cells = changed(picture(scenario().put(name, 14, column, "U")), elsewhere)
    assert_centred(cells[cells[:, 0] > 2], (14, column))


def test_each_dot_is_drawn_on_its_tile(scenario, picture):
    dots = np.argwhere(np.isin(maze.LAYOUT, list(".o"))).tolist()
    bare = picture(scenario(bare=True))
    for kept in (dots[::3], dots[1::3], dots[2::3]):
        assert changed(picture(scenario().leave_dots(*map(tuple, kept))), bare).tolist() == kept


def test_fruit_and_lives_are_shown(scenario, picture):
    start = picture(scenario())
    assert_centred(changed(picture(scenario(fruit_left=5)), start), (17, 13))
    assert_centred(changed(picture(scenario(lives=2)), start), (31, 5))


def test_the_scene_spells_out_the_score_and_level(scenario, compiled):
    scene = jax.jit(compiled.env.game.scene)
    shown = scene(scenario(3, level=12, score=104_350).state)
    assert (shown.score.tolist(), shown.level.tolist()) == ([0, 1, 0, 4, 3, 5, 0], [0, 1, 2])
    assert scene(scenario(dots_eaten=243).eat().state).level.tolist() == [0, 0, 1]
