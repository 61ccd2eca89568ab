"""Drawn scenarios, and long play against a snake kept as a Python list."""

import hypothesis
import jax
import numpy as np
import pytest
from hypothesis import strategies

import arcade_jax
from arcade_jax.games.snake import bitboard
from arcade_jax.games.snake.game import SIZES

ENV = arcade_jax.make("snake", obs="features", size=4)
PARAMS = ENV.default_params
KEY = jax.random.key(0)
KEYS = jax.random.split(KEY, 20_000)
MOVES = {"L": (-1, 0), "R": (1, 0), "U": (0, -1), "D": (0, 1)}
START = jax.device_get(jax.jit(ENV.reset)(KEY, PARAMS)[0])
step = jax.jit(ENV.step)
nth = jax.jit(jax.vmap(bitboard.nth, (None, 0)))


def words(cells, count):
    bits = sum(1 << int(cell) for cell in cells)
    return tuple(np.uint32(bits >> 32 * index & 0xFFFFFFFF) for index in range(count))


def board(drawing):
    """Rows of a 4 x 4 board. The snake runs from its tail `a` to its head, and `*` is food."""
    cells = drawing.replace(" ", "")
    body = np.uint8([ord(cell) - ord("a") + 1 if cell.isalpha() else 0 for cell in cells])
    head, length = body.argmax(), body.max()
    numbers = {
        "x": head % 4,
        "y": head // 4,
        "heading": [-1, 1, -4, 4].index(head - np.argmax(body == length - 1)),
        "length": length,
        "tail": cells.index("a"),
        "food": cells.index("*"),
    }
    game = START.game.replace(
        body=body,
        free=words(np.flatnonzero(body == 0), 1),
        **{name: np.int32(number) for name, number in numbers.items()},
    )
    return START.replace(game=game)


def drawn(state):
    cells = "".join(
        chr(ord("a") + count - 1) if count else "." for count in state.game.body.tolist()
    )
    return " ".join(cells[row : row + 4] for row in range(0, 16, 4))


def play(state, moves, params=PARAMS):
    for move in moves:
        state, timestep = step(KEY, state, np.int32("LRUD".index(move)), params)
    return state, timestep


@pytest.mark.parametrize(
    ("before", "moves", "after", "reward"),
    [
        ("abc. .... .... ...*", "RDL", "...a ..cb .... ....", -0.1),
        (".... abc* .... ....", "R", ".... abcd .... ....", 100),
        ("ab.. dc.. .... ...*", "U", "da.. cb.. .... ....", -0.1),  # where the tail was
    ],
)
def test_a_safe_move(before, moves, after, reward):
    state, timestep = play(board(before), moves)
    assert (drawn(state), timestep.reward, timestep.last) == (after, np.float32(reward), False)


@pytest.mark.parametrize(
    ("before", "move"),
    [
        (".abc *... .... ....", "R"),  # The food is on the next cell in memory.
        ("...* cba. .... ....", "L"),
        (".abc .... .... ...*", "U"),
        ("*... .... .... .abc", "D"),
        ("abc. .... .... ...*", "L"),  # reversing
        ("abc. .ed. .... ...*", "U"),  # the cell before the tail
    ],
)
def test_a_fatal_move(before, move):
    state = board(before)
    after, timestep = play(state, move)
    assert (timestep.terminated, timestep.success, timestep.reward) == (True, False, -100)
    assert after.game.length == state.game.length


def test_the_last_food_wins_and_a_new_game_follows():
    state, timestep = play(board("abcd hgfe ijkl *onm"), "L")
    assert (timestep.terminated, timestep.success, timestep.reward) == (True, True, 100)
    assert (timestep.score, timestep.progress) == (13, 1)
    _, timestep = play(state, "L")
    assert (timestep.first, timestep.score) == (True, 0)


def test_the_rewards_are_params():
    params = PARAMS.replace(food_reward=1, death_reward=-2, step_reward=0.5)
    state = board("abc* .... .... ....")
    assert [play(state, move, params)[1].reward for move in "RUD"] == [1, -2, 0.5]


def test_circling_is_truncated_counting_from_the_last_meal():
    state = board("abc* .... .... ....")
    state, timestep = play(state, "R" + ("DLUR" * 4)[:-1], PARAMS.replace(patience=1))
    assert (timestep.score, timestep.last) == (1, False)
    _, timestep = play(state, "R", PARAMS.replace(patience=1))
    assert (timestep.truncated, timestep.terminated, timestep.discount) == (True, False, 1)


def test_relative_actions_turn_from_the_heading():
    env = arcade_jax.make("snake", obs="features", size=4, actions="relative")
    turn = jax.jit(jax.vmap(env.step, (None, None, 0, None)))
    for drawing, expected in {
        ".cba .... .... ...*": "LDU",
        "abc. .... .... ...*": "RUD",
        ".... .c.. .b.. .a.*": "ULR",
        ".a.. .b.. .c.. ...*": "DRL",
    }.items():
        states, _ = turn(KEY, board(drawing), np.arange(3), PARAMS)
        assert "".join("LRUD"[heading] for heading in states.game.heading) == expected


def assert_uniform(outcomes, expected):
    seen, counts = np.unique(outcomes, return_counts=True)
    assert seen.tolist() == sorted(expected)
    mean = len(outcomes) / len(expected)
    assert np.abs(counts - mean).max() < 4.5 * np.sqrt(mean)


def test_new_food_is_uniform_over_the_free_cells():
    eat = jax.jit(
        jax.vmap(lambda key, state: ENV.step(key, state, 1, PARAMS)[0].game.food, (0, None))
    )
    assert_uniform(eat(KEYS, board(".cba .d.. .ef* ....")), [0, 4, 6, 7, 8, 12, 13, 14, 15])


def test_a_start_is_uniform_over_places_and_food():
    games = jax.jit(jax.vmap(lambda key: ENV.reset(key, PARAMS)[0].game))(KEYS)
    heads = [4 * y + x for y in range(4) for x in (2, 3)]
    starts = [16 * at + food for at in heads for food in range(16) if not at - 2 <= food <= at]
    assert_uniform(16 * (4 * games.y + games.x) + games.food, starts)


@hypothesis.given(strategies.sets(strategies.integers(0, 99), min_size=1))
def test_a_bitboard_gives_its_cells_in_order(cells):
    found = nth(words(cells, 4), np.arange(100, dtype=np.uint32))
    assert found.tolist()[: len(cells)] == sorted(cells)


@pytest.mark.parametrize("size", [6, 16])
def test_a_hamiltonian_route_fills_the_board_in_time(record, size):
    _, _, timesteps = jax.tree.map(lambda leaf: leaf[0], record(size))
    # A snake that starts against the route reverses at once.
    ends = np.flatnonzero(timesteps.last & (timesteps.score > 0))
    assert len(ends) > 0
    assert timesteps.success[ends].all()
    assert (timesteps.score[ends] == size**2 - 3).all()


def test_play_matches_a_snake_kept_as_a_list(record):
    size, endings = 6, set()
    actions, states, timesteps = record(size)
    snake, food = [], None
    for at in np.ndindex(actions.shape):
        if timesteps.first[at]:
            snake = [(states.x[at] - back, states.y[at]) for back in (2, 1, 0)]
        elif not snake or at[1] == 0:  # A recording leaves out its first frame.
            snake = []
            continue
        else:
            (x, y), (across, down) = snake[-1], MOVES["LRUD"[actions[at]]]
            head = (x + across, y + down)
            ate = head == food
            snake = snake if ate else snake[1:]
            crashed = head in snake or not (min(head) >= 0 and max(head) < size)
            snake = snake if crashed else [*snake, head]
            won = len(snake) == size**2
            assert (timesteps.terminated[at], timesteps.success[at]) == (crashed or won, won)
            assert timesteps.reward[at] == np.float32(-100 if crashed else 100 if ate else -0.1)
            assert ate or states.food[at] == food[1] * size + food[0]
            endings.add((crashed, won))
        food = tuple(divmod(states.food[at], size))[::-1]
        assert timesteps.success[at] or food not in snake
        cells = [y * size + x for x, y in snake]
        assert states.body[at][cells].tolist() == list(range(1, len(snake) + 1))
        assert (np.count_nonzero(states.body[at]), states.tail[at]) == (len(snake), cells[0])
        assert tuple(word[at] for word in states.free) == words({*range(size**2)} - {*cells}, 2)
    assert len(endings) == 3


def test_every_cell_is_placed_as_by_division():
    for size in SIZES:
        cells = np.arange(size**2, dtype=np.int32)
        x, y = START.game.replace(body=cells).place(cells)
        np.testing.assert_array_equal((y, x), np.divmod(cells, size))


@pytest.mark.parametrize(
    "option",
    [
        {"obs": "ram"},
        {"actions": "diagonal"},
        {"size": 2},
        {"size": 33},
        {"size": 10.0},
        {"view": 8},
        {"view": 65},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(arcade_jax.InputError, match=next(iter(option))):
        arcade_jax.make("snake", **option)
