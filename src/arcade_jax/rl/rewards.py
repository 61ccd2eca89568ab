"""Reward normalisation."""

import jax.numpy as jnp
from flax import struct
from jax import Array

from arcade_jax.rl.metrics import moments
from arcade_jax.rl.returns import running_sums

_LIMIT = 10.0


class Moments(struct.PyTreeNode):
    """The mean and variance of all values so far (Chan, Golub and LeVeque, 1979)."""

    count: Array  # float32 []
    mean: Array  # float32 []
    variance: Array  # float32 []

    @classmethod
    def empty(cls) -> "Moments":
        return cls(count=jnp.float32(1e-4), mean=jnp.float32(0), variance=jnp.float32(1))

    def add(self, values: Array, mask: Array) -> "Moments":
        weight, mean, variance = moments(values, mask)
        count = self.count + weight
        share, shift = weight / count, mean - self.mean
        return Moments(
            count=count,
            mean=self.mean + share * shift,
            variance=(1 - share) * (self.variance + share * shift**2) + share * variance,
        )

    @property
    def deviation(self) -> Array:
        return jnp.sqrt(self.variance + 1e-8)


class RewardScaler(struct.PyTreeNode):
    """Running statistics that bring rewards to a size that suits the value head."""

    moments: Moments
    returns: Array  # float32 [B]; each env's discounted sum of rewards

    @classmethod
    def create(cls, num_envs: int) -> "RewardScaler":
        return cls(Moments.empty(), jnp.zeros(num_envs, jnp.float32))

    def scale(
        self, method: str, rewards: Array, *, decays: Array, mask: Array
    ) -> tuple["RewardScaler", Array]:
        """Takes in a rollout's rewards, `[T, B]`, and returns them scaled.

        Args:
            method: One of the choices of `reward_scaling`.
            rewards: `[T, B]`.
            decays: `[T, B]`, the discount, or 0 where the running return starts again.
            mask: `[T, B]`, 0 for steps that are not transitions.
        """
        if method == "none":
            return self, rewards
        if method == "clip":
            return self, jnp.clip(rewards, -1, 1)
        if method == "standardize":
            scaler = self.replace(moments=self.moments.add(rewards, mask))
            rewards -= scaler.moments.mean
        else:
            carried, returns = running_sums(self.returns, rewards, decays)
            scaler = RewardScaler(self.moments.add(returns, mask), carried)
        return scaler, jnp.clip(rewards / scaler.moments.deviation, -_LIMIT, _LIMIT)
