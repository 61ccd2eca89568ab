"""The pictures of the player and of moving things, painted once with Pillow.

Each is a *look*: a number that stands for one picture on a canvas of 96 x 96 pixels.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from arcade_jax.games.platformer import kinds, things
from arcade_jax.games.platformer.state import SMALL
from arcade_jax.games.platformer.tile_art import GOLD, INK, PALE_GOLD, canvas

SIZE = 96
FEET_ROW, FEET_COLUMN = 56, 48
BAR_ANGLES = 64
STANDING, STRIDING, JUMPING, CROUCHING, FALLEN = range(5)
POSES = 5

# Every kind has this many frames. Most have two steps facing left and two facing right; what rises
# out of a pipe or a block has one for each height in pixels.
_FRAMES = {kinds.PLANT: 25, kinds.FIRE_BAR: BAR_ANGLES, kinds.BERRY: 17, kinds.PEPPER: 17}
FIRST_LOOKS = np.cumsum([0, *(_FRAMES.get(kind, 4) for kind in range(kinds.NUM_KINDS))], dtype="i")
FIRST_PLAYER_LOOK = int(FIRST_LOOKS[-1])  # then by power, pose and facing
NUM_LOOKS = FIRST_PLAYER_LOOK + 3 * POSES * 2

_WHITE, _LEAF, _FLAME = "#ffffff", "#3fae5a", "#ff6a1f"
_DOME = (True, True, False, False)  # which corners are round


class Points(NamedTuple):
    """The pixels that each look paints, padded with ones far off any screen."""

    rows: np.ndarray  # int16 [look, point]; from the feet
    columns: np.ndarray  # int16 [look, point]
    colours: np.ndarray  # uint8 [look, point, 3]


@functools.cache
def points(size: int) -> Points:
    """All looks, on a canvas shrunk to `size`."""
    images = [np.array(look.resize((size, size), Image.Resampling.BOX)) for look in _looks()]
    places = [np.argwhere(image[..., 3] >= 100) for image in images]
    offsets = np.full((NUM_LOOKS, max(map(len, places)), 2), -1000, np.int16)
    colours = np.zeros((*offsets.shape[:2], 3), np.uint8)
    for look, (image, at) in enumerate(zip(images, places, strict=True)):
        offsets[look, : len(at)] = at - np.array([FEET_ROW, FEET_COLUMN]) * size // SIZE
        colours[look, : len(at)] = image[*at.T, :3]
    return Points(offsets[..., 0], offsets[..., 1], colours)


def _looks() -> Iterator[Image.Image]:
    for kind in range(kinds.NUM_KINDS):
        for frame in range(_FRAMES.get(kind, 4)):
            if kind == kinds.FIRE_BAR:
                yield _fire_bar(frame)
            elif kind in _FRAMES:
                yield _placed(_rising(kind), height=frame)
            else:
                yield _placed(_thing(kind, step=frame % 2), mirrored=frame < 2)
    for power in range(3):
        for pose in range(POSES):
            for facing_left in (True, False):
                yield _placed(_robot(power, pose), mirrored=facing_left)


def _placed(sprite: Image.Image, *, mirrored: bool = False, height: int = SIZE) -> Image.Image:
    """Stands a sprite on the canvas, with only its top `height` rows shown."""
    image, _ = canvas(SIZE, SIZE)
    shown = (ImageOps.mirror(sprite) if mirrored else sprite).crop((0, 0, sprite.width, height))
    image.paste(shown, (FEET_COLUMN - sprite.width // 2, FEET_ROW - sprite.height))
    return image


def _robot(power: int, pose: int) -> Image.Image:
    """The player, facing right."""
    tall = power > SMALL and pose not in (CROUCHING, FALLEN)
    height, chin = (30, 14) if tall else (16, 9)
    body, trim = (_FLAME, GOLD) if power == 2 else ("#f2f5ff", "#ff4f6d")
    image, pen = canvas(16, height)
    hip = height - (7 if tall else 3)
    for top, foot in zip(
        (5, 9), {STRIDING: (2, 11), JUMPING: (1, 8)}.get(pose, (4, 9)), strict=True
    ):
        pen.line((top, hip, foot + 1, height - 2), "#6a7396", 2)
        pen.rectangle((foot, height - 2, foot + 3, height - 1), trim)
    pen.rounded_rectangle((4 - tall, chin, 11 + tall, hip), 1, body, INK)
    if tall:
        pen.rectangle((7, chin + 4, 9, chin + 6), "#35d0e8")
    pen.line((6, 0, 6, 3), trim, 2)
    pen.rounded_rectangle((2, 2 + tall, 13, chin), 3, body, INK)
    pen.rectangle((6, chin - 5 - 3 * tall, 12, chin - 2 - tall), INK)
    for x in (8, 11):
        pen.line((x, chin - 4 - 2 * tall, x, chin - 3), trim if pose == FALLEN else "#6ff7ff")
    pen.line((11, chin + 1, 3, chin + 1, 0, chin + (2 if pose == STANDING else -1)), trim, 1 + tall)
    return ImageOps.flip(image) if pose == FALLEN else image


def _thing(kind: int, step: int) -> Image.Image:
    """A thing facing right."""
    image, pen = canvas(48 if kind in kinds.PLATFORMS else 16, 16)
    match kind:
        case kinds.WALKER:
            pen.rounded_rectangle((1, 3 + step, 14, 15), 5, "#b45be0", INK, 1, corners=_DOME)
            pen.line((4, 7 + step, 5, 5 + step), "#e9bdff")
            for x in (7, 11):
                _eye(pen, x, 8 + step)
        case kinds.SNAIL | kinds.HOPPER:
            pen.rounded_rectangle((step, 11, 15, 15), 2, "#ffe08a", INK)
            pen.rounded_rectangle((10, 3 + step, 15, 14), 2, "#ffe08a", INK)
            _eye(pen, 12, 5 + step)
            _shell(pen, (0, 2, 11, 13), 0)
            if kind == kinds.HOPPER:
                pen.polygon((8, 7, 0, 5 * step, 6, 3 * step), _WHITE, "#6a7396")
        case kinds.SHELL | kinds.SLIDING_SHELL:
            _shell(pen, (1, 2, 14, 15), 180 * step * (kind == kinds.SLIDING_SHELL))
        case kinds.CANNONBALL:
            pen.polygon((4, 4, 0, 6 + 3 * step, 4, 11), _FLAME)
            pen.ellipse((3, 2, 14, 13), "#4d5268", "#b9bfd4")
            pen.line((9, 4, 11, 6), _WHITE)
        case kinds.SHUTTLE | kinds.LIFT:
            pen.rounded_rectangle((0, 0, 47, 7), 2, GOLD if kind == kinds.LIFT else "#7fdcf0", INK)
            for x in range(5, 44, 8):
                pen.line((x, 5, x + 3, 2), INK)
        case kinds.FIREBALL:
            _flame(pen, 8, 11)
    return image


def _rising(kind: int) -> Image.Image:
    image, pen = canvas(16, 24 if kind == kinds.PLANT else 16)
    match kind:
        case kinds.PLANT:  # a thistle
            pen.line((7, 10, 7, 23), _LEAF, 2)
            pen.polygon((0, 15, 7, 20, 8, 20, 15, 15, 9, 23, 6, 23), _LEAF, "#1d6135")
            pen.polygon((2, 8, 0, 1, 5, 4, 7, 0, 10, 4, 15, 1, 13, 8), "#ff5fb0", "#8f1d5c")
            pen.ellipse((2, 6, 13, 16), "#7ed957", "#1d6135")
            for x in (4, 9):
                _eye(pen, x, 9)
        case kinds.BERRY:
            pen.ellipse((2, 4, 13, 15), "#4f7dff", INK)
            pen.line((5, 9, 6, 7), _WHITE)
            pen.polygon((7, 5, 9, 0, 14, 1), _LEAF)
        case kinds.PEPPER:
            pen.polygon((7, 3, 13, 4, 12, 11, 7, 15, 1, 14, 6, 10), "#f5352b", INK)
            pen.line((9, 5, 8, 9), PALE_GOLD)
            pen.line((10, 3, 12, 0), _LEAF, 2)
    return image


def _fire_bar(frame: int) -> Image.Image:
    image, pen = canvas(SIZE, SIZE)
    angle = 2 * np.pi * frame / BAR_ANGLES
    for reach in range(0, things.BAR_LENGTH // kinds.PIXEL + 1, 8):
        _flame(pen, *(round(SIZE / 2 + reach * part) for part in (np.cos(angle), np.sin(angle))))
    return image


def _eye(pen: ImageDraw.ImageDraw, x: int, y: int) -> None:
    pen.rectangle((x, y, x + 1, y + 2), _WHITE)
    pen.line((x + 1, y + 1, x + 1, y + 2), INK)


def _shell(pen: ImageDraw.ImageDraw, box: tuple[int, int, int, int], turn: int) -> None:
    left, top, right, bottom = box
    pen.ellipse(box, "#e8604c", INK)
    pen.arc((left + 3, top + 3, right - 3, bottom - 3), turn, turn + 280, PALE_GOLD)


def _flame(pen: ImageDraw.ImageDraw, x: int, y: int) -> None:
    pen.ellipse((x - 4, y - 4, x + 3, y + 3), _FLAME)
    pen.ellipse((x - 2, y - 2, x + 1, y + 1), PALE_GOLD)
