"""Chooses the start and the flag of a level that does not mark them.

A place is a column and a row. Masks and tiles are `[columns, 16]`.
"""

import numpy as np
import scipy

from arcade_jax.games.platformer import kinds
from arcade_jax.games.platformer.kinds import GROUND, START_COLUMN

NEAR = 8  # Each end is chosen within this many columns.
_JUMP_ROWS = 4  # what a jump from rest climbs
_ROOF_ROWS = 4  # A player in these top rows is in the score panel, or on top of a ceiling.


def footholds(tiles: np.ndarray) -> np.ndarray:
    """A mask of where the player can stand."""
    on_solid = np.pad(tiles[:, 1:] >= GROUND, ((0, 0), (0, 1)))
    return np.isin(tiles, (kinds.AIR, kinds.COIN)) & on_solid


def start(tiles: np.ndarray, vacant: np.ndarray) -> list[int]:
    """The lowest foothold of the usual column if it is a fair one, else the lowest near it.

    Args:
        tiles: With at least one foothold.
        vacant: A mask of the cells that the text draws, and that hold no moving thing.
    """
    columns, rows = _indices(tiles)
    walls = np.pad(tiles >= GROUND, ((1, 1), (0, 0)), constant_values=True)
    in_slot = walls[:-2] & walls[2:]
    places = footholds(tiles)
    lowest = rows == (rows * places).max(axis=1, keepdims=True)
    places = _prefer(places, rows >= _ROOF_ROWS)
    places = _prefer(places, _roomy(tiles) & ~in_slot)
    places &= columns < columns[places].min() + NEAR
    places = _prefer(places, vacant)
    places = _prefer(_low(places), lowest & (columns == START_COLUMN))
    return min(np.argwhere(places).tolist(), key=lambda at: (-at[1], abs(at[0] - START_COLUMN)))


def flag(tiles: np.ndarray, start: list[int]) -> list[int]:
    """The last foothold that open space joins to the start, short of a roof or a wall's top.

    Gaps and heights on the way do not count, since the corpus leaves out lifts and springs.
    """
    columns, rows = _indices(tiles)
    places = _prefer(footholds(tiles), columns > start[0])
    places = _prefer(places, _joined((tiles < GROUND) | (tiles == kinds.BRICK), start))
    places = _prefer(places, rows >= _ROOF_ROWS)
    places &= columns > columns[places].max() - NEAR
    places = _prefer(places, _joined(tiles < GROUND, start))
    places = _prefer(places, _roomy(tiles))
    return max(np.argwhere(_low(places)).tolist())


def _indices(cells: np.ndarray) -> tuple[np.ndarray, ...]:
    """The column and the row of each cell."""
    return tuple(np.indices(cells.shape))


def _prefer(places: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The wanted places, or all if none is."""
    return places & wanted if (places & wanted).any() else places


def _low(places: np.ndarray) -> np.ndarray:
    """The places that are within a jump of the lowest."""
    _, rows = _indices(places)
    return places & (rows >= rows[places].max() - _JUMP_ROWS)


def _joined(passable: np.ndarray, place: list[int]) -> np.ndarray:
    regions = scipy.ndimage.label(passable)[0]
    return regions == regions[place[0], place[1]]


def _roomy(tiles: np.ndarray) -> np.ndarray:
    """A mask of the open space, less small pockets such as a castle's doors and windows."""
    regions = scipy.ndimage.label(tiles < GROUND)[0]
    boxes = scipy.ndimage.find_objects(regions)
    widths = np.array([0, *(span.stop - span.start for span, _ in boxes)])
    return widths[regions] >= min(NEAR, len(tiles) // 2)
