"""The units of length, and the kinds of tiles and of moving things."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
from jax import Array

# Lengths are in 1/256 of a pixel, and y grows downward. A body is placed by the middle of its feet.
PIXEL_BITS, TILE_BITS = 8, 12
PIXEL, TILE = 1 << PIXEL_BITS, 1 << TILE_BITS
ROWS = 16  # Row 0 is the empty sky above the screen.
SCREEN_COLUMNS = 16
START_COLUMN = 2
START_X = START_COLUMN * TILE + TILE // 2

THEMES = ("overworld", "underground", "treetop", "castle")

AIR, COIN, LAVA, LAVA_SURFACE, TRUNK, POLE, FLAG = range(7)
# Tiles are solid from here on.
GROUND, TURF, STONE, TREETOP, BRICK, COIN_BLOCK, ITEM_BLOCK, USED_BLOCK = range(7, 15)
PIPE_TOP_LEFT, PIPE_TOP_RIGHT, PIPE_LEFT, PIPE_RIGHT, CANNON_TOP, CANNON_BASE = range(15, 21)
NUM_TILES = 21
LOOSE_TILES = (COIN, BRICK, COIN_BLOCK, ITEM_BLOCK)  # those that the player can change

NOTHING, WALKER, SNAIL, HOPPER, SHELL, SLIDING_SHELL, PLANT, CANNON, CANNONBALL = range(9)
FIRE_BAR, SHUTTLE, LIFT, BERRY, PEPPER, FIREBALL = range(9, 15)
NUM_KINDS = 15
WALKING = (WALKER, SNAIL, HOPPER)
STOMPABLE = (*WALKING, SLIDING_SHELL, CANNONBALL)
HARMFUL = (*STOMPABLE, PLANT, FIRE_BAR)
PLATFORMS = (SHUTTLE, LIFT)
ITEMS = (BERRY, PEPPER)


def among(kind: Array, *kinds: int) -> Array:
    """Whether `kind` is one of `kinds`, as one shift of a constant."""
    return (sum(1 << each for each in kinds) >> kind) & 1 == 1


def by_kind(kind: Array, values: Mapping[int, Any], default: Any = 0) -> Array:
    """Returns `values.get(kind, default)` by comparisons, which vectorise as a gather does not."""
    for each, value in values.items():
        default = jnp.where(kind == each, value, default)
    return default
