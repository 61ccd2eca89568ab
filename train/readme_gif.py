"""Films the four games side by side for the README: `python train/readme_gif.py`."""

import itertools
from pathlib import Path

import numpy as np
from PIL import Image

from arcade_jax.envs import levels
from arcade_jax.evaluation.scoring import fresh_key, prepare
from arcade_jax.viewer import video
from arcade_jax.viewer.episodes import Series, by_policy

SKIPPED_STEPS = {"pacman-ppo": 0, "pong-ppo": 150, "snake-ppo": 300, "platformer-ppo": 0}
HEIGHT, GAP, SECONDS, RATE = 240, 6, 12, 15


def clip(name: str, skipped: int) -> list[np.ndarray]:
    """A policy's play at its game's real speed, as `RATE` frames a second of `HEIGHT` rows."""
    policy = prepare(name, None, {})
    game = policy.env.game
    steps = np.arange(SECONDS * RATE) * game.steps_per_second(policy.params) // RATE
    moments = Series(by_policy(policy), fresh_key(0), len(levels.names(game))).once_through()
    pictures = [m.picture for m in itertools.islice(moments, skipped, skipped + int(steps[-1]) + 1)]
    height, width = pictures[0].shape[:2]
    size = (width * HEIGHT // height, HEIGHT)
    return [
        np.asarray(Image.fromarray(pictures[int(step)]).resize(size, Image.Resampling.BOX))
        for step in steps
    ]


gap = np.zeros((HEIGHT, GAP, 3), np.uint8)
frames = (
    np.hstack([part for picture in pictures for part in (gap, picture)][1:])
    for pictures in zip(*itertools.starmap(clip, SKIPPED_STEPS.items()), strict=True)
)
video.write(Path(__file__).parents[1] / "docs/images/games.gif", frames, RATE)
