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

from arcade_jax.envs.arrays import look_up
from arcade_jax.games.pong import picture
from arcade_jax.games.pong.picture import BACKGROUND, HEIGHT, WHITE, WIDTH, Scene

type Strips = tuple[Array, Array | np.ndarray]
"""Profiles down the rows and across the columns, both int32 `[strips, size]`."""

_GREYS = np.rint(picture.PALETTES @ (0.2989, 0.587, 0.114)).astype(np.int32)
_BITS = 11  # Shares of a row or column are in fixed point, so that every device gives the same.


def pixels(before: Scene, now: Scene, size: int) -> Array:
    """Returns two successive scenes pooled and shrunk to uint8 `[size, size, 1]`."""
    greys = look_up(_GREYS, jnp.stack([before.palette, now.palette]))  # [frame, thing]
    background = greys[:, BACKGROUND].max()
    contrasts = greys - background
    contrast = contrasts.max(axis=0)

    walls = picture.wall_rows() @ _shares(HEIGHT, size) << _BITS
    image = (background << 2 * _BITS) + contrast[WHITE] * walls[:, None]
    # The header's last row is blank, and stands in for all below it. Padding would not be fused.
    header = _header(before, now, background, contrast, size)
    image += jnp.take(header, jnp.arange(size), axis=0, mode="clip")
    for downs, acrosses in (
        _paddle_strips(before, now, contrasts, size),
        _ball_strips(before, now, contrast, size),
    ):
        for down, across in zip(downs, acrosses, strict=True):
            image += down[:, None] * across
    rounded = (image + (1 << 2 * _BITS - 1)) >> 2 * _BITS
    return rounded.astype(jnp.uint8)[..., None]


def _header(before: Scene, now: Scene, background: Array, contrast: Array, size: int) -> Array:
    """What the two scores and the notch add to the top rows."""
    # A score rises by at most 1 in a frame, so the sum of the two tells what both were.
    variants = jnp.append(before.scores + now.scores, 0)
    gains = jnp.append(contrast[:2], -background)
    layers = look_up(_header_layers(size), np.arange(3), variants)
    return jnp.sum(gains[:, None, None] * layers, axis=0)


def _paddle_strips(before: Scene, now: Scene, contrasts: Array, size: int) -> Strips:
    """Each paddle in both frames, less the rows that this counts twice."""
    (top_before, bottom_before), (top, bottom) = before.paddle_rows, now.paddle_rows
    shared_top = jnp.maximum(top_before, top)
    shared_bottom = jnp.maximum(jnp.minimum(bottom_before, bottom), shared_top)
    tops = jnp.stack([top_before, top, shared_top])
    bottoms = jnp.stack([bottom_before, bottom, shared_bottom])
    gains = jnp.stack([*contrasts[:, :2], -contrasts[:, :2].min(axis=0)])
    above = np.pad(_shares(HEIGHT, size).cumsum(axis=0, dtype=np.int32), ((1, 0), (0, 0)))
    down = jnp.sum(gains[..., None] * (look_up(above, bottoms) - look_up(above, tops)), axis=0)
    columns = np.add.outer(picture.PADDLE_LEFTS, range(picture.PADDLE_WIDTH))
    return down, _shares(WIDTH, size)[columns].sum(axis=1, dtype=np.int32)


def _ball_strips(before: Scene, now: Scene, contrast: Array, size: int) -> Strips:
    """What each pixel of either ball adds to the background or paddle behind it."""
    reach = np.arange(-1, picture.BALL_HEIGHT, dtype=np.int32)  # The seam can add a row above.
    rows = jnp.stack([before.ball_top, now.ball_top])[:, None] + reach[:, None, None]
    columns = jnp.stack([before.ball_columns, now.ball_columns])  # [frame, column]
    lit_now = now.ball_covers(rows, columns)  # [row, frame, column]
    lit_only_before = before.ball_covers(rows, columns) & ~lit_now
    lit = jnp.where(np.array([[True], [False]]), lit_only_before, lit_now)
    gains = contrast[WHITE]
    for side in (picture.OPPONENT, picture.PLAYER):
        behind = before.paddle_covers(side, rows, columns) | now.paddle_covers(side, rows, columns)
        gains -= behind * contrast[side]
    down = jnp.sum((lit * gains)[..., None] * look_up(_shares(HEIGHT, size), rows), axis=0)
    return down.reshape(-1, size), look_up(_shares(WIDTH, size), columns).reshape(-1, size)


@functools.cache
def _header_layers(size: int) -> np.ndarray:
    """Each side's numerals by the sum of its two scores, and the notch: `[3, 43, rows, size]`."""
    masks = np.stack([picture.score_masks(side) for side in (picture.OPPONENT, picture.PLAYER)])
    _, scores, height, _ = masks.shape
    sums = np.arange(2 * scores - 1)
    numerals = masks[:, sums // 2] | masks[:, (sums + 1) // 2]
    layers = np.stack(np.broadcast_arrays(*numerals, picture.notch_mask()[:height]))
    down = _shares(HEIGHT, size)[:height].T
    return down[: down.any(axis=1).sum() + 1] @ layers @ _shares(WIDTH, size)


@functools.cache
def _shares(length: int, size: int) -> np.ndarray:
    """How much of each shrunk pixel each original one fills, int32 `[length, size]`."""
    filled = np.subtract.outer(np.arange(length + 1) * size / length, np.arange(size)).clip(0, 1)
    return np.diff(np.rint(filled * 2**_BITS).astype(np.int32), axis=0)
