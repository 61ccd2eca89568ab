"""What can be seen of a game, and its picture."""

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcade_jax.envs.arrays import look_up, once
from arcade_jax.envs.env import Spec
from arcade_jax.games.snake import art, rules
from arcade_jax.games.snake.rules import State

_PICTURE_SIDE = 384  # at most


class Scene(struct.PyTreeNode):
    """Categorical values only."""

    # int32 [size, size]; 1 + the heading with which the head left a cell of the body, else 0
    links: Array
    head: Array  # int32 [2]; x and y, counted from the wall
    heading: Array  # int32 []
    crashed: Array  # bool []
    food: Array  # int32 []; a cell, or size² for none


def scene_spec(size: int) -> Scene:
    """The spec on a board of this side."""
    return Scene(
        links=Spec.classes(1 + len(rules.HEADINGS), size, size),
        head=Spec.classes(size + 2, 2),
        heading=Spec.classes(len(rules.HEADINGS)),
        crashed=Spec.classes(2),
        food=Spec.classes(size**2 + 1),
    )


def scene(state: State) -> Scene:
    """Takes the scene from a state."""
    body = state.body.reshape(state.size, -1)
    # A head that has crashed is not in `body`, so the neck's link comes from the heading.
    links = jnp.where(body == state.length - 1, 1 + state.heading, 0)
    for heading, neighbour in enumerate(_neighbours(body)):
        links = jnp.where((body > 0) & (neighbour == body + 1), 1 + heading, links)
    return Scene(
        links=links,
        head=jnp.stack([state.x, state.y]) + 1,
        heading=state.heading,
        crashed=state.crashed,
        food=state.shown_food,
    )


def draw(scene: Scene) -> Array:
    """The picture for people."""
    return draw_board(scene, scale=_PICTURE_SIDE // (len(scene.links) + 2) & ~1)  # even, for video


def draw_board(scene: Scene, scale: int) -> Array:
    """The board in its wall, at `scale` pixels a cell: uint8 `[H, W, 3]`."""
    side = len(scene.links) + 2
    chequers = np.indices(scene.links.shape).sum(axis=0) % 2
    grounds = np.pad(chequers, 1, constant_values=art.BORDER)
    # Each line of a tile is copied whole, straight to its place: `[rows, scale, columns, bytes]`.
    lines = art.tiles(scale).reshape(len(art.GROUNDS), -1, scale, scale * 3)
    tiles = once(_tiles(scene))
    image = look_up(lines, grounds[:, None], tiles[:, None], np.arange(scale)[:, None])
    return once(image).reshape(side * scale, side * scale, 3)


def _tiles(scene: Scene) -> Array:
    """The kind of tile on each cell, walls included."""
    links = scene.links
    joins = (1 << links) >> 1
    for heading, neighbour in enumerate(_neighbours(links)):
        opposite = heading ^ 1
        joins |= (neighbour == 1 + opposite) << heading
    is_food = np.arange(links.size).reshape(links.shape) == scene.food
    tiles = jnp.where(links > 0, art.BODY + joins, jnp.where(is_food, art.FOOD, art.EMPTY))
    rows, columns = np.indices((len(links) + 2,) * 2)
    head = jnp.where(scene.crashed, art.CRASHED_HEAD, art.HEAD) + scene.heading
    is_head = (columns == scene.head[0]) & (rows == scene.head[1])
    return jnp.where(is_head, head, jnp.pad(tiles, 1, constant_values=art.EMPTY))


def _neighbours(board: Array) -> tuple[Array, ...]:
    """For each heading, what lies one move on from each cell; 0 beyond the edge."""
    padded = jnp.pad(board, 1)
    return padded[1:-1, :-2], padded[1:-1, 2:], padded[:-2, 1:-1], padded[2:, 1:-1]
