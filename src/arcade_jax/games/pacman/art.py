"""The maze's picture and the sprites, painted from geometry at any scale.

Lengths are in tiles. Shapes are painted several times too fine and then averaged, to smooth them.
"""

import dataclasses
import functools

import numpy as np
from scipy import ndimage

from arcade_jax.games.pacman import maze

Colour = tuple[int, int, int]

_FINE = 4
_FLOOR: Colour = (10, 10, 24)
_WALL: Colour = (26, 32, 84)
_WALL_EDGE: Colour = (84, 132, 255)
_DOOR: Colour = (255, 170, 200)
_DOT: Colour = (255, 222, 180)
_YELLOW: Colour = (255, 214, 40)
_WHITE: Colour = (245, 245, 255)
_BLUE: Colour = (50, 70, 235)
_GREEN: Colour = (90, 200, 100)
_GHOSTS = [(255, 70, 70), (255, 160, 225), (70, 225, 235), (255, 165, 70)]
_FRUITS = [
    *[(225, 40, 80), (255, 100, 120), (255, 175, 120), (150, 220, 70)],
    *[(165, 100, 235), (80, 170, 255), (250, 225, 110), (215, 225, 235)],
]
# The lit segments of each digit, as bits: top, upper right, lower right, bottom, and so on round.
_SEGMENTS = (0x3F, 0x06, 0x5B, 0x4F, 0x66, 0x6D, 0x7D, 0x07, 0x7F, 0x6F)

NORMAL, FRIGHTENED, FLASHING, EYES_ONLY = range(4)
"""A ghost's looks."""


@dataclasses.dataclass(frozen=True)
class Art:
    """All pictures at one scale. A sprite is `[S, S, 3]`, centred on its tile; black is clear."""

    scale: int  # pixels a tile
    empty: np.ndarray  # the maze with no dots
    full: np.ndarray  # with all of them
    pacman: np.ndarray  # [heading, mouth open]
    ghosts: np.ndarray  # [ghost, look, heading]
    fruits: np.ndarray  # [1 + kind]; the first is blank
    digits: np.ndarray  # [digit]


@functools.cache
def paint(scale: int) -> Art:
    """Paints everything with `scale` pixels a tile."""
    side = scale + 2 * max(1, round(scale / 5))
    y, x = (np.indices((side * _FINE,) * 2) + 0.5 - side * _FINE / 2) / (scale * _FINE)
    looks, headings = range(4), range(4)
    return Art(
        scale,
        *_mazes(scale),
        pacman=np.array([[_pacman(x, y, way, gap) for gap in (0.2, 0.8)] for way in headings]),
        ghosts=np.array(
            [
                [[_ghost(x, y, colour, look, way) for way in headings] for look in looks]
                for colour in _GHOSTS
            ]
        ),
        fruits=np.array([_sprite((x > 9, _WHITE)), *(_fruit(x, y, colour) for colour in _FRUITS)]),
        digits=np.array([_digit(x, y, segments) for segments in _SEGMENTS]),
    )


def _picture(*layers: tuple[np.ndarray, Colour]) -> np.ndarray:
    fine = np.full((*layers[0][0].shape, 3), _FLOOR, np.uint8)
    for inside, colour in layers:
        fine[inside] = colour
    height, width = np.array(fine.shape[:2]) // _FINE
    return fine.reshape(height, _FINE, width, _FINE, 3).mean(axis=(1, 3)).astype(np.uint8)


def _sprite(*layers: tuple[np.ndarray, Colour]) -> np.ndarray:
    picture = _picture(*layers)
    return picture * (picture != _FLOOR).any(axis=-1, keepdims=True)


def _mazes(scale: int) -> tuple[np.ndarray, np.ndarray]:
    size = scale * _FINE

    def cells(kind: str) -> np.ndarray:
        return np.isin(maze.LAYOUT, kind).repeat(size, axis=0).repeat(size, axis=1)

    y, x = (np.indices(cells("#").shape, np.float32) % size + 0.5) / size - 0.5
    # Blurring the walls and cutting at a level both thins them and rounds their corners.
    depth = ndimage.gaussian_filter(cells("#").astype(np.float32), 0.3 * size, mode="nearest")
    walls = [
        (cells("=") & (abs(y) < 0.1), _DOOR),
        (depth > 0.72, _WALL_EDGE),
        (depth > 0.85, _WALL),
    ]
    radius = np.hypot(x, y)
    dots = (cells(".") & (radius < max(0.14, 0.6 / scale))) | (cells("o") & (radius < 0.42))
    return _picture(*walls), _picture(*walls, (dots, _DOT))


def _pacman(x: np.ndarray, y: np.ndarray, heading: int, gap: float) -> np.ndarray:
    ahead = x * maze.COLUMN_STEP[heading] + y * maze.ROW_STEP[heading]
    aside = x * maze.ROW_STEP[heading] + y * maze.COLUMN_STEP[heading]
    return _sprite(((np.hypot(x, y) < 0.64) & (abs(aside) > gap * (ahead + 0.12)), _YELLOW))


def _ghost(x: np.ndarray, y: np.ndarray, colour: Colour, look: int, heading: int) -> np.ndarray:
    hem = 0.52 + 0.11 * np.cos(x * 3 * np.pi / 0.6)
    body = (np.hypot(x, np.minimum(y, 0)) < 0.62) & (y < hem)

    def eyes(glance: float, radius: float) -> np.ndarray:
        across, down = maze.COLUMN_STEP[heading] * glance, maze.ROW_STEP[heading] * glance
        return np.hypot(abs(x - across) - 0.25, (y - down + 0.12) * 0.85) < radius

    if look in (FRIGHTENED, FLASHING):
        skin, face = (_BLUE, _WHITE) if look == FRIGHTENED else (_WHITE, _BLUE)
        return _sprite((body, skin), (eyes(0, 0.1) | (np.hypot(x, y - 0.22) < 0.11), face))
    return _sprite(
        (body & (look == NORMAL), colour), (eyes(0.05, 0.19), _WHITE), (eyes(0.14, 0.1), _WALL)
    )


def _fruit(x: np.ndarray, y: np.ndarray, colour: Colour) -> np.ndarray:
    return _sprite(
        (np.hypot(abs(x) - 0.1, y - 0.12) < 0.42, colour),
        (np.hypot(x - 0.18, 2 * (y + 0.42) + x - 0.18) < 0.24, _GREEN),
        (np.hypot(x + 0.22, y) < 0.09, _WHITE),
    )


def _digit(x: np.ndarray, y: np.ndarray, segments: int) -> np.ndarray:
    middles = [(0, -2), (1, -1), (1, 1), (0, 2), (-1, 1), (-1, -1), (0, 0)]
    lit = np.zeros(x.shape, bool)
    x = x + 0.25 * (segments == _SEGMENTS[1])  # a 1 stands in the middle
    for index, (across, down) in enumerate(middles):
        width, height = (0.085, 0.33) if across else (0.33, 0.085)
        bar = (abs(x - across / 4) < width) & (abs(y - down / 4) < height)
        lit |= bar & bool(segments >> index & 1)
    return _sprite((lit, _WHITE))
