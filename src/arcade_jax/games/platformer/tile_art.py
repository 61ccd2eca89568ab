"""The pictures of tiles, skies and numerals, painted once with Pillow."""

import functools
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from arcade_jax.games.platformer import kinds

SIZE = 16
HEIGHT, WIDTH = 240, 256
INK, GOLD, PALE_GOLD, DARK_GOLD = "#22202e", "#ffc933", "#fff3b0", "#b9770e"


class _Palette(NamedTuple):
    """A theme's colours. Those in threes are dark, middle and light."""

    sky: tuple[str, str]  # at the top and at the bottom
    distance: tuple[str, str]  # far and near
    soil: tuple[str, str, str]
    turf: tuple[str, str, str]
    brick: tuple[str, str, str]


_GRASS = ("#2a7a45", "#4cb648", "#a4e56b")
_CLAY = ("#6e3a3a", "#c4694a", "#e8a173")
_PALETTES = {
    "overworld": _Palette(
        ("#3f8fe0", "#d2f1fb"),
        ("#a5cfe8", "#8fcfb4"),
        ("#6b4430", "#8d5c3c", "#ad7a50"),
        _GRASS,
        _CLAY,
    ),
    "underground": _Palette(
        ("#0c0e22", "#1a2444"),
        ("#182040", "#222e55"),
        ("#2c3560", "#414d80", "#5a69a0"),
        ("#1f7a80", "#35b5a8", "#9cf0d8"),
        ("#262b52", "#5f62ad", "#9094d8"),
    ),
    "treetop": _Palette(
        ("#5b55b8", "#ffd0a0"),
        ("#d9a3b0", "#a583ab"),
        ("#55362f", "#7a4e3a", "#9c6a48"),
        _GRASS,
        _CLAY,
    ),
    "castle": _Palette(
        ("#140c1c", "#431a26"),
        ("#2b1626", "#351d2e"),
        ("#44414f", "#63606f", "#7d7a89"),
        ("#44414f", "#9894a3", "#cbc7d3"),
        ("#3a2c38", "#82606a", "#ab8890"),
    ),
}
_STONE = ("#585c70", "#9aa0b2", "#d5d9e4")
_COPPER = ("#6d3b1f", "#c97b3a", "#f5c083")
_IRON = ("#22202e", "#4d5268", "#8c93ad")
_NUMERALS = "75557 26227 71747 71317 55711 74717 74757 71122 75757 75717"  # rows of 3 bits


def canvas(width: int, height: int) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    """A clear picture, and a pen for it."""
    image = Image.new("RGBA", (width, height))
    return image, ImageDraw.Draw(image)


@functools.cache
def tiles() -> np.ndarray:
    """RGBA, uint8 `[theme, tile, 16, 16, 4]`."""
    return np.array(
        [
            [_tile(tile, _PALETTES[theme]) for tile in range(kinds.NUM_TILES)]
            for theme in kinds.THEMES
        ]
    )


@functools.cache
def skies() -> np.ndarray:
    """Backgrounds that repeat across, uint8 `[theme, 240, 256, 3]`."""
    return np.array([_sky(theme) for theme in kinds.THEMES])


@functools.cache
def numerals() -> np.ndarray:
    """The ten digits, each with a space after it, bool `[10, 10, 8]`."""
    rows = np.array([list(map(int, digit)) for digit in _NUMERALS.split()])
    return (rows[..., None] & (4, 2, 1, 0) > 0).repeat(2, axis=1).repeat(2, axis=2)


def _tile(tile: int, palette: _Palette) -> Image.Image:
    image, pen = canvas(SIZE, SIZE)
    match tile:
        case kinds.GROUND | kinds.TURF:
            pen.rectangle((0, 0, 15, 15), palette.soil[1])
            for x, y, shade in ((2, 8, 0), (10, 12, 0), (12, 3, 2), (5, 13, 2), (7, 2, 0)):
                pen.rectangle((x, y, x + 2, y + 1), palette.soil[shade])
            if tile == kinds.TURF:
                _fringe(pen, 3, palette.turf)
        case kinds.TREETOP:
            _fringe(pen, 12, palette.turf)
            for x, y in ((2, 5), (10, 8), (11, 3)):
                pen.line((x, y, x + 1, y + 1, x + 2, y), palette.turf[0])
        case kinds.TRUNK:
            pen.rectangle((5, 0, 10, 15), palette.soil[1])
            pen.line((10, 0, 10, 15), palette.soil[0])
            pen.line((6, 2, 6, 9), palette.soil[2])
        case kinds.BRICK:
            pen.rectangle((0, 0, 15, 15), palette.brick[0])
            for x, y in ((0, 0), (8, 0), (-4, 8), (4, 8), (12, 8)):
                pen.rectangle((x, y, x + 6, y + 6), palette.brick[1])
                pen.line((x, y, x + 6, y), palette.brick[2])
        case kinds.STONE | kinds.USED_BLOCK | kinds.CANNON_BASE:
            _block(pen, _STONE if tile == kinds.STONE else _IRON)
        case kinds.COIN_BLOCK | kinds.ITEM_BLOCK:
            _block(pen, (DARK_GOLD, GOLD, PALE_GOLD))
            pen.polygon((7, 3, 8, 3, 12, 7, 8, 12, 7, 12, 3, 7), "#ffffff", DARK_GOLD)
        case kinds.COIN:
            pen.ellipse((3, 2, 12, 13), GOLD, DARK_GOLD)
            pen.line((6, 5, 6, 9), PALE_GOLD, 2)
        case kinds.PIPE_TOP_LEFT | kinds.PIPE_TOP_RIGHT | kinds.PIPE_LEFT | kinds.PIPE_RIGHT:
            _pipe(pen, *divmod(tile - kinds.PIPE_TOP_LEFT, 2))
        case kinds.CANNON_TOP:
            pen.rectangle((0, 2, 15, 13), _IRON[1], _IRON[0])
            pen.line((1, 4, 14, 4), _IRON[2])
            pen.rectangle((5, 0, 10, 15), _COPPER[1], _COPPER[0])
        case kinds.LAVA | kinds.LAVA_SURFACE:
            pen.rectangle((0, 5 * (tile == kinds.LAVA_SURFACE), 15, 15), "#f04a1e")
            pen.line((3, 11, 6, 11), "#ff9a2e")
            if tile == kinds.LAVA_SURFACE:
                pen.line((0, 5, 4, 3, 8, 5, 12, 6, 15, 5), GOLD, 3)
        case kinds.POLE | kinds.FLAG:
            pen.rectangle((0, 0, 2, 15), _STONE[2])
            pen.line((2, 0, 2, 15), _STONE[0])
            if tile == kinds.FLAG:
                pen.polygon((3, 0, 15, 6, 3, 12), "#ff4f6d", "#a81e45")
    return image


def _fringe(pen: ImageDraw.ImageDraw, depth: int, colours: tuple[str, str, str]) -> None:
    for x in (0, 8):
        pen.ellipse((x, depth - 3, x + 7, depth + 3), colours[1], colours[0])
    pen.rectangle((0, 0, 15, depth), colours[1])
    pen.line((0, 0, 15, 0), colours[2])


def _block(pen: ImageDraw.ImageDraw, colours: tuple[str, str, str]) -> None:
    pen.rounded_rectangle((0, 0, 15, 15), 1, colours[1], colours[0])
    pen.line((1, 13, 1, 1, 13, 1), colours[2])


def _pipe(pen: ImageDraw.ImageDraw, lower: int, right: int) -> None:
    """One quarter of a copper pipe."""
    x = -SIZE * right
    pen.rectangle((x + 1, -1, x + 30, 16), _COPPER[1], _COPPER[0])
    pen.rectangle((x + 5, 0, x + 8, 15), _COPPER[2])
    pen.rectangle((x + 25, 0, x + 29, 15), "#a05c2a")
    if not lower:
        pen.rectangle((x, 0, x + 31, 6), _COPPER[1], _COPPER[0])
        for rivet in range(3, 30, 6):
            pen.rectangle((x + rivet, 2, x + rivet + 1, 3), _COPPER[2])


def _sky(theme: str) -> np.ndarray:
    palette = _PALETTES[theme]
    ends = (Image.new("RGB", (WIDTH, HEIGHT), colour) for colour in palette.sky)
    top, bottom = ends
    image = Image.composite(bottom, top, Image.linear_gradient("L").resize((WIDTH, HEIGHT)))
    pen = ImageDraw.Draw(image)
    if theme == "castle":
        for x in range(0, WIDTH, 64):
            pen.rectangle((x, 0, x + 13, HEIGHT), palette.distance[1])
            pen.rounded_rectangle((x + 29, 92, x + 48, 140), 9, "#2f2a52", palette.distance[0], 2)
        return np.array(image)
    turn = 2 * np.pi * np.arange(WIDTH) / WIDTH
    ridges = (
        140 + 20 * np.sin(2 * turn) + 9 * np.sin(5 * turn + 1),
        182 + 12 * np.sin(3 * turn + 2) + 8 * np.sin(turn),
    )
    for ridge, colour in zip(ridges, palette.distance, strict=True):
        for x, crest in enumerate(ridge.round()):
            pen.line((x, crest, x, HEIGHT), colour)
    if theme == "underground":
        for x, length in ((8, 70), (50, 100), (95, 64), (150, 88), (205, 110)):
            pen.polygon((x, 0, x + 40, 0, x + 20, length), palette.distance[0])
    else:
        for x, y in ((20, 52), (110, 84), (190, 40)):
            pen.rounded_rectangle((x, y, x + 46, y + 10), 5, "#f2f0fa")
            pen.ellipse((x + 8, y - 8, x + 27, y + 8), "#f2f0fa")
            pen.ellipse((x + 22, y - 4, x + 38, y + 8), "#f2f0fa")
    return np.array(image)
