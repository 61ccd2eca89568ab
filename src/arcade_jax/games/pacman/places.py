"""The `places` observation: `features`, and where everyone is as classes, for world models."""

import jax.numpy as jnp
from jax import Array

from arcade_jax.envs.env import Spec
from arcade_jax.games.pacman import features, maze
from arcade_jax.games.pacman.state import State

SPEC = features.SPEC | {
    "tiles": Spec.classes(maze.NUM_TILES, 5),
    "headings": Spec.classes(4, 5),
    "frightened": Spec.classes(2, 4),
}


def observe(state: State) -> dict[str, Array]:
    """Adds the `tiles` and `headings` of Pac-Man and the ghosts, and who is `frightened`."""
    # As in `features`, a ghost that is about to reverse counts as facing the other way already.
    headings = [state.heading, *(ghost.heading ^ ghost.reversing for ghost in state.ghosts)]
    return features.observe(state) | {
        "tiles": jnp.stack([actor.tile for actor in state.actors]),
        "headings": jnp.stack(headings),
        "frightened": jnp.stack([ghost.frightened for ghost in state.ghosts]),
    }
