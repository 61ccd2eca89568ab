"""Each observation against a plain NumPy drawing, over recorded play."""

import jax
import numpy as np
import pytest
from games.checked_play import observers

import arcade_jax
from arcade_jax.games.snake import art
from arcade_jax.games.snake.game import Snake

MOVES = [(-1, 0), (1, 0), (0, -1), (0, 1)]


def observed(record, size, observe):
    """Pairs of a state and its observation, among them crashes and a full board."""
    _, states, timesteps = record(size)
    draw = np.random.default_rng(0).choice
    kinds = (states.crashed & (states.length > 5), states.crashed, timesteps.success, states.x >= 0)
    picks = np.concatenate([draw(np.argwhere(kind), 60) for kind in kinds if kind.any()])
    states = jax.tree.map(lambda leaf: leaf[*picks.T], states)
    batch = states, jax.device_get(observe(states))
    return [jax.tree.map(lambda leaf, i=i: leaf[i], batch) for i in range(len(picks))]


def seen(record, game):
    return observed(record, game.size, observers(game)[1])


def cells(state):
    """The time to vacate by `(x, y)`, and the food's place if there is any."""
    size = state.size
    body = {(cell % size, cell // size): int(time) for cell, time in enumerate(state.body)}
    return body, None if state.won else (state.food % size, state.food // size)


def order(time, state):
    return -(-255 * time // int(state.length))


def test_features(record):
    for state, obs in seen(record, Snake("features", 6)):
        (body, food), x, y = cells(state), state.x, state.y
        walls = [{0: 1, 5: 2}.get(at, 0) for at in (x, y)]
        ways = [[0, 2, 1][sign] for sign in np.sign(np.subtract(food or (x, y), (x, y)))]
        beside = [body.get(at, 0) > 0 for at in [(x, y - 1), (x, y + 1), (x - 1, y), (x + 1, y)]]
        assert obs.tolist() == walls + ways + beside


@pytest.mark.parametrize("size", [6, 16])
def test_grid(record, size):
    for state, obs in seen(record, Snake("grid", size)):
        body, food = cells(state)
        for (x, y), time in body.items():
            marks = [time > 0, time == state.length, time == 1, (x, y) == food]
            assert obs[y, x].tolist() == [*(255 * mark for mark in marks), order(time, state)]


@pytest.mark.parametrize(("size", "view"), [(6, 9), (16, 5)])
def test_egocentric(record, size, view):
    for state, obs in seen(record, Snake(size=size, view=view)):
        (body, food), head = cells(state), np.array([state.x, state.y])
        ahead = np.array(MOVES[state.heading])
        right = np.array([-ahead[1], ahead[0]])
        for row, column in np.ndindex(view, view):
            at = tuple(head + (view // 2 - row) * ahead + (column - view // 2) * right)
            expected = [51 * min(body.get(at, 5), 5), order(body.get(at, 0), state)]
            assert obs["planes"][row, column].tolist() == [*expected, 255 * (at == food)]

        axes, last = np.array([ahead, right]), size - 1
        tail = next(at for at, time in body.items() if time == 1)
        to_food, to_tail = axes @ ((food or head) - head), axes @ (tail - head)
        from_walls = axes @ head + last * (axes.sum(axis=1) < 0)  # those behind and on the left
        scalars = [to_food / last, to_tail / last, 2 * from_walls / last - 1, np.sign(to_food)]
        scalars += [from_walls % 2, [state.length / size**2], np.eye(4)[state.heading]]
        np.testing.assert_allclose(obs["scalars"], np.concatenate(scalars).clip(-1, 1), atol=1e-6)


def test_pixels_show_each_cell_joined_to_its_neighbours_along_the_body(record):
    tiles = art.tiles(7)
    for state, obs in seen(record, Snake("pixels", 6))[::3]:
        body, food = cells(state)
        snake = [*sorted((at for at in body if body[at]), key=body.get)]
        snake += [(state.x, state.y)] * bool(state.crashed)
        kinds = {food: art.FOOD}
        for index, (x, y) in enumerate(snake[:-1]):
            joined = {*snake[max(index - 1, 0) : index + 2]} - {(x, y)}
            kinds[x, y] = art.BODY + sum(1 << MOVES.index((a - x, b - y)) for a, b in joined)
        kinds[snake[-1]] = (art.CRASHED_HEAD if state.crashed else art.HEAD) + state.heading
        rows = [
            [
                tiles[(x + y) % 2 if (x, y) in body else art.BORDER, kinds.get((x, y), art.EMPTY)]
                for x in range(-1, 7)
            ]
            for y in range(-1, 7)
        ]
        np.testing.assert_array_equal(obs, np.vstack([np.hstack(row) for row in rows]))


def test_a_scene_keeps_to_its_spec(record):
    game = Snake(size=6)
    for _, scene in observed(record, 6, jax.jit(jax.vmap(game.scene))):
        for leaf, spec in zip(*map(jax.tree.leaves, (scene, game.scene_spec)), strict=True):
            assert (leaf.shape, leaf.dtype) == (spec.shape, spec.dtype)
            assert spec.low <= leaf.min() <= leaf.max() <= spec.high


def test_the_smallest_board_keeps_the_env_contract():
    arcade_jax.check_env(arcade_jax.make("snake", size=3, actions="relative"))
