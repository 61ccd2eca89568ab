"""The `grid` observation: 8 binary planes over the maze, and 5 scalars."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from arcade_jax.envs.arrays import look_up
from arcade_jax.envs.env import Spec
from arcade_jax.games.pacman import levels, maze
from arcade_jax.games.pacman.state import EYES, State

PLANES = WALLS, PACMAN, PELLETS, POWER_PELLETS, DANGEROUS, EDIBLE, HOUSE, FRUIT = range(8)
SPEC = {
    "planes": Spec((maze.HEIGHT, maze.WIDTH, len(PLANES)), np.uint8, 0, 1, "binary"),
    "scalars": Spec((5,), np.float32, 0, levels.MOST_LIVES / levels.STARTING_LIVES),
}


def _only(plane: int, cells: np.ndarray) -> np.ndarray:
    """A picture of the maze put on one plane, with each row's planes laid end to end."""
    return (cells[..., None] * (np.array(PLANES) == plane)).reshape(maze.HEIGHT, -1)


_FIXED = _only(WALLS, maze.LAYOUT == "#") | _only(HOUSE, np.isin(maze.LAYOUT, list("=H")))
_DOT_BITS = _only(PELLETS, maze.BIT_OF_CELL * (maze.LAYOUT == ".")) | _only(
    POWER_PELLETS, maze.BIT_OF_CELL * (maze.LAYOUT == "o")
)
_OFFSET = (maze.ROW * maze.WIDTH + maze.COLUMN) * len(PLANES)


def observe(state: State) -> dict[str, Array]:
    """Returns `planes` and `scalars`."""
    scalars = [
        state.fright_left / jnp.where(state.arcade, 60, 36),
        state.lives / levels.STARTING_LIVES,
        state.ghosts_eaten / 4,
        state.dots_eaten / maze.NUM_DOTS,
        state.heading / 3,
    ]
    return {"planes": _planes(state), "scalars": jnp.stack(scalars)}


def _planes(state: State) -> Array:
    """One vectorised pass writes the walls and dots, and a scatter adds the actors and fruit."""
    dots = state.dots[maze.WORD_OF_ROW, None] & _DOT_BITS != 0
    planes = (dots | _FIXED).astype(jnp.uint8).reshape(-1)

    things: list[tuple[ArrayLike, ArrayLike, ArrayLike]]  # tile, plane, whether shown
    things = [(state.tile, PACMAN, True), (maze.FRUIT, FRUIT, state.fruit_left > 0)]
    things += [
        (ghost.tile, jnp.where(ghost.frightened, EDIBLE, DANGEROUS), ghost.mode < EYES)
        for ghost in state.ghosts
    ]
    places = [
        jnp.where(shown, look_up(_OFFSET, tile) + plane, planes.size)
        for tile, plane, shown in things
    ]
    return planes.at[jnp.stack(places)].set(1, mode="drop").reshape(SPEC["planes"].shape)
