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

from arcade_jax.envs.arrays import look_up, once, select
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
_FACING = np.stack([_flag(np.eye(4)), _flag(np.eye(4)[np.arange(4) ^ 1])], axis=1)
_VIA = _pack(paths.DISTANCE_VIA.swapaxes(1, 2))
_TO_JUNCTION = _pack(np.take_along_axis(paths.DISTANCE_VIA, paths.JUNCTION[..., None], 2)[..., 0])
_FIXED = np.column_stack(
    [_flag(maze.OPEN), _TO_JUNCTION, _VIA[:, [maze.FRUIT, *maze.POWER_PELLETS]]]
)
"""`[tile, word]`: all that depends on Pac-Man's tile alone, for a single look-up."""
_FROM_GHOST = np.stack([_ghost_to(maze.NEIGHBOUR), _ghost_to(paths.JUNCTION)], axis=-1)
_PLACES = np.stack([maze.ROW, maze.COLUMN], axis=1)
_DOTS_BY_DIGIT = np.stack(
    [
        maze.DOT_MASK.T @ (~paths.DISTANCE_VIA.swapaxes(1, 2) >> digit & 1)
        for digit in reversed(range(FAR.bit_length()))
    ],
    axis=1,
)
"""`[tile, digit, word, move]`: the dots whose distance has a 0 in that binary digit."""
_CLOSENESS = 1 - np.sqrt(np.arange(FAR + 1, dtype=np.float32) * np.float32(1 / FAR))


def observe(state: State) -> dict[str, Array]:
    """Returns `moves`, a row for each action, and `game`."""
    return {"moves": _moves(state), "game": _game(state)}


def _moves(state: State) -> Array:
    tile = state.tile
    is_open, to_junction, to_fruit, *to_power_pellets = look_up(_FIXED, tile)
    power_left = [maze.has_dot(state.dots, at) for at in maze.POWER_PELLETS]
    to_ghosts = [look_up(_VIA, tile, ghost.tile) for ghost in state.ghosts]
    # A ghost that is about to reverse counts as facing the other way already.
    from_ghosts = [
        look_up(_FROM_GHOST, ghost.tile, ghost.heading ^ ghost.reversing, tile)
        for ghost in state.ghosts
    ]
    words = jnp.hstack(
        [
            is_open,
            look_up(_FACING, state.heading),
            to_junction,
            _nearest_dot(state),
            _least(to_power_pellets, power_left),
            jnp.where(state.fruit_left > 0, to_fruit, _NONE),
            _least(to_ghosts, [ghost.frightened for ghost in state.ghosts]),
            *(
                jnp.where(ghost.dangerous, word, _NONE)
                for column in (to_ghosts, *zip(*from_ghosts, strict=True))
                for ghost, word in zip(state.ghosts, column, strict=True)
            ),
        ]
    )
    return look_up(_CLOSENESS, once(words) >> _SHIFTS[:, None] & 255)


def _least(words: list[Array], present: list[Array]) -> Array:
    """The least of each byte, among the words that are present."""
    words = [jnp.where(there, word, _NONE) for word, there in zip(words, present, strict=True)]
    masks = np.uint32(255) << _SHIFTS
    least = [functools.reduce(jnp.minimum, [word & mask for word in words]) for mask in masks]
    return functools.reduce(jnp.bitwise_or, least)


def _nearest_dot(state: State) -> Array:
    """Finds the least distance to a dot one binary digit at a time, for all dots at once."""
    # The words are separate arrays over the four moves, so that the search is a single kernel.
    candidates, distance = list(state.dots), jnp.zeros(4, jnp.uint32)
    for zeros in look_up(_DOTS_BY_DIGIT, state.tile):
        nearer = [word & zero for word, zero in zip(candidates, zeros, strict=True)]
        found = functools.reduce(jnp.bitwise_or, nearer) != 0
        candidates = select(found, nearer, candidates)
        distance = 2 * distance + ~found
    return jnp.sum(once(distance) << _SHIFTS)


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
    counts, limits = zip(*counts_and_limits, strict=True)
    places = look_up(_PLACES, jnp.stack([actor.tile for actor in state.actors]))
    numbers = jnp.hstack([*(count.astype(jnp.int32) for count in counts), places.ravel()])
    limits += (maze.HEIGHT, maze.WIDTH) * len(places)
    return jnp.clip(once(numbers) / np.array(limits, np.float32), 0, 1)
