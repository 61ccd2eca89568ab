"""The checks of `test_properties`, over many more steps, options and levels.

Each game plays `STRESS_STEPS` steps, 100 million unless that variable is set.
"""

import itertools
import os

import numpy as np
import pytest
from games import checked_play
from games.platformer.properties import jumbled_level

from arcade_jax.envs.arrays import at

STEPS = int(float(os.environ.get("STRESS_STEPS", "1e8")))
ENVS = 128
JUMBLED = tuple(f"jumbled-{seed}\n{jumbled_level(seed)}" for seed in range(256))

# The game, the share of its steps, the steps from one start to the next, and options of `make`.
CASES = {
    "pacman": ("pacman", 1, 5000, {}),
    "pong": ("pong", 0.7, 17_000, {}),
    "pong-skip-1": ("pong", 0.1, 17_000, {"frame_skip": 1}),
    "pong-skip-16": ("pong", 0.15, 5000, {"frame_skip": 16}),
    "pong-pixels": ("pong", 0.05, 2000, {"obs": "pixels", "size": 40}),
    "pong-return": ("pong-return", 0.8, 17_000, {"obs": "state"}),
    "pong-return-skip-16": ("pong-return", 0.2, 5000, {"obs": "state", "frame_skip": 16}),
    "snake": ("snake", 0.7, 5000, {}),
    "snake-4": ("snake", 0.2, 1000, {"obs": "grid", "size": 4}),
    "snake-16": ("snake", 0.1, 20_000, {"obs": "features", "size": 16}),
    "platformer": ("platformer", 0.5, 2000, {"levels": ("all", "generated:count=96")}),
    "platformer-jumbled": ("platformer", 0.5, 500, {"levels": JUMBLED, "frame_skip": 2}),
}


@pytest.mark.stress
@pytest.mark.parametrize("case", CASES)
def test_the_invariants_hold(case):
    name, share, length, options = CASES[case]
    arena = checked_play.Arena(name, ENVS, **options)
    rounds = (arena.explore(seed, length) for seed in itertools.count(1))
    chunks = ((settings, steps) for settings, chunks in rounds for steps in chunks)
    count = int(np.ceil(share * STEPS / (ENVS * checked_play.CHUNK)))
    for index, (settings, steps) in enumerate(itertools.islice(chunks, count)):
        checked_play.assert_all_hold(arena.judge(steps)[0])
        checked_play.assert_same_one_by_one(arena, settings, steps, [(-1, index % ENVS)])
        for game in arena.other_views.values():
            checked_play.assert_observed_well(game, at(steps.after.game, -1))
