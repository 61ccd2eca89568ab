"""What can be seen of a game, and its picture."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array
from jax.typing import ArrayLike

from arcade_jax.envs.arrays import look_up, once
from arcade_jax.envs.env import Spec
from arcade_jax.games.pacman import art, levels, maze
from arcade_jax.games.pacman.state import EYES, State

SCALE = 12
_FLASHING_STEPS = 12
_PANEL_ROWS = 2


class Scene(struct.PyTreeNode):
    """Categorical values only. The actors are Pac-Man and then the ghosts."""

    tiles: Array  # int32 [5]
    headings: Array  # int32 [5]
    looks: Array  # int32 [4]; of the ghosts
    dots: Array  # bool [244]
    fruit: Array  # int32 []; 0 for none, else 1 + its kind
    lives: Array  # int32 []
    score: Array  # int32 [7]; digits
    level: Array  # int32 [3]; digits


SCENE_SPEC = Scene(
    tiles=Spec.classes(maze.NUM_TILES, 5),
    headings=Spec.classes(4, 5),
    looks=Spec.classes(4, 4),
    dots=Spec.classes(2, maze.NUM_DOTS),
    fruit=Spec.classes(1 + len(levels.FRUIT_POINTS)),
    lives=Spec.classes(5),
    score=Spec.classes(10, 7),
    level=Spec.classes(10, 3),
)
_DOT_WORDS, _DOT_BITS = (
    table[maze.BIT_OF_CELL > 0]
    for table in np.broadcast_arrays(maze.WORD_OF_ROW[:, None], maze.BIT_OF_CELL)
)
_DOT_ROWS, _DOT_COLUMNS = np.nonzero(maze.BIT_OF_CELL)


def scene(state: State) -> Scene:
    """Takes the scene from a state."""
    flash = (state.fright_left < _FLASHING_STEPS) & (state.fright_left & 2 == 0)
    fright = jnp.where(flash, art.FLASHING, art.FRIGHTENED)
    looks = [
        jnp.where(
            ghost.mode >= EYES, art.EYES_ONLY, jnp.where(ghost.frightened, fright, art.NORMAL)
        )
        for ghost in state.ghosts
    ]
    won = state.game_over & (state.lives > 0)  # so no further level has begun
    return Scene(
        tiles=jnp.stack([actor.tile for actor in state.actors]),
        headings=jnp.stack([actor.heading for actor in state.actors]),
        looks=jnp.array(looks, jnp.int32),
        dots=state.dots[_DOT_WORDS] & _DOT_BITS != 0,
        fruit=jnp.where(state.fruit_left > 0, 1 + state.level.fruit, 0),
        lives=state.lives,
        score=_digits(state.score, 7),
        level=_digits(state.levels_cleared + ~won, 3),
    )


def draw(scene: Scene) -> Array:
    """The picture for people: the board, with the score and level beside the lives."""
    pictures = art.paint(SCALE)
    image = draw_board(scene, SCALE)
    for digits, first_column in [(scene.score, 11), (scene.level, 24)]:
        for place, digit in enumerate(digits):
            shown = digits[: place + 1].any() | (place == len(digits) - 1)
            sprite = look_up(pictures.digits, digit) * shown
            image = _stamp(image, sprite, maze.HEIGHT + 0.5, first_column + place, SCALE)
    return image


def draw_board(scene: Scene, scale: int) -> Array:
    """The maze and all in it, above a strip that shows the lives."""
    pictures = art.paint(scale)
    image = _draw_maze(scene.dots, pictures)
    fruit = look_up(pictures.fruits, scene.fruit)
    image = _stamp(image, fruit, maze.ROW[maze.FRUIT], maze.COLUMN[maze.FRUIT], scale)
    for life in range(levels.MOST_LIVES):
        sprite = pictures.pacman[maze.RIGHT, 1] * (life < scene.lives)
        image = _stamp(image, sprite, maze.HEIGHT + 0.5, 1 + 2 * life, scale)

    rows, columns = maze.place(scene.tiles)
    sprite = look_up(pictures.pacman, scene.headings[0], (rows[0] + columns[0]) & 1)
    image = _stamp(image, sprite, rows[0], columns[0], scale)
    for actor, sprites in enumerate(pictures.ghosts, 1):
        sprite = look_up(sprites, scene.looks[actor - 1], scene.headings[actor])
        image = _stamp(image, sprite, rows[actor], columns[actor], scale)
    return image


def _digits(number: Array, count: int) -> Array:
    return number // 10 ** np.arange(count, dtype=np.int32)[::-1] % 10


def _draw_maze(dots: Array, pictures: art.Art) -> Array:
    # A row of cells becomes one word, so that each pixel is a test against a constant mask.
    columns = np.uint32(1) << np.arange(maze.WIDTH, dtype=np.uint32)
    words = jax.ops.segment_sum(dots * columns[_DOT_COLUMNS], _DOT_ROWS, maze.HEIGHT + _PANEL_ROWS)
    words = once(words.repeat(pictures.scale))
    panel = [(0, _PANEL_ROWS * pictures.scale), (0, 0), (0, 0)]
    full, empty = (
        np.pad(picture, panel, constant_values=0).reshape(len(words), -1)
        for picture in (pictures.full, pictures.empty)
    )
    shown = words[:, None] & columns.repeat(3 * pictures.scale) != 0
    return jnp.where(shown, full, empty).reshape(len(words), -1, 3)


def _stamp(image: Array, sprite: Array, row: ArrayLike, column: ArrayLike, scale: int) -> Array:
    """Draws a sprite over a tile. Its clear pixels and those past the edge are dropped."""
    offsets = np.arange(len(sprite)) - (len(sprite) - scale) // 2
    ys = jnp.int32(row * scale) + offsets[:, None]
    xs = jnp.int32(column * scale) + offsets
    ys = jnp.where(sprite.any(axis=-1), ys, -1)
    return image.at[ys, xs].set(sprite, mode="drop", wrap_negative_indices=False)
