"""The stages of a dream."""

import tempfile
from pathlib import Path

import jax
import numpy as np

from arcade_jax.bench import ours
from arcade_jax.bench.timing import Result, measure
from arcade_jax.envs.arrays import at
from arcade_jax.envs.env import blank
from arcade_jax.learners.algorithm import Inputs
from arcade_jax.learners.assembly import build_learner, build_model
from arcade_jax.rl.replay import Replay, pack
from arcade_jax.storage.policies import load_policy
from arcade_jax.world_model.datasets import collect
from arcade_jax.world_model.dream_env import DreamParams, blank_starts
from arcade_jax.world_model.fitting import Fit, Split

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
    learner = Fit(build_model(config))
    replay = Replay.holding(pack(blank(learner.specs, _FRAMES), learner.specs))
    inputs = Inputs(None, np.int32(config.world.model_updates), Split(replay, None))
    return ours.updates(learner, inputs, config) | {"unit": "frames"}


def imagining(preset: str) -> Result:
    """PPO inside a preset's world model."""
    config = ours.resolve(preset, log_every=2**15)
    (learner, inputs), model = build_learner(config), build_model(config)
    starts = at(blank_starts(model), np.zeros(_FRAMES, int))
    data = DreamParams(jax.jit(model.init)(jax.random.key(0)), starts)
    return ours.updates(learner, inputs.replace(data=data), config)
