"""How exactly a Pac-Man model dreams fresh play: `python train/dream_accuracy.py [POLICY]`."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import jax
import numpy as np

import arcade_jax
from arcade_jax.config import presets
from arcade_jax.rl.replay import Replay
from arcade_jax.world_model.datasets import read_dataset
from arcade_jax.world_model.quality import CONTEXT, WINDOW, foresee
from arcade_jax.world_model.recording import recorded_spec

policy: Any = arcade_jax.load_policy(sys.argv[1] if sys.argv[1:] else "pacman-dream")
world = presets.resolve("pacman-dream", accelerator=False).learning
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "play.npz")
    arcade_jax.collect(world.teacher, path, episodes=500, noise=world.noise, obs="places", seed=100)
    replay = Replay.holding(read_dataset(path, policy.env))

key = jax.random.key(0)
frames = replay.sample(key, recorded_spec(policy.env), length=WINDOW, count=8192)
dreamt, foreseen = jax.device_get(foresee(policy.dream.model, policy.weights["model"], key, frames))
right = dreamt["obs"]["tiles"] == frames.obs["tiles"][CONTEXT:]
lasted = np.cumsum(frames.first[CONTEXT:], axis=0) == 0
calm = ~frames.obs["frightened"][CONTEXT - 1 : CONTEXT + 5].any(axis=0) & lasted[4, :, None]
died = frames.died[CONTEXT:]
print(f"Pac-Man's tile after 15 steps: {right[14, :, 0].mean(where=lasted[14]):.1%}")
print(f"Unfrightened ghosts' tiles after 5: {right[4, :, 1:].mean(where=calm):.1%}")
print(f"Deaths: precision {died[foreseen].mean():.1%}, recall {foreseen[died].mean():.1%}")
