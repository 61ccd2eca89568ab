import jax
import numpy as np
import pytest
import rlax
from hypothesis import given
from hypothesis import strategies as st

from arcade_jax.rl.returns import generalized_advantage_estimate, lambda_returns
from arcade_jax.rl.rewards import Moments, RewardScaler


@pytest.mark.parametrize(("discount", "expected"), [(0.9, 10.0), (0.0, 1.0)], ids=["time", "death"])
def test_a_time_out_bootstraps_and_a_death_does_not(discount, expected):
    returns = lambda_returns(
        rewards=np.float32([[1], [500]]),
        discounts=np.float32([[discount], [0.9]]),
        next_values=np.float32([[10], [500]]),
        cut=np.array([[True], [False]]),
        lambda_=0.95,
    )
    assert returns[0, 0] == pytest.approx(expected)


@given(st.integers(0, 1000), st.sampled_from([0.0, 0.8, 1.0]))
def test_returns_equal_rlax(seed, lambda_):
    random = np.random.default_rng(seed)
    rewards, values = random.normal(size=(2, 12, 3)).astype(np.float32)
    discounts = np.float32(0.97 * (random.random((12, 3)) > 0.2))
    cut = (discounts == 0) | (random.random((12, 3)) < 0.2)
    ours = jax.jit(lambda_returns)(
        rewards=rewards, discounts=discounts, next_values=values, cut=cut, lambda_=lambda_
    )
    theirs = _rlax_returns(rewards, discounts, values, np.float32(lambda_ * ~cut))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


@given(st.integers(0, 1000), st.sampled_from([0.0, 0.8, 1.0]))
def test_advantages_equal_rlax(seed, lambda_):
    random = np.random.default_rng(seed)
    rewards, values = (np.float32(random.normal(size=(steps, 3))) for steps in (12, 13))
    discounts = np.float32(0.97 * (random.random((12, 3)) > 0.2))
    cut = (discounts == 0) | (random.random((12, 3)) < 0.2)
    advantages, returns = jax.jit(generalized_advantage_estimate)(
        rewards=rewards, discounts=discounts, values=values, cut=cut, lambda_=lambda_
    )
    theirs = _rlax_advantages(rewards, discounts, np.float32(lambda_ * ~cut), values)
    np.testing.assert_allclose(advantages, theirs, atol=1e-5)
    np.testing.assert_allclose(returns, theirs + values[:-1], atol=1e-5)


_rlax_advantages = jax.jit(jax.vmap(rlax.truncated_generalized_advantage_estimation, 1, 1))
_rlax_returns = jax.jit(jax.vmap(rlax.lambda_returns, in_axes=1, out_axes=1))


def test_moments_in_batches_equal_numpy_and_skip_unweighted_values():
    values = np.random.default_rng(0).normal(3, 2, size=(5, 200)).astype(np.float32)
    kept = np.arange(200) % 3 > 0
    moments = Moments.empty()
    for batch in values:
        moments = moments.add(np.where(kept, batch, 1e3), kept)
    assert moments.mean == pytest.approx(values[:, kept].mean(), rel=1e-4)
    assert moments.variance == pytest.approx(values[:, kept].var(), rel=1e-4)


@pytest.mark.parametrize("method", ["return", "standardize"])
def test_scaled_rewards_do_not_depend_on_their_unit(method):
    rewards = np.random.default_rng(0).normal(1, 1, size=(50, 4)).astype(np.float32)
    options = {"decays": np.full((50, 4), 0.9, np.float32), "mask": np.ones((50, 4))}
    small, large = (
        RewardScaler.create(4).scale(method, unit * rewards, **options)[1] for unit in (1, 1000)
    )
    np.testing.assert_allclose(small, large, atol=1e-3)
    assert np.std(small) > 0.1


def test_the_running_return_follows_time_and_starts_again_after_an_ending():
    rewards, decays = (
        np.float32([[1, 4], [1, 4], [1, 4]]),
        np.float32([[0.5, 0.5], [0, 0.5], [1, 1]]),
    )
    scaler, _ = RewardScaler.create(2).scale("return", rewards, decays=decays, mask=decays * 0 + 1)
    np.testing.assert_allclose(scaler.returns, [1, 7])
