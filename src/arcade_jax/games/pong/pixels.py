"""The pixel observation: Atari preprocessing's result, without the full picture in between.

Preprocessing takes the brighter of two grey frames at each pixel, and shrinks that by averaging
over areas. Averaging is linear, so the result is a sum of what each thing adds to the background.
All that moves lies in six upright strips, two for the paddles and four for the ball's columns in
the two frames, and a strip shrinks to the product of a profile down the rows and one across.
"""

import functools

import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.env import look_up
from arcade_jax.games.pong import picture
from arcade_jax.games.pong.picture import BACKGROUND, HEIGHT, WHITE, WIDTH, Scene

_GREYS = np.rint(picture.PALETTES @ (0.2989, 0.587, 0.114)).astype(np.int32)
_BITS = 11  # Shares of a row or column are in fixed point, so that every device gives the same.


def pixels(before: Scene, now: Scene, size: int) -> Array:
    """Returns two successive scenes pooled and shrunk to uint8 `[size, size, 1]`."""
    greys_before, greys_now = look_up(_GREYS, before.palette), look_up(_GREYS, now.palette)
    greys = jnp.maximum(greys_before, greys_now)
    background, contrast = greys[BACKGROUND], greys - greys[BACKGROUND]

    walls = _fixed(_shrinker(HEIGHT, size) @ picture.wall_rows(), 2 * _BITS)
    image = (background << 2 * _BITS) + contrast[WHITE] * walls[:, None]
    header = _header(before, now, background, contrast, size)
    image += jnp.pad(header, ((0, size - len(header)), (0, 0)))
    strips = (
        *_paddle_strips(before, now, greys_before - background, greys_now - background, size),
        *_ball_strips(before, now, contrast, size),
    )
    for down, across in strips:
        image += down[:, None] * across
    rounded = (image + (1 << 2 * _BITS - 1)) >> 2 * _BITS
    return rounded.astype(jnp.uint8)[..., None]


def _header(before: Scene, now: Scene, background: Array, contrast: Array, size: int) -> Array:
    """What the notch and the scores add to the top rows."""
    notch, numerals = _header_tables(size)
    header = -background * notch
    for side, table in enumerate(numerals):
        header += contrast[side] * look_up(table, before.scores[side] + now.scores[side])
    return header


def _paddle_strips(
    before: Scene, now: Scene, contrast_before: Array, contrast_now: Array, size: int
) -> list[tuple[Array, Array]]:
    """Each paddle in both frames, less the rows that this counts twice."""
    (top_before, bottom_before), (top, bottom) = before.paddle_rows, now.paddle_rows
    shared_top = jnp.maximum(top_before, top)
    shared_bottom = jnp.maximum(jnp.minimum(bottom_before, bottom), shared_top)
    old, new = contrast_before[:2], contrast_now[:2]
    gains = jnp.stack([old, new, -jnp.minimum(old, new)])
    tops = jnp.stack([top_before, top, shared_top])
    bottoms = jnp.stack([bottom_before, bottom, shared_bottom])
    rows = _shares_before(HEIGHT, size)
    down = jnp.sum(gains[..., None] * (look_up(rows, bottoms) - look_up(rows, tops)), axis=0)
    columns, lefts = _shares_before(WIDTH, size), np.array(picture.PADDLE_LEFTS)
    return list(zip(down, columns[lefts + picture.PADDLE_WIDTH] - columns[lefts], strict=True))


def _ball_strips(
    before: Scene, now: Scene, contrast: Array, size: int
) -> list[tuple[Array, Array]]:
    """What each pixel of either ball adds to the background or paddle behind it."""
    reach = np.arange(-1, picture.BALL_HEIGHT, dtype=np.int32)[:, None, None]  # with the seam
    rows = jnp.stack([before.ball_top, now.ball_top])[:, None] + reach  # [5, 2, 1]
    columns = jnp.stack([before.ball_columns, now.ball_columns])  # [2, 2]
    lit_now = now.ball_covers(rows, columns)
    lit = jnp.where(
        np.array([[True], [False]]), before.ball_covers(rows, columns) & ~lit_now, lit_now
    )
    gains = contrast[WHITE]
    for side in range(2):
        behind = before.paddle_covers(side, rows, columns) | now.paddle_covers(side, rows, columns)
        gains -= behind * contrast[side]
    row_shares = look_up(np.diff(_shares_before(HEIGHT, size), axis=0), rows)
    down = jnp.sum((lit * gains)[..., None] * row_shares, axis=0)
    across = look_up(np.diff(_shares_before(WIDTH, size), axis=0), columns)
    return [(down[i, j], across[i, j]) for i in range(2) for j in range(2)]


@functools.cache
def _header_tables(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The notch, and each side's pooled numerals by the sum of its score in the two frames."""
    masks = np.stack([picture.score_masks(side) for side in range(2)])
    _, scores, height, _ = masks.shape
    sums = np.arange(2 * scores - 1)
    pooled = masks[:, sums // 2] | masks[:, (sums + 1) // 2]
    down = _shrinker(HEIGHT, size)[:, :height]
    down, across = down[down.any(axis=1)], _shrinker(WIDTH, size).T
    notch = picture.notch_mask()[:height]
    return _fixed(down @ notch @ across, 2 * _BITS), _fixed(down @ pooled @ across, 2 * _BITS)


def _shares_before(length: int, size: int) -> np.ndarray:
    """How much of each shrunk pixel lies before each original one, `[length + 1, size]`."""
    return _fixed(np.pad(_shrinker(length, size).T.cumsum(axis=0), ((1, 0), (0, 0))), _BITS)


@functools.cache
def _shrinker(length: int, size: int) -> np.ndarray:
    """The matrix that averages `length` pixels down to `size`."""
    edges = np.arange(length + 1) * size / length - np.arange(size)[:, None]
    return np.diff(edges.clip(0, 1), axis=1)


def _fixed(values: np.ndarray, bits: int) -> np.ndarray:
    return np.rint(values * 2**bits).astype(np.int32)
