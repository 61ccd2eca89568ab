"""Building blocks of reinforcement learning, of which any learner can be made."""

from arcade_jax.rl.categorical import entropy, log_probability
from arcade_jax.rl.exploration import epsilon_greedy, sample_action
from arcade_jax.rl.losses import clipped_surrogate, value_of
from arcade_jax.rl.metrics import Mean, combine, moments
from arcade_jax.rl.minibatches import run_epochs
from arcade_jax.rl.optimizers import Optimizer, Trainable
from arcade_jax.rl.replay_buffer import ReplayBuffer, Transitions
from arcade_jax.rl.returns import generalized_advantage_estimate, lambda_returns
from arcade_jax.rl.rnd import RND
from arcade_jax.rl.rollout import Trajectory
from arcade_jax.rl.schedules import ramp

__all__ = [
    "RND",
    "Mean",
    "Optimizer",
    "ReplayBuffer",
    "Trainable",
    "Trajectory",
    "Transitions",
    "clipped_surrogate",
    "combine",
    "entropy",
    "epsilon_greedy",
    "generalized_advantage_estimate",
    "lambda_returns",
    "log_probability",
    "moments",
    "ramp",
    "run_epochs",
    "sample_action",
    "value_of",
]
