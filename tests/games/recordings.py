"""One short recording of varied play for each game, which all of its tests share."""

import functools
from typing import NamedTuple

from games.checked_play import Arena, Steps, joined

# The game, the number of envs and of steps, and the options of `make`.
CASES = {
    "pacman": ("pacman", 16, 1500, {}),
    "pong": ("pong", 16, 1500, {}),
    "pong-pixels": ("pong", 8, 300, {"obs": "pixels", "size": 40}),
    "pong-return": ("pong-return", 8, 500, {"obs": "state"}),
    "snake": ("snake", 12, 1500, {"obs": "features", "size": 6}),
    "snake-large": ("snake", 2, 20_000, {"obs": "features", "size": 16}),
    "platformer": ("platformer", 32, 1200, {}),
}


class Recording(NamedTuple):
    settings: dict
    steps: Steps


@functools.cache
def arena(case):
    name, count, _, options = CASES[case]
    return Arena(name, count, **options)


@functools.cache
def recording(case):
    settings, chunks = arena(case).explore(seed=0, length=CASES[case][2])
    return Recording(settings, joined(chunks))
