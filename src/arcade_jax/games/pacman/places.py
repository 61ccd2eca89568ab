"""The `places` observation: `features`, and where everyone is as classes, for world models."""

import jax.numpy as jnp
from jax import Array

from arcade_jax.envs.env import Spec
from arcade_jax.games.pacman import features, maze
from arcade_jax.games.pacman.state import State

SPEC = features.SPEC | {
    "rows": Spec.classes(maze.HEIGHT, 5),
    "columns": Spec.classes(maze.WIDTH, 5),
    "headings": Spec.classes(4, 5),
}


def observe(state: State) -> dict[str, Array]:
    """Returns the features, and `rows`, `columns` and `headings` of Pac-Man and the ghosts."""
    rows, columns = maze.place(jnp.stack([actor.tile for actor in state.actors]))
    headings = jnp.stack([actor.heading for actor in state.actors])
    return features.observe(state) | {"rows": rows, "columns": columns, "headings": headings}
