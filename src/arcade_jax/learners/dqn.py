"""Deep Q-learning (Mnih et al., 2015), with double, dueling and n-step targets as options."""

import functools
import math
from typing import Annotated

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from pydantic import Field

from arcade_jax import rl
from arcade_jax.config.settings import Count, Resumable, Whole
from arcade_jax.envs.arrays import select
from arcade_jax.envs.env import Observation, TimeStep, Tree, Weights
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.errors import InputError
from arcade_jax.learners.algorithm import Inputs
from arcade_jax.learners.base import LearnerState
from arcade_jax.learners.q_learning import QLearner
from arcade_jax.nets.memory import Memory
from arcade_jax.rl.metrics import Metrics
from arcade_jax.rl.replay import Replay


class Batch(struct.PyTreeNode):
    """Transitions from the replay."""

    obs: Observation  # [B, ...]; pooled
    action: Array  # int32 [B]
    target: Array  # float32 [B]; the n-step return


class Target(struct.PyTreeNode):
    """The target network."""

    weights: Weights
    age: Array  # int32 []; gradient steps since they were copied


class DQNState(struct.PyTreeNode):
    """DQN's `state.algorithm`."""

    replay: Replay
    target: Target


class DQN(QLearner):
    """An update adds a rollout to the replay, and takes `minibatches` steps on samples of that."""

    class Config(QLearner.Config):
        """DQN."""

        replay_capacity: Annotated[Count, Field(le=2**30)] = 100_000
        """The most frames kept, in DQN and dream-online."""
        batch_size: Resumable[Annotated[Count, Field(le=2**20)]] = 128
        """Samples in each gradient step."""
        warm_up_steps: Whole = 2000
        """Env steps before it starts to learn."""
        target_period: Resumable[Annotated[Count, Field(lt=2**31)]] = 100
        """Gradient steps between copies to the target network; 1 is the same as having none."""
        double: bool = False
        """The network picks the next action, and the target network values it."""
        n_step: Annotated[Count, Field(le=256)] = 1
        """Rewards summed before a value stands in for the rest."""

    config: Config

    @functools.cached_property
    def buffer(self) -> rl.ReplayBuffer:
        config = self.config
        return rl.ReplayBuffer(
            self.env,
            capacity=config.replay_capacity,
            num_envs=config.num_envs,
            rollout_steps=config.rollout_steps,
            n_step=config.n_step,
        )

    def init_algorithm(self, key: Array, state: LearnerState) -> DQNState:
        # A copy, since weights that shared a buffer could not both be donated.
        target = Target(jax.tree.map(jnp.copy, state.weights), jnp.int32(0))
        return DQNState(self.buffer.init(), target)

    @standard_promotion()
    def update(self, state: LearnerState, inputs: Inputs) -> tuple[LearnerState, Metrics]:
        """An ε-greedy rollout into the replay, and once that has warmed up, gradient steps."""
        config, progress, weights = self.config, self.progress(state, inputs), state.weights

        def act(uniform: Array, memory: Memory, now: TimeStep) -> tuple[Memory, Array, Tree]:
            values, _ = self.network.run(weights, self.network.pool(now.obs), now.action_mask)
            action = rl.epsilon_greedy(uniform, values, self.epsilon(progress), now.action_mask)
            return memory, action, self.buffer.record(now)

        state, trajectory, metrics, key = self.rollout(state, inputs, act)
        replay = self.buffer.add(state.algorithm.replay, trajectory, state.games.timestep)

        def gradient_step(carry: tuple[rl.Trainable, Target], key: Array) -> tuple[Tree, Metrics]:
            network, target = carry
            sample = self.buffer.sample(key, replay, config.batch_size)
            returns = self.target(network.weights, target.weights, sample)
            batch = Batch(self.network.pool(sample.obs), sample.action, returns)
            network, losses = self.optimizer.apply_gradients(
                self.loss, network, batch, rate=self.learning_rate(progress), mask=sample.mask
            )
            sync = target.age + 1 >= config.target_period
            synced, aged = Target(network.weights, jnp.int32(0)), target.replace(age=target.age + 1)
            losses["value/target_syncs"] = rl.Mean.of(sync)
            return (network, select(sync, synced, aged)), losses

        @jax.jit  # so that `eval_shape` and `cond` share one trace
        def train(carry: tuple[rl.Trainable, Target]) -> tuple[Tree, Metrics]:
            keys = jax.random.split(key, config.minibatches)
            carry, losses = jax.lax.scan(gradient_step, carry, keys)
            return carry, rl.combine(losses)

        carry = (state.network, state.algorithm.target)
        nothing = dict.fromkeys(jax.eval_shape(train, carry)[1], rl.Mean.of(0, 0))
        played = jnp.float32(state.updates) * self.steps_per_update
        ready = (played >= config.warm_up_steps) & self.buffer.can_sample(replay)
        (network, target), losses = jax.lax.cond(ready, train, lambda same: (same, nothing), carry)
        metrics["schedule/epsilon"] = rl.Mean.of(self.epsilon(progress))
        return state.replace(network=network, algorithm=DQNState(replay, target)), metrics | losses

    def target(self, weights: Weights, target_weights: Weights, sample: rl.Transitions) -> Array:
        """Each transition's n-step return, float32 `[B]`."""
        reached = self.network.pool(sample.next_obs), sample.next_action_mask
        values, value = self.network.run(target_weights, *reached)
        if self.config.double:  # van Hasselt et al., 2016
            value = rl.value_of(values, self.network.run(weights, *reached)[0].argmax(axis=1))
        return sample.n_step_return(value, self.config.gamma)

    def loss(self, weights: Weights, batch: Batch) -> tuple[Array, dict[str, Array]]:
        """Each sample's squared error in the value of its action, `[B]`, and metrics."""
        value = rl.value_of(self.network.run(weights, batch.obs)[0], batch.action)
        error = (value - batch.target) ** 2
        return error, {"loss/value": error, "value/mean": value}

    def check(self) -> None:
        super().check()
        least = max(self.config.warm_up_steps, self.buffer.window * self.config.num_envs)
        if self.total_updates * self.steps_per_update < least:
            raise InputError(
                f"total_steps ({self.run.run.total_steps:,}) ends before DQN starts to learn, at "
                f"step {least:,}; raise it, or lower warm_up_steps, n_step or num_envs"
            )

    @property
    def batch_size(self) -> int:
        return self.config.batch_size

    @property
    def most_shards(self) -> int:
        return math.gcd(self.config.num_envs, self.batch_size)

    @property
    def footprint(self) -> dict[str, int]:
        frame = self.buffer.frame_bytes
        return super().footprint | {
            "replay_capacity": self.config.replay_capacity * frame,
            "batch_size x n_step": self.batch_size * self.buffer.window * frame,
        }
