"""Distances and routes through the maze, as look-up tables."""

import numpy as np

from arcade_jax.games.pacman import maze

FAR = 63
"""Distances stop here. It also stands for "there is none"."""

_BACK = np.arange(4) ^ 1


def _distances() -> np.ndarray:
    """`[tile, target]`: moves by the shortest way, with the door open."""
    distance = np.where(np.eye(maze.NUM_TILES), 0, FAR).astype(np.uint8)
    for _ in range(FAR):
        distance = np.minimum(distance, distance[maze.NEIGHBOUR].min(axis=1) + 1)
    return distance


def _forward_distances() -> tuple[np.ndarray, np.ndarray]:
    """Moves along the floor without ever turning back, by first move and by present heading."""
    itself = np.eye(maze.NUM_TILES, dtype=bool)[:, None]
    closed = np.where(maze.OPEN, 0, FAR).astype(np.uint8)[..., None]
    facing = np.where(itself, 0, FAR).astype(np.uint8).repeat(4, axis=1)
    allowed = np.array([np.delete(np.arange(4), back) for back in _BACK])
    for _ in range(FAR):
        via = np.clip(facing[maze.NEIGHBOUR, np.arange(4)] + 1, closed, FAR)
        facing = np.minimum(facing, via[:, allowed].min(axis=2))
    return via, facing


def _junctions() -> np.ndarray:
    """`[tile, direction]`: the next tile that way with three or more exits."""
    tile, heading = np.indices(maze.OPEN.shape)
    walking = maze.OPEN.copy()
    while walking.any():
        tile = np.where(walking, maze.NEIGHBOUR[tile, heading], tile)
        walking &= maze.OPEN[tile].sum(axis=-1) < 3
        heading = np.argmax(maze.OPEN[tile] & (heading[..., None] != _BACK), axis=-1)
    return tile.astype(np.int32)


DISTANCE = _distances()

TOWARD = DISTANCE[maze.NEIGHBOUR].argmin(axis=1).T.astype(np.int32)
"""`[target, tile]`: the first move of a shortest way, with the door open."""

# On the way out, sideways moves win ties, so that a ghost first meets the floor at the doorstep.
TOWARD[maze.DOORSTEP] = maze.RIGHT - DISTANCE[maze.NEIGHBOUR[:, ::-1], maze.DOORSTEP].argmin(axis=1)

DISTANCE_VIA, GHOST_DISTANCE = _forward_distances()
"""`[tile, first move, target]` and `[tile, heading, target]`: moves without turning back."""

# From inside the house the way leads over the doorstep, and then left.
GHOST_DISTANCE[maze.NUM_FLOOR_TILES :] = np.minimum(
    DISTANCE[maze.NUM_FLOOR_TILES :, maze.DOORSTEP, None, None]
    + GHOST_DISTANCE[maze.DOORSTEP, maze.LEFT],
    FAR,
)

JUNCTION = _junctions()
