"""The stages of a dream."""

import tempfile
from pathlib import Path

import jax
import numpy as np

from arcade_jax.bench import ours
from arcade_jax.bench.timing import Result, measure
from arcade_jax.envs.arrays import at
from arcade_jax.envs.env import blank
from arcade_jax.rl.replay import Replay, pack
from arcade_jax.storage.policies import load_policy
from arcade_jax.world_model.collecting import collect
from arcade_jax.world_model.dream_env import DreamParams, blank_starts
from arcade_jax.world_model.dreaming import DreamInputs
from arcade_jax.world_model.fitting import FitInputs
from arcade_jax.world_model.frozen import FrozenDreamer

_FRAMES = 20_000  # blank ones, since the time does not depend on their values


def collecting(policy: str, episodes: int) -> Result:
    """`collect`, the writing of the file included."""
    teacher = load_policy(policy)

    def call() -> None:
        with tempfile.TemporaryDirectory() as folder:
            collect(teacher, Path(folder, "play.npz"), episodes=episodes)

    return {"unit": "episodes"} | measure(call, episodes)


def fitting(preset: str) -> Result:
    """Gradient steps of a preset's world model."""
    config = ours.resolve(preset, log_every=1)
    fit = FrozenDreamer(config).fit
    replay = Replay.holding(pack(blank(fit.specs, _FRAMES), fit.specs))
    inputs = FitInputs(replay, None, np.int32(config.learning.model_updates))
    return ours.updates(fit, inputs, config) | {"unit": "frames"}


def imagining(preset: str) -> Result:
    """PPO inside a preset's world model."""
    config = ours.resolve(preset, log_every=2**15)
    learner = FrozenDreamer(config)
    starts = at(blank_starts(learner.model), np.zeros(_FRAMES, int))
    dream = DreamParams(jax.jit(learner.model.init)(jax.random.key(0)), starts)
    inputs = DreamInputs(learner.params, learner.inputs.total_updates, dream)
    return ours.updates(learner, inputs, config)
