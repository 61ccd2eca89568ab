import dataclasses

import jax.numpy as jnp
import numpy as np
import pytest

from arcade_jax.envs.env import Spec
from arcade_jax.envs.game import Game, GameEnv, Status
from arcade_jax.envs.params import Params, setting


class CountingParams(Params):
    limit: int = setting(5, low=1, high=100)
    pay: float = setting(1.0, low=-2, high=2)


@dataclasses.dataclass(frozen=True)
class Counting(Game):
    """Adds each action to a count, and ends at 4."""

    action_names = ("zero", "one", "two")
    observation_spec = Spec((1,), np.float32, 0, 5)
    default_params = CountingParams()

    def reset(self, key, params):
        return jnp.int32(0)

    def step(self, key, state, action, params):
        return state + action, params.pay * action

    def status(self, state):
        return Status(terminated=state >= 4, score=state, success=state == 4, info={"count": state})

    def time_limit(self, state, params):
        return params.limit

    def observe(self, state):
        return state[None].astype(jnp.float32)


@pytest.fixture(scope="session")
def counting_env():
    return GameEnv(Counting())
