import chex
import jax
import numpy as np
import pytest

from arcade_jax.envs.game import GameEnv
from arcade_jax.errors import InputError


@pytest.fixture(scope="module")
def play(counting_env):
    """Returns the reset's timestep and each action's, stacked. A second trace is an error."""
    key = jax.random.key(0)
    step = jax.jit(chex.assert_max_traces(counting_env.step, n=1))

    def play(actions, **changes):
        params = counting_env.default_params.replace(**changes)
        state, timestep = counting_env.reset(key, params)
        timesteps = [timestep]
        for action in actions:
            state, timestep = step(key, state, np.int32(action), params)
            timesteps.append(timestep)
        return jax.tree.map(lambda *leaves: np.stack(leaves), *timesteps)

    return play


def test_the_final_frame_is_emitted_and_the_next_step_resets(play):
    played = play([2, 2, 1, 1])
    assert played.obs[:, 0].tolist() == [0, 2, 4, 0, 1]
    assert played.first.tolist() == [1, 0, 0, 1, 0]
    assert played.terminated.tolist() == played.success.tolist() == [0, 0, 1, 0, 0]
    assert played.discount.tolist() == [1, 1, 0, 1, 1]
    assert played.reward.tolist() == [0, 2, 2, 0, 1]
    assert played.score.tolist() == played.outcome["count"].tolist() == [0, 2, 4, 0, 1]


def test_a_time_out_is_not_a_death_and_its_clock_restarts(play):
    played = play([1] * 5, limit=2)
    assert played.truncated.tolist() == [0, 0, 1, 0, 0, 1]
    assert played.obs[:, 0].tolist() == [0, 1, 2, 0, 1, 2]
    assert played.discount.all()
    assert not played.terminated.any()


def test_an_ending_on_the_last_step_is_not_a_time_out(play):
    played = play([2, 2], limit=2)
    assert (played.terminated[-1], played.truncated[-1]) == (True, False)


def test_an_action_out_of_range_counts_as_the_nearest(play):
    assert play([-3, 9], pay=-1).reward.tolist() == [0, 0, -2]


@pytest.mark.parametrize(("depth", "reason"), [(0, "from 1"), (65, "to 64"), (2, "no image")])
def test_a_bad_frame_stack_is_refused(counting_env, depth, reason):
    with pytest.raises(InputError, match=f"frame_stack.*{reason}"):
        GameEnv(counting_env.game, depth)
