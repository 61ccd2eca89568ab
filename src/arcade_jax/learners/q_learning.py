"""What DQN and PQN share: ε-greedy play, and a squared error on the value of the action taken."""

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcade_jax.envs.env import Tree
from arcade_jax.learners.base import Agent
from arcade_jax.rl.exploration import at_random
from arcade_jax.rl.metrics import Mean, Metrics
from arcade_jax.rl.schedules import ramp


class Sample(struct.PyTreeNode):
    """What the loss needs of a transition."""

    obs: Tree  # pooled
    action: Array
    target: Array
    weight: Array


class QLearner(Agent):
    """An agent whose network gives the value of each action."""

    def epsilon(self, progress: Array) -> Array:
        """The share of random actions."""
        return ramp(progress, 1, self.config.q.final_epsilon, until=self.config.q.epsilon_anneal)

    def explore(
        self, weights: Tree, progress: Array, luck: Array, pooled: Tree
    ) -> tuple[Array, Array]:
        """Returns ε-greedy actions, and the value of the greedy ones."""
        values, best = self.network.run(weights, pooled)
        greedy = values.argmax(axis=1).astype(jnp.int32)
        return at_random(luck, greedy, self.epsilon(progress), self.env.num_actions), best

    def loss(self, weights: Tree, batch: Sample) -> tuple[Array, Metrics]:
        value = value_of(self.network.run(weights, batch.obs)[0], batch.action)
        error = Mean.of((value - batch.target) ** 2, batch.weight)
        return error.share, {"loss/value": error, "value/mean": Mean.of(value, batch.weight)}


def value_of(values: Array, action: Array) -> Array:
    """Picks from `[B, A]` by `[B]`. A product's gradient is quicker than a gather's."""
    return jnp.sum(values * jax.nn.one_hot(action, values.shape[1], dtype=values.dtype), axis=1)
