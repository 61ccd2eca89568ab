"""The numbers that set the difficulties and the arcade's levels apart.

An arcade step is 6 frames, a tenth of a second. Each step an actor gains its speed in charge, and
it moves when it holds a whole `TILE` of it. Full arcade speed is 1.25 pixels a frame and a tile is
8 pixels, so one frame at p% is worth exactly p.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.arrays import look_up

ARCADE = 3
"""The difficulty that plays the arcade's rules."""
LAST_LEVEL = 255
STARTING_LIVES = 3
MOST_LIVES = STARTING_LIVES + 1
TILE = 640
FRAMES_PER_STEP = 6
STEPS_PER_SECOND = 10
NEVER = 2**30
FRUIT_POINTS = (100, 300, 500, 700, 1000, 2000, 3000, 5000)

# Steps of scatter, chase, scatter and so on. From level 2 the last scatter lasts one frame, so all
# that remains of it is the reversal between two chases.
_TIMETABLES = {
    "scatter only": [NEVER],
    "tile game": [42, 120, 42, 120, 30, 120, 30, NEVER],
    "level 1": [70, 200, 70, 200, 50, 200, 50, NEVER],
    "level 2": [70, 200, 70, 200, 50, 10_330, 0, NEVER],
    "level 5": [50, 200, 50, 200, 50, 10_370, 0, NEVER],
}
_PHASES = [
    (name, steps, index % 2)
    for name, timetable in _TIMETABLES.items()
    for index, steps in enumerate(timetable)
    if steps
]
_FIRST_PHASE = {name: [phase[0] for phase in _PHASES].index(name) for name in _TIMETABLES}
PHASE_STEPS = np.array([steps for _, steps, _ in _PHASES], np.int32)
PHASE_CHASES = np.array([chases for _, _, chases in _PHASES], np.int32)


class Level(NamedTuple):
    """One row of the table. Times are in steps, and speeds in charge a step."""

    timetable: Any  # index of its first phase in PHASE_STEPS and PHASE_CHASES
    fright_steps: Any
    elroy_dots: Any  # dots left when Blinky first speeds up; he does again at half as many
    fruit: Any = 0  # index into FRUIT_POINTS
    pacman_speed: Any = TILE
    powered_speed: Any = TILE
    ghost_speed: Any = TILE
    frightened_speed: Any = TILE
    tunnel_speed: Any = TILE
    house_speed: Any = TILE
    elroy_boost: Any = 0
    inky_dots: Any = 30  # that let him out of the house
    clyde_dots: Any = 60
    hunger_steps: Any = NEVER  # so long without a dot frees a ghost


def _tile_game(difficulty: int) -> Level:
    return Level(
        timetable=_FIRST_PHASE["tile game" if difficulty >= 1 else "scatter only"],
        fright_steps=36,
        elroy_dots=20 if difficulty == 2 else -1,
    )


def _arcade(level: int) -> Level:
    def since(values: dict[int, Any]) -> Any:
        """Picks from a mapping of first level to value."""
        return values[max(first for first in values if first <= level)]

    def speed(percent: dict[int, int]) -> int:
        return since(percent) * FRAMES_PER_STEP

    fright_seconds = dict(enumerate([6, 5, 4, 3, 2, 5, 2, 2, 1, 5, 2, 1, 1, 3, 1, 1, 0, 1, 0], 1))
    return Level(
        timetable=_FIRST_PHASE[since({1: "level 1", 2: "level 2", 5: "level 5"})],
        fright_steps=since(fright_seconds) * STEPS_PER_SECOND,
        elroy_dots=since({1: 20, 2: 30, 3: 40, 6: 50, 9: 60, 12: 80, 15: 100, 19: 120}),
        fruit=since({1: 0, 2: 1, 3: 2, 5: 3, 7: 4, 9: 5, 11: 6, 13: 7}),
        pacman_speed=speed({1: 80, 2: 90, 5: 100, 21: 90}),
        powered_speed=speed({1: 90, 2: 95, 5: 100}),
        ghost_speed=speed({1: 75, 2: 85, 5: 95}),
        frightened_speed=speed({1: 50, 2: 55, 5: 60}),
        tunnel_speed=speed({1: 40, 2: 45, 5: 50}),
        house_speed=speed({1: 40}),
        elroy_boost=speed({1: 5}),
        inky_dots=since({1: 30, 2: 0}),
        clyde_dots=since({1: 60, 2: 50, 3: 0}),
        hunger_steps=since({1: 4, 5: 3}) * STEPS_PER_SECOND,
    )


NUM_DISTINCT_LEVELS = 21
_ROWS = [*map(_tile_game, range(ARCADE)), *map(_arcade, range(1, NUM_DISTINCT_LEVELS + 1))]
_TABLE = np.array(_ROWS, np.int32)


def level_at(difficulty: Array, levels_cleared: Array) -> Level:
    """The row for a difficulty, once so many mazes have been cleared."""
    depth = jnp.where(difficulty == ARCADE, jnp.minimum(levels_cleared, NUM_DISTINCT_LEVELS - 1), 0)
    return Level(*look_up(_TABLE, difficulty + depth))
