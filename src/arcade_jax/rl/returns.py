"""Returns, time-major."""

import chex
import jax
import jax.numpy as jnp
from jax import Array


def lambda_returns(
    *, rewards: Array, discounts: Array, next_values: Array, cut: Array, lambda_: float
) -> Array:
    """The λ-return of each transition (Sutton and Barto, 2018, section 12.8).

    `G[t] = r[t] + discount[t] * ((1 - λ) * next_value[t] + λ * G[t + 1])`.

    Args:
        rewards: `[T, B]`.
        discounts: `[T, B]`, gamma included; 0 where the episode terminated.
        next_values: `[T, B]`, of the state that each transition reached.
        cut: `[T, B]`, true where the episode ended. There the return looks no further than the
            next value, so that a time-out is not taken for a death.
        lambda_: From 0, one step, to 1, the whole episode.
    """
    chex.assert_rank(rewards, 2)
    chex.assert_equal_shape([rewards, discounts, next_values, cut])

    def step(later: Array, inputs: tuple[Array, ...]) -> tuple[Array, Array]:
        reward, discount, value, mix = inputs
        result = reward + discount * (value + mix * (later - value))
        return result, result

    inputs = (rewards, discounts, next_values, jnp.where(cut, 0.0, lambda_))
    return jax.lax.scan(step, next_values[-1], inputs, reverse=True)[1]


def generalized_advantage_estimate(
    *, rewards: Array, discounts: Array, values: Array, cut: Array, lambda_: float
) -> tuple[Array, Array]:
    """GAE (Schulman et al., 2016): `A[t] = δ[t] + discount[t] * λ * A[t + 1]`.

    It is the λ-return less the value of the state that the transition starts from.

    Args:
        rewards: `[T, B]`.
        discounts: `[T, B]`, gamma included; 0 where the episode terminated.
        values: `[T + 1, B]`, of each state that was acted in, and of the last that was reached.
        cut: `[T, B]`, true where the episode ended.
        lambda_: From 0, one step, to 1, the whole episode.

    Returns:
        The advantages, and the λ-returns that are the value's targets, each `[T, B]`.
    """
    returns = lambda_returns(
        rewards=rewards, discounts=discounts, next_values=values[1:], cut=cut, lambda_=lambda_
    )
    return returns - values[:-1], returns


def running_sums(carried: Array, values: Array, decays: Array) -> tuple[Array, Array]:
    """Sums `values` `[T, B]` forward in time, multiplying the sum by `decays` after each.

    Returns:
        What to carry into the next call, `[B]`, and the sum at each step, `[T, B]`.
    """
    chex.assert_equal_shape([values, decays])

    def step(total: Array, inputs: tuple[Array, Array]) -> tuple[Array, Array]:
        value, decay = inputs
        return (total + value) * decay, total + value

    return jax.lax.scan(step, carried, (values, decays))
