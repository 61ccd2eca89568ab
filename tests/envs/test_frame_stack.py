import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from arcade_jax.envs.check import check_env
from arcade_jax.envs.env import Spec
from arcade_jax.envs.game import Game, GameEnv, Status
from arcade_jax.envs.params import Params

LENGTH = 6
HEIGHT, WIDTH = 2, 3


class NoParams(Params):
    pass


@dataclasses.dataclass(frozen=True)
class Counting(Game):
    """Every pixel and channel has its own value, and each step adds 40 to them all."""

    channels: int
    dtype: type

    default_params = NoParams()
    action_names = ("WAIT",)

    @property
    def observation_spec(self):
        image = Spec((HEIGHT, WIDTH, self.channels), self.dtype, 0, 255)
        return {"image": image, "count": Spec((1,), np.int32, 0, LENGTH)}

    def reset(self, key, params):
        return jnp.int32(0)

    def step(self, key, state, action, params):
        return state + 1, jnp.float32(0)

    def status(self, state):
        return Status(terminated=state == LENGTH - 1, score=state)

    def time_limit(self, state, params):
        return 100

    def observe(self, state):
        return {"image": self.image(state), "count": state[None]}

    def image(self, count):
        values = 1 + np.arange(HEIGHT * WIDTH * self.channels) + 40 * count
        return values.reshape(HEIGHT, WIDTH, self.channels).astype(self.dtype)


@pytest.mark.parametrize(
    ("depth", "channels", "dtype"),
    [
        (1, 1, np.uint8),
        (2, 3, np.uint8),
        (3, 1, np.uint8),
        (4, 1, np.uint8),
        (4, 8, np.uint8),
        (5, 2, np.uint8),
        (4, 2, np.float32),
    ],
)
def test_frames_lie_oldest_first_and_none_survives_a_reset(depth, channels, dtype):
    game = Counting(channels, dtype)
    env = GameEnv(game, frame_stack=depth)
    key, params, step = jax.random.key(0), env.default_params, jax.jit(env.step)
    state, timestep = env.reset(key, params)
    for count in [*range(LENGTH)] * 2:
        frames = [game.image(max(count - age, 0)) for age in reversed(range(depth))]
        expected = np.concatenate(frames, axis=-1)
        np.testing.assert_array_equal(timestep.obs["image"], expected, strict=True)
        assert timestep.obs["count"].tolist() == [count]
        state, timestep = step(key, state, 0, params)


def test_a_stacked_env_keeps_the_contract():
    check_env(GameEnv(Counting(2, np.uint8), frame_stack=4), steps=20)
