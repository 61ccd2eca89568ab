"""Binary planes as one word a cell, and the sprites that move on them."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.arrays import once

ABSENT = -1
MOST_PLANES = 16
MOVES = np.array([(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1)], np.int32)
_SIGHT = 2  # cells to each side of a sprite


@dataclasses.dataclass(frozen=True)
class Board:
    """The geometry of an image `[H, W, C]`, whose edges wrap around.

    `cells` is unsigned `[B, H * W]`. Bit `p` of a cell is its plane `p`, and bit `C + p` is that
    plane one frame earlier. A sprite is a lit cell of a sprite plane. It is held as its flat index
    into `[kinds, H, W]`, or as `ABSENT`, and `sprites` is int32 `[B, count]`.
    """

    height: int
    width: int
    planes: int
    sprite_planes: tuple[int, ...]  # of each kind of sprite
    count: int

    @property
    def kinds(self) -> int:
        return len(self.sprite_planes)

    @property
    def size(self) -> int:
        return self.height * self.width

    @property
    def word(self) -> np.dtype:
        return np.dtype(np.uint16 if self.planes <= 8 else np.uint32)

    def pack(self, image: Array) -> Array:
        """The cells of binary images `[..., H, W, C]`, with no earlier frame."""
        flat = image.reshape(*image.shape[:-3], self.size, self.planes).astype(self.word)
        return once(sum(flat[..., plane] << plane for plane in range(self.planes)))

    def follow(self, before: Array, now: Array) -> Array:
        """The cells `now`, with those `before` as their earlier frame."""
        return (before << self.planes | now) & np.array(4**self.planes - 1, self.word)

    def unpack(self, cells: Array, frames: int) -> Array:
        """Images of the last one or two frames, stacked oldest first, as uint8."""
        words, depth = cells.astype(jnp.uint32), frames * self.planes
        now = words & np.uint32(2**self.planes - 1)
        words = now if frames == 1 else words >> self.planes | now << self.planes
        # A product spreads four bits over four bytes, ten times as fast on a CPU as shifts do.
        nibbles = words[..., None] >> np.arange(0, depth, 4, dtype=np.uint32) & 15
        spread = nibbles * np.uint32(0x00204081) & np.uint32(0x01010101)
        image = jax.lax.bitcast_convert_type(spread, jnp.uint8)
        return image.reshape(len(cells), self.height, self.width, -1)[..., :depth]

    def find(self, cells: Array) -> Array:
        """The sprites. If there are over `count`, those of the earlier kinds are kept."""
        planes, end = np.array(self.sprite_planes, self.word)[:, None], self.kinds * self.size
        lit = jax.lax.collapse(cells[:, None] >> planes & 1 == 1, 1)
        indices = once(jnp.where(lit, np.arange(end, dtype=np.int32), end))

        def following(last: Array, _: None) -> tuple[Array, Array]:
            found = jnp.where(indices > last[:, None], indices, end).min(axis=1)
            return found, found

        start = jnp.full(len(cells), ABSENT, jnp.int32)
        found = jax.lax.scan(following, start, length=self.count)[1].T
        return jnp.where(found < end, found, ABSENT)

    def locate(self, sprites: Array) -> tuple[Array, Array, Array]:
        """Each sprite's kind, row and column. An absent one's kind is -1."""
        kind, cell = jnp.divmod(sprites, self.size)
        return kind, *jnp.divmod(cell, self.width)

    def index(self, kind: Array, row: Array, column: Array) -> Array:
        """Undoes `locate`."""
        return (kind * self.height + row % self.height) * self.width + column % self.width

    def destinations(self, sprites: Array) -> Array:
        """What each sprite can become in a step, `[B, count, kinds * 9]`: any kind, by any move."""
        _, row, column = self.locate(sprites[..., None])
        kind = jnp.repeat(jnp.arange(self.kinds, dtype=jnp.int32), len(MOVES))
        down, across = np.tile(MOVES, (self.kinds, 1)).T
        return self.index(kind, row + down, column + across)

    def surroundings(self, cells: Array, sprites: Array) -> Array:
        """The planes about each sprite, and the sprite planes a frame ago; bool `[B, count, F]`."""
        _, row, column = self.locate(sprites[..., None])
        reach = np.arange(-_SIGHT, _SIGHT + 1, dtype=np.int32)
        down, across = (each.ravel() for each in np.meshgrid(reach, reach, indexing="ij"))
        words = self._read(cells, self.index(jnp.int32(0), row + down, column + across))
        bits = [*range(self.planes), *(self.planes + plane for plane in self.sprite_planes)]
        return (
            jax.lax.collapse(words[..., None, :] >> np.array(bits, self.word)[:, None] & 1, 2) > 0
        )

    def under(self, cells: Array, sprites: Array) -> Array:
        """The planes at each sprite's cell, bool `[B, count, C]`."""
        words = self._read(cells, sprites % self.size)
        return words[..., None] >> np.arange(self.planes, dtype=self.word) & 1 == 1

    def totals(self, cells: Array) -> Array:
        """How many cells of each plane are lit, `[B, C]`."""
        planes = np.arange(self.planes, dtype=self.word)[:, None]
        columns = sum(row[:, None] >> planes & 1 for row in jnp.split(cells, self.height, axis=1))
        return once(columns).sum(axis=2, dtype=jnp.int32)

    def touched(self, before: Array, after: Array) -> Array:
        """The sprites that have left their cells, then all those now there, `[B, 2 * count]`."""
        stays = (before[..., None] == after[:, None]).any(axis=2)
        return jnp.concatenate([jnp.where(stays, ABSENT, before), after], axis=1)

    def draw(self, cells: Array, before: Array, after: Array, flips: Array) -> Array:
        """The next cells, once the sprites `before` have become those `after`.

        `flips` is bool `[2, kinds, 2, C]`: whether, by leaving a cell or by being on it, each kind
        flips a plane there that is dark or lit.
        """
        bits = 1 << np.arange(self.planes, dtype=self.word)
        own = bits[list(self.sprite_planes)]
        background = bits.sum(dtype=self.word) - own.sum(dtype=self.word)
        words = jnp.sum(flips * bits, axis=3, dtype=self.word) & background
        words = words.at[1, :, 0].add(own)  # a sprite lights its own plane

        kind, cell = jnp.divmod(self.touched(before, after), self.size)
        effects = jnp.where(kind[..., None] >= 0, words[np.repeat([0, 1], self.count), kind], 0)
        effects, cell, drawn = once(effects), once(cell), cells & background
        for index in range(2 * self.count):
            lights, wipes = effects[:, index, :1], effects[:, index, 1:]
            here = cell[:, index, None] == np.arange(self.size, dtype=np.int32)
            drawn = jnp.where(here, drawn & ~wipes | lights & ~(drawn & wipes), drawn)
        return self.follow(cells, drawn)

    def keep(self, candidates: Array) -> Array:
        """The first `count` sprites that are present, of any number."""
        present = candidates != ABSENT
        slot = jnp.where(present, jnp.cumsum(present, axis=1, dtype=jnp.int32) - 1, ABSENT)
        chosen = slot[:, None] == np.arange(self.count, dtype=np.int32)[:, None]
        return jnp.where(chosen, candidates[:, None], ABSENT).max(axis=2)

    def _read(self, cells: Array, places: Array) -> Array:
        flat = jnp.take_along_axis(cells, jax.lax.collapse(places, 1), axis=1, mode="clip")
        return once(flat).reshape(places.shape)
