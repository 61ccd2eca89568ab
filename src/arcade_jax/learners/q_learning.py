"""What DQN and PQN share: a network of action values, and the schedule of ε."""

import functools

from jax import Array

from arcade_jax import rl
from arcade_jax.config.settings import Fraction, Resumable, Structural
from arcade_jax.learners.base import Learner
from arcade_jax.nets.actor_critic import ActorCritic


class QLearner(Learner):
    """A learner whose network gives the value of each action."""

    class Config(Learner.Config):
        """DQN and PQN."""

        final_epsilon: Resumable[Fraction] = 0.01
        """The share of random actions, once it has fallen from 1."""
        epsilon_anneal: Resumable[Fraction] = 0.2
        """The first share of the run, over which it falls."""
        dueling: Structural[bool] = False
        """Give the state's value and each action's advantage a head of their own."""

    config: Config

    @functools.cached_property
    def network(self) -> ActorCritic:
        return self.build_network(head="dueling" if self.config.dueling else "q")

    def epsilon(self, progress: Array) -> Array:
        """The share of random actions."""
        return rl.ramp(progress, 1, self.config.final_epsilon, until=self.config.epsilon_anneal)
