"""Importing this makes every run, evaluation and dataset small, whatever was asked for."""

import functools
from unittest import mock

from arcade_jax.config import overrides
from arcade_jax.evaluation import ale, scoring
from arcade_jax.training import choosing
from arcade_jax.world_model import collecting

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


def small(config, self_contained=choosing.self_contained):
    given = config.settings()
    read = LIMITS.keys() & given.keys() - config.learning.unread().keys()
    return self_contained(overrides.override(config, {n: min(given[n], LIMITS[n]) for n in read}))


def with_few(function, most):
    @functools.wraps(function)
    def few(*arguments, episodes=most, **options):
        return function(*arguments, episodes=min(episodes, most), **options)

    return few


# Unlike an assignment, a patch fails if the name has moved, and so cannot leave runs at full size.
mock.patch.object(choosing, "self_contained", small).start()
for module, name, most in [
    (scoring, "evaluate", 2),
    (ale, "evaluate_in_ale", 1),
    (collecting, "collect", LIMITS["episodes"]),
]:
    setattr(module, name, with_few(getattr(module, name), most))
