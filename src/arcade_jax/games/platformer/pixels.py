"""The `pixels` observation: the screen in grey, drawn straight at 6 pixels a tile.

The sky is black, tiles are dark and sprites are bright, alike in every theme. A pixel takes the
brightest of what covers it, so that all sprites go in with one scatter whose order cannot matter.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from PIL import Image

from arcade_jax.envs.arrays import look_up, once
from arcade_jax.envs.env import Spec
from arcade_jax.games.platformer import drawing, kinds, sprite_art, tile_art
from arcade_jax.games.platformer.state import State

HEIGHT, WIDTH, CELL = 90, 96, 6
SPEC = Spec((HEIGHT, WIDTH, 1), np.uint8, 0, 255)

_LUMA = np.array([0.299, 0.587, 0.114])
_SHADE_BITS = 5  # so that a tile's column of 6 pixels fits a word
_SHIFTS = _SHADE_BITS * np.arange(CELL, dtype=np.int32)


def observe(state: State) -> Array:
    """Returns the image."""
    scene = drawing.scene(state)
    strips = once(look_up(_tile_strips(), scene.tiles.T)).reshape(HEIGHT // CELL, -1)
    offset = _shrunk(scene.scroll % tile_art.SIZE)
    strips = once(jax.lax.dynamic_slice_in_dim(strips, offset, WIDTH, axis=1))
    shades = (strips[:, None] >> _SHIFTS[:, None]) & (2**_SHADE_BITS - 1)
    image = once((4 * shades).astype(jnp.uint8)).reshape(-1)

    rows, columns, greys = (look_up(table, scene.looks) for table in sprite_points())
    rows += _shrunk(scene.ys - drawing.MARGIN)[:, None]
    columns += _shrunk(scene.xs - drawing.MARGIN)[:, None]
    inside = (rows >= 0) & (rows < HEIGHT) & (columns >= 0) & (columns < WIDTH)
    image = image.at[jnp.where(inside, rows * WIDTH + columns, image.size)].max(greys, mode="drop")
    return image.reshape(SPEC.shape)


@functools.cache
def tile_greys() -> np.ndarray:
    """Multiples of 4 below 128, uint8 `[tile, 6, 6]`."""
    shrunk = [
        Image.fromarray(tile).resize((CELL, CELL), Image.Resampling.BOX)
        for tile in tile_art.tiles()[0]
    ]
    colours = np.array(shrunk)
    shades = (8 + colours[..., :3] @ _LUMA * 23 / 255) * colours[..., 3] / 255
    shades[[kinds.TRUNK, kinds.LAVA, kinds.LAVA_SURFACE]] /= 2  # fainter than any floor
    return 4 * shades.round().astype(np.uint8)


@functools.cache
def sprite_points() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, columns and greys of each look's pixels, which are 128 or brighter."""
    rows, columns, colours = sprite_art.points(sprite_art.SIZE * CELL // tile_art.SIZE)
    return rows, columns, (128 + colours @ _LUMA / 2).astype(np.uint8)


def _tile_strips() -> np.ndarray:
    """Each column of each tile as a word, int32 `[tile, 6]`."""
    return np.asarray((tile_greys() // 4 << _SHIFTS[:, None]).sum(axis=1), np.int32)


def _shrunk(length: Array) -> Array:
    return length * CELL // tile_art.SIZE
