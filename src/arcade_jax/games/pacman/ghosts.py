"""How the ghosts choose targets, steer and move."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.arrays import look_up, once, select
from arcade_jax.games.pacman import maze, paths
from arcade_jax.games.pacman.levels import TILE
from arcade_jax.games.pacman.maze import DOWN, LEFT, RIGHT, UP
from arcade_jax.games.pacman.state import (
    BLINKY,
    CLYDE,
    ENTERING,
    EYES,
    INKY,
    LEAVING,
    PINKY,
    ROAMING,
    WAITING,
    Ghost,
    State,
)

_CORNERS = ((0, 25), (0, 2), (30, 27), (30, 0))
_ARCADE_CORNERS = ((-4, 25), (-4, 2), (31, 27), (31, 0))
_CLOCKWISE = (UP, RIGHT, DOWN, LEFT)


def _frightened_turns() -> np.ndarray:
    """`[arcade, set of exits, random byte]`: the way that a frightened ghost takes."""
    turns = np.zeros((2, 16, 256), np.int32)
    for exits in range(1, 16):
        ways = [way for way in range(4) if exits >> way & 1]
        turns[0, exits] = np.resize(ways, 256)
        # The arcade draws any direction, and turns clockwise from there until one is open.
        orders = [np.roll(_CLOCKWISE, -draw) for draw in range(4)]
        firsts = [next(way for way in order if way in ways) for order in orders]
        turns[1, exits] = np.resize(firsts, 256)
    return turns


_FRIGHTENED_TURNS = _frightened_turns()


def target(state: State, name: int) -> tuple[Array, Array]:
    """The row and column that a ghost steers toward. They may lie off the board."""
    ghost = state.ghosts[name]
    row, column = maze.place(state.tile)
    chase = state.chasing
    # In the arcade an overflow makes "ahead" point left as well when Pac-Man faces up.
    row_step = look_up(maze.ROW_STEP, state.heading)
    column_step = look_up(maze.COLUMN_STEP, state.heading) - (state.arcade & (state.heading == UP))

    if name == BLINKY:
        chase |= state.elroy > 0
    elif name == PINKY:
        row, column = row + 4 * row_step, column + 4 * column_step
    elif name == INKY:
        blinky_row, blinky_column = maze.place(state.ghosts[BLINKY].tile)
        row = 2 * (row + 2 * row_step) - blinky_row
        column = 2 * (column + 2 * column_step) - blinky_column
    elif name == CLYDE:
        down, across = maze.separation(ghost.tile, state.tile)
        chase &= jnp.where(state.arcade, down * down + across * across >= 64, down + across > 8)

    corner = select(state.arcade, _ARCADE_CORNERS[name], _CORNERS[name])
    doorstep = maze.ROW[maze.DOORSTEP], maze.COLUMN[maze.DOORSTEP]
    return select(ghost.mode == EYES, doorstep, select(chase, (row, column), corner))


def move(state: State, random_word: Array) -> State:
    """Moves each ghost that has the charge for it by one tile."""
    random_bytes = [(random_word >> 8 * name & 255).astype(jnp.int32) for name in range(4)]
    return state.replace(ghosts=tuple(_move(state, *pair) for pair in enumerate(random_bytes)))


def _move(state: State, name: int, random_byte: Array) -> Ghost:
    ghost = state.ghosts[name]
    charge = ghost.charge + _speed(state, name)
    moves = charge >= TILE

    # Through the door ghosts take the shortest way, as the tile game's eyes do all the way home.
    home = jnp.where(state.arcade, maze.GHOST_HOMES[name], maze.DOOR)
    goal = jnp.where(ghost.mode == LEAVING, maze.DOORSTEP, home)
    at_door = (ghost.mode == EYES) & ((ghost.tile == maze.DOORSTEP) | ~state.arcade)
    mode = jnp.where(at_door, ENTERING, ghost.mode)
    heading = jnp.where(
        (mode == LEAVING) | (mode == ENTERING),
        look_up(paths.TOWARD, goal, ghost.tile),
        _steer(state, name, random_byte),
    )
    heading, moves = once(heading), once(moves)
    tile = once(jnp.where(moves, look_up(maze.NEIGHBOUR, ghost.tile, heading), ghost.tile))

    came_out = (mode == LEAVING) & (tile == goal)
    came_home = (mode == ENTERING) & (tile == goal)
    return ghost.replace(
        tile=tile,
        heading=jnp.where(came_out, LEFT, jnp.where(moves, heading, ghost.heading)),
        charge=charge - TILE * moves,
        mode=jnp.where(came_out, ROAMING, jnp.where(came_home, WAITING, mode)),
        reversing=ghost.reversing & ~(moves & (mode == ROAMING)),
    )


def _speed(state: State, name: int) -> Array:
    ghost, level = state.ghosts[name], state.level
    speed = level.ghost_speed + (level.elroy_boost * state.elroy if name == BLINKY else 0)
    speed = jnp.where(ghost.frightened, level.frightened_speed, speed)
    row, column = maze.place(ghost.tile)
    in_tunnel = (row == 14) & ((column <= 5) | (column >= 22))
    speed = jnp.where(in_tunnel, level.tunnel_speed, speed)
    speed = jnp.where(ghost.mode == LEAVING, level.house_speed, speed)
    return jnp.where(ghost.mode == WAITING, 0, jnp.where(ghost.mode >= EYES, TILE, speed))


def _steer(state: State, name: int, random_byte: Array) -> Array:
    """The way that a ghost on the floor would go."""
    ghost = state.ghosts[name]
    row, column = maze.place(ghost.tile)
    back = ghost.heading ^ 1
    all_exits = maze.exits(ghost.tile)
    exits = all_exits & ~(1 << back)
    at_random = look_up(_FRIGHTENED_TURNS, state.arcade, exits, random_byte)

    no_upward_turn = ((row == 11) | (row == 23)) & ((column == 12) | (column == 15))
    exits &= ~((state.arcade & (ghost.mode == ROAMING) & no_upward_turn) * (1 << UP))

    # A step lowers the squared distance most where the target lies furthest in its direction.
    target_row, target_column = target(state, name)
    down, across = target_row - row, target_column - column
    heading, best = back, jnp.int32(-(2**30))
    for way, gain in [(UP, -down), (LEFT, -across), (DOWN, down), (RIGHT, across)]:
        better = (exits >> way & 1 == 1) & (gain > best)
        heading, best = select(better, (way, gain), (heading, best))

    heading = jnp.where(ghost.frightened, at_random, heading)
    return jnp.where(ghost.reversing & (all_exits >> back & 1 == 1), back, heading)
