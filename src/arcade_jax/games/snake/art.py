"""The picture of each kind of cell, painted once in NumPy at any scale."""

import functools

import numpy as np

# The kinds of tile. A body has one for each set of sides that it joins, as bits by heading. A head
# has one for each heading, and four more for after a crash.
EMPTY, FOOD, BODY, HEAD, CRASHED_HEAD = 0, 1, 2, 18, 22
# What a tile lies on. The floor is chequered.
GROUNDS = LIGHT_FLOOR, DARK_FLOOR, BORDER = range(3)

_GROUND_COLOURS = ((32, 41, 58), (27, 35, 50), (71, 85, 112))
_SKIN, _FACE, _HURT = (74, 201, 126), (150, 235, 160), (250, 176, 74)
_APPLE, _SHINE, _LEAF = (239, 71, 84), (255, 176, 176), (132, 204, 80)
_WHITE, _PUPIL = (255, 255, 255), (18, 22, 32)
_SAMPLES = 4  # along each side of a pixel, to smooth the edges
_GIRTH = 0.36  # from the middle of the body to its edge, in cells

type Layers = list[tuple[np.ndarray, tuple[int, int, int]]]
"""Masks and their colours, the lowest first."""


@functools.cache
def tiles(scale: int) -> np.ndarray:
    """Every tile on every ground, uint8 `[grounds, tiles, scale, scale, 3]`."""
    y, x = (np.indices((scale * _SAMPLES,) * 2) + 0.5) / (scale * _SAMPLES) - 0.5
    # For each heading, how far ahead of the cell's middle a point is, and how far to one side.
    frames = [(-x, abs(y)), (x, abs(y)), (-y, abs(x)), (y, abs(x))]
    kinds: list[Layers] = [[], _apple(x, y)]
    kinds += [_body(frames, joins) for joins in range(16)]
    kinds += [_head(ahead, aside, colour) for colour in (_FACE, _HURT) for ahead, aside in frames]
    return np.array([[_paint(kind, ground, scale) for kind in kinds] for ground in _GROUND_COLOURS])


def _apple(x: np.ndarray, y: np.ndarray) -> Layers:
    return [
        (np.hypot(x, y - 0.05) < 0.35, _APPLE),
        (np.hypot(x + 0.13, y + 0.07) < 0.07, _SHINE),
        (np.hypot(x - 0.1, 2 * (y + 0.32) + x - 0.1) < 0.16, _LEAF),
    ]


def _body(frames: list[tuple[np.ndarray, np.ndarray]], joins: int) -> Layers:
    arms = [
        (ahead > 0) & (aside < _GIRTH)
        for heading, (ahead, aside) in enumerate(frames)
        if joins >> heading & 1
    ]
    return [(mask, _SKIN) for mask in (np.hypot(*frames[0]) < _GIRTH, *arms)]


def _head(ahead: np.ndarray, aside: np.ndarray, colour: tuple[int, int, int]) -> Layers:
    return [
        ((ahead < 0) & (aside < _GIRTH), _SKIN),
        (np.hypot(ahead, aside) < 0.45, colour),
        (np.hypot(ahead - 0.1, aside - 0.2) < 0.14, _WHITE),
        (np.hypot(ahead - 0.14, aside - 0.2) < 0.08, _PUPIL),
    ]


def _paint(layers: Layers, ground: tuple[int, int, int], scale: int) -> np.ndarray:
    canvas = np.full((scale * _SAMPLES, scale * _SAMPLES, 3), ground)
    for mask, colour in layers:
        canvas[mask] = colour
    pixels = canvas.reshape(scale, _SAMPLES, scale, _SAMPLES, 3).mean(axis=(1, 3))
    return np.rint(pixels).astype(np.uint8)
