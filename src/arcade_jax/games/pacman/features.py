"""The `features` observation: maze distances for each move, and the game's counters.

`moves` has a row for each action. Its distances count moves along the floor by a walker who never
turns back, and are given as closeness, `1 - sqrt(distance / 63)`. So 0 means far, absent or walled
off. The columns are:

    0      1 if the move is open
    1, 2   1 if it is Pac-Man's heading; 1 if it is the way back
    3      from Pac-Man, starting with this move, to the next junction
    4      ... to the nearest dot of either kind
    5      ... to the nearest power pellet
    6      ... to the fruit
    7      ... to the nearest frightened ghost
    8-11   ... to Blinky, Pinky, Inky and Clyde, if dangerous
    12-15  from each dangerous ghost, as it is heading, to the tile that this move enters
    16-19  from each dangerous ghost, as it is heading, to the junction of column 3

`game` holds counts, each divided by a limit and clipped to [0, 1]; `_game` lists them.

For speed, the distances by way of the four moves travel together as the bytes of one word.
"""

import functools

import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.arrays import look_up, once
from arcade_jax.envs.env import Spec
from arcade_jax.games.pacman import levels, maze, paths
from arcade_jax.games.pacman.paths import FAR
from arcade_jax.games.pacman.state import EYES, State

SPEC = {"moves": Spec((4, 20), np.float32, 0, 1), "game": Spec((24,), np.float32, 0, 1)}

_SHIFTS = np.arange(0, 32, 8, dtype=np.uint32)


def _pack(distances: np.ndarray) -> np.ndarray:
    """Joins a last axis of 4 moves into one word."""
    return np.ascontiguousarray(distances, np.uint8).view("<u4")[..., 0]


def _flag(holds: np.ndarray) -> np.ndarray:
    """Packs truth values as the distances whose closeness is 1 and 0."""
    return _pack(np.where(holds, 0, FAR))


def _ghost_to(places: np.ndarray) -> np.ndarray:
    """`[ghost's tile, its heading, Pac-Man's tile]`: its distance to where each move leads."""
    floor = slice(maze.NUM_FLOOR_TILES)
    return _pack(np.where(maze.OPEN[floor], paths.GHOST_DISTANCE[:, :, places[floor]], FAR))


_NONE = _pack(np.full(4, FAR))
_OPEN = _flag(maze.OPEN)
_FACING = _flag(np.eye(4))
_VIA = _pack(paths.DISTANCE_VIA.swapaxes(1, 2))
_TO_JUNCTION = _pack(np.take_along_axis(paths.DISTANCE_VIA, paths.JUNCTION[..., None], 2)[..., 0])
_GHOST_TO_NEIGHBOUR = _ghost_to(maze.NEIGHBOUR)
_GHOST_TO_JUNCTION = _ghost_to(paths.JUNCTION)
_DOTS_BY_DIGIT = [
    (~paths.DISTANCE_VIA >> digit & 1).astype(np.uint32) @ maze.DOT_MASK
    for digit in reversed(range(FAR.bit_length()))
]
"""`[digit][tile, move, word]`: the dots whose distance has a 0 in that binary digit."""


def observe(state: State) -> dict[str, Array]:
    """Returns `moves`, a row for each action, and `game`."""
    return {"moves": _moves(state), "game": _game(state)}


def _moves(state: State) -> Array:
    tile = state.tile

    def distance_to(target: Array, present: Array) -> Array:
        return jnp.where(present, look_up(_VIA, tile, target), _NONE)

    def ghosts_to(table: np.ndarray) -> list[Array]:
        # A ghost that is about to reverse counts as facing the other way already.
        return [
            jnp.where(
                ghost.dangerous,
                look_up(table, ghost.tile, ghost.heading ^ ghost.reversing, tile),
                _NONE,
            )
            for ghost in state.ghosts
        ]

    columns = [
        look_up(_OPEN, tile),
        look_up(_FACING, state.heading),
        look_up(_FACING, state.heading ^ 1),
        look_up(_TO_JUNCTION, tile),
        _nearest_dot(state),
        _least([distance_to(at, maze.has_dot(state.dots, at)) for at in maze.POWER_PELLETS]),
        distance_to(maze.FRUIT, state.fruit_left > 0),
        _least([distance_to(ghost.tile, ghost.frightened) for ghost in state.ghosts]),
        *(distance_to(ghost.tile, ghost.dangerous) for ghost in state.ghosts),
        *ghosts_to(_GHOST_TO_NEIGHBOUR),
        *ghosts_to(_GHOST_TO_JUNCTION),
    ]
    return _closeness(_stack(columns) >> _SHIFTS[:, None] & 255)


def _stack(scalars: list[Array]) -> Array:
    """Stacks apart from what comes before and after: fused, it costs a CPU a branch an element."""
    return once(jnp.stack([once(scalar) for scalar in scalars]))


def _least(words: list[Array]) -> Array:
    """The least of each byte."""
    masks = np.uint32(255) << _SHIFTS
    least = [functools.reduce(jnp.minimum, [word & mask for word in words]) for mask in masks]
    return functools.reduce(jnp.bitwise_or, least)


def _closeness(distance: Array) -> Array:
    """1 at distance 0, falling to 0 at `FAR`."""
    return jnp.maximum(1 - jnp.sqrt(distance.astype(jnp.int32) / FAR), 0)


def _nearest_dot(state: State) -> Array:
    """Finds the least distance to a dot one binary digit at a time, for all dots at once."""
    candidates, distance = state.dots, jnp.zeros(4, jnp.uint32)
    for zeros in _DOTS_BY_DIGIT:
        nearer = candidates & look_up(zeros, state.tile)
        found = jnp.any(nearer != 0, axis=1)
        candidates = jnp.where(found[:, None], nearer, candidates)
        distance = 2 * distance + ~found
    return jnp.sum(distance << _SHIFTS)


def _game(state: State) -> Array:
    """Ten counters, whether each ghost is only eyes, and then each actor's row and column."""
    counts_and_limits = [
        (state.dots_eaten, maze.NUM_DOTS),
        (state.lives, levels.MOST_LIVES),
        (state.fright_left, 60),
        (state.ghosts_eaten, 4),
        (state.chasing, 1),
        (state.phase_left, 20),
        (state.elroy, 2),
        (state.arcade, 1),
        (state.levels_cleared, levels.NUM_DISTINCT_LEVELS),
        (state.charge, levels.TILE),
        *((ghost.mode >= EYES, 1) for ghost in state.ghosts),
    ]
    for actor in state.actors:
        counts_and_limits += zip(maze.place(actor.tile), (maze.HEIGHT, maze.WIDTH), strict=True)
    counts, limits = zip(*counts_and_limits, strict=True)
    return jnp.clip(
        _stack([count.astype(jnp.int32) for count in counts]) / np.array(limits, np.float32), 0, 1
    )
