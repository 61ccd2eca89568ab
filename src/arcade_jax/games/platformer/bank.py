"""Levels as arrays of one size, so that a batch of games can mix them."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcade_jax.envs.arrays import look_up, once
from arcade_jax.games.platformer import kinds, terrain
from arcade_jax.games.platformer.kinds import ROWS, TILE, TILE_BITS
from arcade_jax.games.platformer.level import Level, Spawn
from arcade_jax.games.platformer.state import Things

_NO_MORE = Spawn(column=2**15, row=0, kind=kinds.NOTHING, heading=1)


class Bank(struct.PyTreeNode):
    """`L` levels, padded to `W` columns and `S` things."""

    tiles: Any  # uint8 [L, W, 16]
    columns: Any  # int32 [L, W]; as in `terrain`
    spawns: Any  # int32 [L, S]; column, row, kind and heading, from left to right
    start_y: Any  # int32 [L]
    flag_x: Any  # int32 [L]
    theme: Any  # int32 [L]

    def tile(self, level: Array, x: Array, y: Array) -> Array:
        """The tile that a level begins with at a place."""
        return once(look_up(self.tiles, level, x >> TILE_BITS, terrain.row_at(y))).astype(jnp.int32)

    def thing(self, level: Array, number: Array) -> Things:
        """One of a level's things, as it comes up."""
        word = once(look_up(self.spawns, level, number))
        kind = (word >> 1) & 15
        # A plant starts inside its pipe, which is two tiles wide.
        in_pipe = (kind == kinds.PLANT) * (TILE // 2)
        return Things(
            kind=kind,
            x=(word >> 9) * TILE + TILE // 2 + in_pipe,
            y=((word >> 5) & 15) * TILE + TILE + 3 * in_pipe,
            vy=jnp.zeros_like(word),
            heading=2 * (word & 1) - 1,
            age=jnp.zeros_like(word),
        )


def build(levels: Sequence[Level]) -> Bank:
    """Packs levels into a bank."""
    width = max(len(level.tiles) for level in levels) + terrain.RING
    tiles = np.zeros((len(levels), width, ROWS), np.uint8)
    spawns = np.full((len(levels), 1 + max(len(level.spawns) for level in levels)), _word(_NO_MORE))
    for index, level in enumerate(levels):
        last = level.tiles[-1]
        tiles[index] = np.where(last >= kinds.GROUND, last, kinds.AIR)
        tiles[index, : len(level.tiles)] = level.tiles
        spawns[index, : len(level.spawns)] = [_word(spawn) for spawn in level.spawns]
    return Bank(
        tiles=tiles,
        columns=terrain.encode(tiles),
        spawns=spawns.astype(np.int32),
        start_y=np.array([(level.start_row + 1) * TILE for level in levels], np.int32),
        flag_x=np.array([level.flag_column * TILE for level in levels], np.int32),
        theme=np.array([kinds.THEMES.index(level.theme) for level in levels], np.int32),
    )


def _word(spawn: Spawn) -> int:
    return spawn.column << 9 | spawn.row << 5 | spawn.kind << 1 | (spawn.heading > 0)
