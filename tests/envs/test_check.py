import dataclasses
from collections.abc import Callable

import jax.numpy as jnp
import pytest

from arcade_jax.envs.check import check_env
from arcade_jax.envs.game import GameEnv


@dataclasses.dataclass(frozen=True)
class Broken(GameEnv):
    """Changes some fields of every timestep."""

    fault: Callable = dict

    def reset(self, key, params):
        state, timestep = super().reset(key, params)
        return state, timestep.replace(**self.fault(timestep))

    def step(self, key, state, action, params):
        state, timestep = super().step(key, state, action, params)
        return state, timestep.replace(**self.fault(timestep))


def test_a_sound_env_passes(counting_env):
    check_env(counting_env)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda step: {"obs": step.obs + 3}, r"outside \[0, 5\]"),
        (lambda step: {"obs": step.obs * jnp.nan}, "outside"),
        (lambda step: {"obs": step.obs.astype(jnp.int32)}, "int32, not float32"),
        (lambda step: {"obs": step.obs[None]}, r"\(1, 1\), not \(1,\)"),
        (lambda step: {"obs": {"count": step.obs}}, "match its spec"),
        (lambda step: {"reward": 1 / step.reward}, "finite"),
        (lambda step: {"reward": step.reward + 1}, "pay nothing"),
        (lambda step: {"first": step.last}, "a reset must follow"),
        (lambda step: {"discount": step.discount + 0.5}, "discount must be 0"),
        (lambda step: {"progress": step.score}, "progress"),
    ],
)
def test_a_broken_timestep_is_named(counting_env, fault, message):
    with pytest.raises(AssertionError, match=message):
        check_env(Broken(counting_env.game, fault=fault), num_envs=2, steps=20)


@pytest.mark.parametrize(
    ("start", "message"),
    [(lambda: jnp.asarray(0), "explicit dtypes"), (lambda: jnp.int8(0), "the same types")],
)
def test_a_badly_typed_state_is_named(counting_env, start, message):
    class BadStart(type(counting_env.game)):
        def reset(self, key, params):
            return start()

    with pytest.raises(AssertionError, match=message):
        check_env(GameEnv(BadStart()))
