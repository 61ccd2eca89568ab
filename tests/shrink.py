"""Importing this makes every run, evaluation and dataset small, whatever was asked for."""

import functools
import math

from arcade_jax.config import overrides
from arcade_jax.evaluation import scoring
from arcade_jax.learners import assembly
from arcade_jax.training import choosing
from arcade_jax.world_model import datasets

LIMITS = dict(
    total_steps=40_000,
    seeds=2,
    eval_episodes=2,
    final_episodes=2,
    episodes=20,
    model_updates=4,
    model_hidden=16,
    dream_starts=1000,
    round_model_updates=2,
    round_agent_updates=2,
)


def small(config):
    flat = overrides.flatten(config.model_dump())
    return overrides.override(config, {name: min(flat[name], n) for name, n in LIMITS.items()})


def with_few(function, most):
    @functools.wraps(function)
    def few(*arguments, episodes=most, **options):
        return function(*arguments, episodes=min(episodes, most), **options)

    return few


def short_learner(preset, make_learner=assembly.make_learner, **settings):
    steps = min(settings.get("total_steps", math.inf), LIMITS["total_steps"])
    return make_learner(preset, **settings | {"total_steps": steps})


assembly.make_learner = short_learner
choosing.self_contained = lambda config: assembly.self_contained(small(config))
scoring.evaluate = with_few(scoring.evaluate, 2)
scoring.evaluate_in_ale = with_few(scoring.evaluate_in_ale, 1)
datasets.collect = with_few(datasets.collect, LIMITS["episodes"])
