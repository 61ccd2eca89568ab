"""Parallel Q(λ), with no replay and no target network (Gallici et al., 2025)."""

from typing import Annotated, Any, Self

import jax.numpy as jnp
from flax import struct
from jax import Array
from pydantic import Field, model_validator

from arcade_jax import rl
from arcade_jax.config.settings import Count, Fraction, Resumable
from arcade_jax.envs.env import Observation, TimeStep, Weights
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.learners.algorithm import Inputs
from arcade_jax.learners.base import LearnerState
from arcade_jax.learners.q_learning import QLearner
from arcade_jax.nets.memory import Memory
from arcade_jax.rl.metrics import Metrics


class Batch(struct.PyTreeNode):
    """Transitions: `[B]` at one step or in a minibatch, and `[T, B]` in a rollout."""

    obs: Observation  # [B, ...]; pooled
    action: Array  # int32 [B]
    value: Array  # float32 [B]; of the best allowed action, as it was then
    # Known once the rollout is over:
    target: Any = None  # float32 [B]; the λ-return
    mask: Any = None  # float32 [B]; 0 for a step that reset the env


class PQN(QLearner):
    """Many envs and the network's `layer_norm` keep it stable."""

    class Config(QLearner.Config):
        """PQN."""

        epochs: Resumable[Annotated[Count, Field(le=1024)]] = 1
        """Passes over each rollout, in PPO and PQN."""
        q_lambda: Resumable[Fraction] = 0.65
        """The lambda of its returns."""

        @model_validator(mode="after")
        def _minibatches_divide(self) -> Self:
            self.require_equal_minibatches()
            return self

    config: Config

    @standard_promotion()
    def update(self, state: LearnerState, inputs: Inputs) -> tuple[LearnerState, Metrics]:
        """An ε-greedy rollout, its λ-returns, and then epochs over its minibatches."""
        config, progress, weights = self.config, self.progress(state, inputs), state.weights

        def act(uniform: Array, memory: Memory, now: TimeStep) -> tuple[Memory, Array, Batch]:
            obs = self.network.pool(now.obs)
            values, best = self.network.run(weights, obs, now.action_mask)
            action = rl.epsilon_greedy(uniform, values, self.epsilon(progress), now.action_mask)
            return memory, action, Batch(obs, action, best)

        state, trajectory, metrics, key = self.rollout(state, inputs, act)
        target = rl.lambda_returns(
            rewards=trajectory.reward,
            discounts=config.gamma * trajectory.discount,
            next_values=jnp.vstack([trajectory.record.value[1:], self.last_value(state)]),
            cut=trajectory.last,
            lambda_=config.q_lambda,
        )
        transitions = trajectory.record.replace(target=target, mask=trajectory.mask)

        def gradient_step(network: rl.Trainable, batch: Batch) -> tuple[rl.Trainable, Metrics]:
            rate = self.learning_rate(progress)
            return self.optimizer.apply_gradients(
                self.loss, network, batch, rate=rate, mask=batch.mask
            )

        network, losses = rl.run_epochs(
            key,
            gradient_step,
            state.network,
            transitions,
            epochs=config.epochs,
            minibatches=config.minibatches,
        )
        metrics["schedule/epsilon"] = rl.Mean.of(self.epsilon(progress))
        return state.replace(network=network), metrics | losses

    def loss(self, weights: Weights, batch: Batch) -> tuple[Array, dict[str, Array]]:
        """Each sample's squared error in the value of its action, `[B]`, and metrics."""
        value = rl.value_of(self.network.run(weights, batch.obs)[0], batch.action)
        error = (value - batch.target) ** 2
        return error, {"loss/value": error, "value/mean": value}
