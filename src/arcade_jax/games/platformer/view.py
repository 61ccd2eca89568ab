"""The `tiles` observation: grids of tile-sized cells that move with the player, and some numbers.

A cell holds the share of it that is covered. So a wall or an enemy slides from one cell into the
next pixel by pixel, and the same situation looks the same wherever it lies on the level's grid.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.arrays import once
from arcade_jax.envs.env import Spec
from arcade_jax.games.platformer import contact, kinds, movement, terrain, things
from arcade_jax.games.platformer.batching import batch_last, positions
from arcade_jax.games.platformer.controls import JUMP, RUN, holds
from arcade_jax.games.platformer.kinds import PIXEL, PIXEL_BITS, TILE, TILE_BITS, among
from arcade_jax.games.platformer.state import (
    ENEMY_SLOTS,
    FIERY,
    FRAMES_PER_TICK,
    ITEM_SLOT,
    SMALL,
    State,
    World,
)


class Grid(NamedTuple):
    """A grid's size, and the row and column of the cell that a small player fills."""

    rows: int
    columns: int
    own_row: int
    own_column: int


SOLID, DANGER, PRIZES = Grid(12, 12, 5, 2), Grid(8, 10, 3, 2), Grid(6, 6, 5, 1)
NEAREST = 4
FULL = 127
SPEC = {
    "solid": Spec(SOLID[:2], np.uint8, 0, 255),
    "danger": Spec(DANGER[:2], np.uint8, 0, 255),
    "prizes": Spec(PRIZES[:2], np.uint8, 0, 255),
    "things": Spec((NEAREST, 12), np.int8, -FULL, FULL),
    "player": Spec((16,), np.int8, -FULL, FULL),
}
_CELL = TILE // PIXEL


def observe(state: State) -> dict[str, Array]:
    """Returns the observation."""
    return _observe(state.world, None)


@batch_last
def _observe(world: World, _: None) -> dict[str, Array]:
    others, player = world.things, world.player
    dx, dy = map(once, contact.offsets(others, player))
    hidden = (others.kind == kinds.PLANT) & (things.plant_height(others.age) == 0)
    harmful = among(others.kind, *kinds.HARMFUL) & ~hidden
    # Things are drawn by their middles, with the player's box as low in its cell as it stands.
    across, down = dx >> PIXEL_BITS, (dy - (player.height >> 1) + TILE // 2) >> PIXEL_BITS
    platforms = _boxes(SOLID, among(others.kind, *kinds.PLATFORMS), across, down + 1, width=3)
    grids = {
        "solid": jnp.maximum(_tiles(SOLID, world, loose=False), platforms),
        "danger": _boxes(DANGER, harmful, across, down, width=1),
        "prizes": _tiles(PRIZES, world, loose=True),
    }
    grids = {name: jnp.minimum(grid, 255).astype(jnp.uint8) for name, grid in grids.items()}
    return grids | {"things": _nearest(world, dx, dy), "player": _player(world)}


def _tiles(grid: Grid, world: World, *, loose: bool) -> Array:
    """The square pixels of each cell that solid tiles cover, or loose ones."""
    left = world.player.x - TILE // 2 - grid.own_column * TILE
    top = world.player.y - TILE - grid.own_row * TILE
    xs = left + TILE * positions(grid.columns + 1, left)
    words = terrain.columns_at(world.terrain, xs)
    behind = xs >> TILE_BITS < world.camera >> TILE_BITS
    words = jnp.where(behind, 0, terrain.loose(words)) if loose else jnp.where(behind, -2, words)

    rows = terrain.row_at(top + TILE * positions(grid.rows + 1, xs))
    right_share, lower_share = (left >> PIXEL_BITS) % _CELL, (top >> PIXEL_BITS) % _CELL

    def blend(rows: Array) -> Array:
        on_left, on_right = (words[:-1] >> rows) & 1, (words[1:] >> rows) & 1
        return on_left * (_CELL - right_share) + on_right * right_share

    return blend(rows[:-1]) * (_CELL - lower_share) + blend(rows[1:]) * lower_share


def _boxes(grid: Grid, shown: Array, across: Array, down: Array, *, width: int) -> Array:
    """The most square pixels of each cell that one box covers, of a tile's height."""
    columns = _CELL * (positions(grid.columns, across) - grid.own_column)
    rows = _CELL * (positions(grid.rows, down) - grid.own_row)
    widths = jnp.clip((width + 1) * _CELL // 2 - jnp.abs(columns - across), 0, _CELL)
    heights = jnp.maximum(_CELL - jnp.abs(rows - down), 0) * shown
    widths, heights = (once(each[:, :ENEMY_SLOTS].astype(jnp.int16)) for each in (widths, heights))
    covered = heights[:, None, 0] * widths[:, 0]
    for slot in range(1, ENEMY_SLOTS):
        covered = jnp.maximum(covered, heights[:, None, slot] * widths[:, slot])
    return covered


def _nearest(world: World, dx: Array, dy: Array) -> Array:
    """A row for each of the nearest things, nearest first, where behind counts double."""
    others, kind = world.things, world.things.kind
    is_bar = kind == kinds.FIRE_BAR
    cosine, sine = things.direction(things.bar_angle(others))
    cycle = kinds.by_kind(kind, {kinds.PLANT: others.age * 146 >> 8}, others.age & 127)
    features = _scaled(
        (dx, 8 * TILE),
        (dy, 8 * TILE),
        (dx, 2 * TILE),
        (dy, 2 * TILE),
        (jnp.where(is_bar, 2 * cosine, things.velocity_x(others)), 2 * PIXEL),
        (jnp.where(is_bar, 2 * sine, things.velocity_y(others)), 2 * PIXEL),
        (among(kind, *kinds.STOMPABLE), 1),
        (among(kind, kinds.SNAIL, kinds.HOPPER, kinds.SHELL, kinds.SLIDING_SHELL), 1),
        (among(kind, kinds.PLANT, kinds.CANNON), 1),
        (is_bar * others.heading, 1),
        (among(kind, *kinds.PLATFORMS).astype(jnp.int32) - among(kind, *kinds.ITEMS), 1),
        (among(kind, kinds.PLANT, kinds.CANNON, *kinds.PLATFORMS) * cycle, 128),
    )
    slots = range(ITEM_SLOT + 1)
    distance = 8 * (jnp.maximum(dx, -2 * dx) + (jnp.abs(dy) >> 1)) + positions(len(dx), dx[0])
    distance = once(jnp.where(kind == kinds.NOTHING, 2**30, distance))
    rank = sum((distance[slot] < distance).astype(jnp.int8) for slot in slots)
    rank = once(jnp.where(kind == kinds.NOTHING, NEAREST, rank))
    places = positions(NEAREST, features[:, 0]).astype(jnp.int8)
    rows = jnp.int8(0)
    for slot in slots:
        rows = jnp.where(rank[slot] == places, features[:, slot], rows)
    return rows


def _player(world: World) -> Array:
    player = world.player
    return _scaled(
        (player.vx, movement.RUN_SPEED),
        (player.vy, 5 * PIXEL),
        (player.facing, 1),
        (player.grounded, 1),
        (player.floating, 1),
        (holds(world.buttons, JUMP), 1),
        (holds(world.buttons, RUN), 1),
        (player.run_frames, movement.RUN_FRAMES),
        (player.jump_class, 2),
        (player.power > SMALL, 1),
        (player.power == FIERY, 1),
        (player.tall, 1),
        (player.immune_frames, contact.IMMUNE_FRAMES),
        (player.y - 8 * TILE, 8 * TILE),
        (world.flag_x - player.x, 16 * TILE),
        (world.frames_left, 100 * FRAMES_PER_TICK),
    )


def _scaled(*values_and_limits: tuple[Array, int]) -> Array:
    """Stacks values as int8, each reaching 127 at its limit and rounded toward zero."""
    scaled = [
        jnp.clip(value.astype(jnp.int32), -limit, limit) * FULL
        for value, limit in values_and_limits
    ]
    limits = [limit for _, limit in values_and_limits]
    return jnp.stack(
        [
            (jnp.sign(value) * (jnp.abs(value) // limit)).astype(jnp.int8)
            for value, limit in zip(scaled, limits, strict=True)
        ]
    )
