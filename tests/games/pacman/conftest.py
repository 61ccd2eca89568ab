"""One compiled step for all scenarios, and samples of recorded play."""

import functools
import types

import jax
import numpy as np
import pytest
from games import checked_play, recordings

import arcade_jax
from arcade_jax.envs.arrays import at
from arcade_jax.games.pacman import maze
from arcade_jax.games.pacman.state import ROAMING

WAYS = "UDLR"
GHOSTS = ("blinky", "pinky", "inky", "clyde")
STILL = -(10**9)  # a charge that never reaches a move
key = functools.cache(jax.random.key)


class Scenario:
    """A game with its actors placed as `(row, column, heading)`.

    An actor that is not placed keeps still where it starts, until a death or a new maze.
    """

    def __init__(self, compiled, difficulty=2, *, level=1, params=None, bare=False, **fields):
        self.compiled = compiled
        self.params = compiled.env.default_params.replace(difficulty=difficulty, **params or {})
        self.env_state, self.timestep = jax.device_get(compiled.reset(key(0), self.params))
        self.steps_played = 0
        self.set(levels_cleared=level - 1)
        for name in ("pacman", *GHOSTS):
            if name in fields:
                self.put(name, *fields.pop(name))
            else:
                self.set(name, charge=STILL)
        if bare:
            self.leave_dots()
        self.set(**fields)

    @property
    def state(self):
        return self.env_state.game

    def __getitem__(self, part):
        if part in GHOSTS:
            return self.state.ghosts[GHOSTS.index(part)]
        return {"pacman": self.state, "house": self.state.house}[part]

    def set(self, part="pacman", **fields):
        old = self[part]
        new = old.replace(
            **{name: np.asarray(value, getattr(old, name).dtype) for name, value in fields.items()}
        )
        if part in GHOSTS:
            ghosts = (new if name == part else self[name] for name in GHOSTS)
            new = self.state.replace(ghosts=tuple(ghosts))
        elif part == "house":
            new = self.state.replace(house=new)
        self.env_state = self.env_state.replace(game=new)
        return self

    def put(self, name, row, column, way="L", **fields):
        assert maze.TILE_AT[row, column] >= 0, "that is a wall"
        fields = {"charge": 0} | ({"mode": ROAMING} if name in GHOSTS else {}) | fields
        return self.set(name, tile=maze.TILE_AT[row, column], heading=WAYS.index(way), **fields)

    def freeze(self, *names):
        for name in names:
            self.set(name, charge=STILL)
        return self

    def leave_dots(self, *cells):
        """Removes all other dots without counting them as eaten."""
        masks = maze.DOT_MASK[[maze.TILE_AT[cell] for cell in cells]]
        return self.set(dots=np.bitwise_or.reduce(masks))

    def play(self, moves):
        for way in moves:
            self.steps_played += 1
            self.env_state, self.timestep = jax.tree.map(
                np.asarray,
                self.compiled.step(
                    key(self.steps_played),
                    self.env_state,
                    np.int32(WAYS.index(way)),
                    self.params,
                ),
            )
        return self

    def wait(self, steps=1):
        return self.play("L" * steps)

    def steps_until(self, happened, limit=300):
        return next((step for step in range(1, limit + 1) if happened(self.wait())), None)

    def eat(self, count=1, cell=(1, 1)):
        """Feeds Pac-Man the same dot, once a step, while he keeps still."""
        for _ in range(count):
            self.put("pacman", *cell, charge=STILL).leave_dots(cell).wait()
        return self

    def die(self):
        return self.put("blinky", *self.where(), charge=STILL).freeze("pacman").wait()

    def where(self, name="pacman"):
        return int(maze.ROW[self[name].tile]), int(maze.COLUMN[self[name].tile])

    def route(self, name, moves):
        """The headings of an actor's next moves from tile to tile."""
        route = ""
        for _ in range(moves):
            tile = self[name].tile
            assert self.steps_until(lambda game, tile=tile: game[name].tile != tile, limit=5)
            route += WAYS[self[name].heading]
        return route


@pytest.fixture(scope="session")
def compiled():
    env = arcade_jax.make("pacman")
    reset, step = checked_play.compiled(env)
    return types.SimpleNamespace(env=env, reset=reset, step=step)


@pytest.fixture
def scenario(compiled):
    return lambda *arguments, **options: Scenario(compiled, *arguments, **options)


@pytest.fixture(scope="session")
def samples():
    """Pairs of a state and its features, with a share for each mode of a ghost."""
    steps = recordings.recording("pacman").steps
    states, random = steps.after.game, np.random.default_rng(1)
    kinds = [states.fruit_left > 0, states.dots_eaten > 230]
    for ghost in states.ghosts:
        kinds += [ghost.frightened, ghost.reversing]
    kinds += [states.ghosts[1].mode == mode for mode in range(5)]
    picks = [tuple(pick) for kind in kinds for pick in random.choice(np.argwhere(kind), 6)]
    return [at((states, steps.timesteps.obs), pick) for pick in picks]
