"""Programs that the platformer's tests share, so that each is compiled once."""

import jax
import numpy as np
import pytest
from games import recordings
from games.checked_play import assert_all_hold, joined
from games.platformer.properties import with_power

from arcade_jax.envs.arrays import at
from arcade_jax.games.platformer import bank, controls, level, rules, search

FRAMES, COLUMNS, SPAWNS = 500, 240, 40


@jax.jit
def _frames(world, buttons, levels):
    def frame(world, buttons):
        world = rules.step(world, buttons, levels)
        return world, world

    return jax.lax.scan(frame, world, buttons)[1]


@pytest.fixture(scope="session")
def play():
    """Plays a drawn level frame by frame, and returns the world after each.

    Each row goes on to the right with its last character. Moves are pairs of an action's name and
    a number of frames, and the last action is held up to the next multiple of 500 frames.
    """

    def play(drawing, *moves, clock=400, **player):
        rows = [row.ljust(COLUMNS, row[-1]) for row in drawing.split()]
        levels = bank.build([level.parse("\n".join(rows))])
        pad = lambda array, size: np.take(array, range(size), axis=1, mode="clip")  # noqa: E731
        levels = levels.replace(
            tiles=pad(levels.tiles, COLUMNS + 32),
            columns=pad(levels.columns, COLUMNS + 32),
            spawns=pad(levels.spawns, SPAWNS),
        )
        world = jax.device_get(jax.jit(rules.start)(levels, np.int32(0), clock))
        changes = {
            name: getattr(world.player, name).dtype.type(value) for name, value in player.items()
        }
        world = world.replace(player=world.player.replace(**changes))
        held = [controls.ACTIONS[name] for name, count in moves for _ in range(count)] or [0]
        parts = []
        for first in range(0, len(held), FRAMES):
            buttons = np.take(np.int32(held), range(first, first + FRAMES), mode="clip")
            parts.append(jax.device_get(_frames(world, buttons, levels)))
            world = jax.tree.map(lambda leaf: leaf[-1], parts[-1])
        return joined(parts)

    return play


@pytest.fixture(scope="session")
def env():
    return recordings.arena("platformer").env


@pytest.fixture(scope="session")
def roll_out(env):
    """Plays actions `[T, 32]` from the start of each level, with the invariants checked."""
    arena = recordings.arena("platformer")

    def roll_out(actions, *, power=0, **settings):
        random = np.random.RandomState(0)
        state, timestep = arena.start(random, settings | {"level_weights": np.eye(32)})
        start = state.replace(game=with_power(state.game, np.full(32, power))), timestep
        chunks = list(arena.play(random, settings, start, actions))
        assert_all_hold(joined(arena.judge(chunk)[0] for chunk in chunks))
        steps = at(joined(chunks), slice(len(actions)))
        return steps.after, steps.timesteps

    return roll_out


@pytest.fixture(scope="session")
def solutions(env):
    return [search.stored_solutions()[name] for name in env.game.level_names]


@pytest.fixture(scope="session")
def replays(roll_out, solutions):
    """The stored solutions, and idle steps after each."""
    steps = max(map(len, solutions)) + 2
    return roll_out(np.array([each + [0] * (steps - len(each)) for each in solutions]).T, sticky=0)


@pytest.fixture(scope="session")
def romps(roll_out):
    """Random play, mostly to the right, by players who begin with fire."""
    draws = np.random.default_rng(0).choice([*range(12), *[3, 4] * 8], (200, 32))
    return roll_out(draws.repeat(3, axis=0), power=2)
