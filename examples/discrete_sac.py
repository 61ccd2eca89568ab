"""Soft actor-critic for discrete actions (Christodoulou, 2019), with twin critics.

arcade-jax train snake-sac --import examples/discrete_sac.py
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import optax
from flax import struct

import arcade_jax
from arcade_jax import Resumable, rl


class SACState(struct.PyTreeNode):
    """What is kept beside the actor, which is `state.network`."""

    critics: rl.Trainable  # a pair of Q networks
    targets: Any  # their weights, trailing behind
    replay: Any


class SAC(arcade_jax.Learner):
    """The temperature follows a schedule, rather than a target entropy."""

    class Config(arcade_jax.Learner.Config):
        replay_capacity: int = 100_000
        """The most frames kept."""
        batch_size: Resumable[int] = 256
        """Samples in each gradient step."""
        n_step: int = 1
        """Rewards summed before a value stands in for the rest."""
        temperature: Resumable[float] = 0.02
        """The weight of the entropy at the start. It falls linearly to a tenth of that."""
        polyak: Resumable[float] = 0.02
        """How far the target critics move toward the critics in each gradient step."""

    @functools.cached_property
    def critic(self):
        return self.build_network(head="q")

    @functools.cached_property
    def buffer(self):
        return rl.ReplayBuffer(
            self.env,
            capacity=self.config.replay_capacity,
            num_envs=self.config.num_envs,
            rollout_steps=self.config.rollout_steps,
            n_step=self.config.n_step,
        )

    @property
    def batch_size(self):
        return self.config.batch_size

    def init_algorithm(self, key, state):
        pair = [self.critic.initial_weights(each, self.env) for each in jax.random.split(key)]
        targets = jax.tree.map(jnp.copy, pair)  # the state is donated, so it may share no array
        return SACState(self.optimizer.init(pair), targets, self.buffer.init())

    def update(self, state, inputs):
        config, progress, actor = self.config, self.progress(state, inputs), state.weights
        rate = self.learning_rate(progress)
        temperature = rl.ramp(progress, config.temperature, config.temperature / 10)

        def act(uniform, memory, now):
            logits = self.logits(actor, now.obs, now.action_mask)
            return memory, rl.sample_action(uniform, logits), self.buffer.record(now)

        state, trajectory, metrics, key = self.rollout(state, inputs, act)
        replay = self.buffer.add(state.algorithm.replay, trajectory, state.games.timestep)

        def gradient_step(carry, key):
            actor, critics, targets = carry
            batch = self.buffer.sample(key, replay, config.batch_size)
            mask = batch.mask & self.buffer.can_sample(replay)

            reached = batch.next_obs, batch.next_action_mask
            next_value = self.soft_value(actor.weights, targets, *reached, temperature)
            target = batch.n_step_return(next_value, config.gamma)

            def critic_loss(pair, batch):
                values = self.action_values(pair, batch.obs)
                error = sum((rl.value_of(each, batch.action) - target) ** 2 for each in values)
                return error, {"loss/critics": error}

            def actor_loss(weights, batch):
                seen = batch.obs, batch.action_mask
                value = self.soft_value(weights, critics.weights, *seen, temperature)
                entropy = rl.entropy(self.logits(weights, *seen))
                return -value, {"loss/actor": -value, "policy/entropy": entropy}

            step = functools.partial(self.optimizer.apply_gradients, rate=rate, mask=mask)
            critics, critic_metrics = step(critic_loss, critics, batch)
            actor, actor_metrics = step(actor_loss, actor, batch)
            targets = optax.incremental_update(critics.weights, targets, config.polyak)
            return (actor, critics, targets), critic_metrics | actor_metrics

        (actor, critics, targets), losses = jax.lax.scan(
            gradient_step,
            (state.network, state.algorithm.critics, state.algorithm.targets),
            jax.random.split(key, config.minibatches),
        )
        state = state.replace(network=actor, algorithm=SACState(critics, targets, replay))
        return state, metrics | rl.combine(losses) | {"schedule/temperature": temperature}

    def logits(self, actor, obs, action_mask):
        """`[B, A]`."""
        return self.network.run(actor, self.network.pool(obs), action_mask)[0]

    def action_values(self, pair, obs):
        """`[B, A]` from each critic."""
        return [self.critic.run(weights, self.critic.pool(obs))[0] for weights in pair]

    def soft_value(self, actor, pair, obs, action_mask, temperature):
        """The lesser critic's value under the policy, plus the entropy bonus; `[B]`."""
        logits = self.logits(actor, obs, action_mask)
        values = jnp.minimum(*self.action_values(pair, obs))
        return jnp.sum(jax.nn.softmax(logits) * values, axis=1) + temperature * rl.entropy(logits)


arcade_jax.register("sac", SAC)
arcade_jax.register(
    "snake-sac",
    arcade_jax.Preset(
        "Snake from its 8 features, by discrete SAC",
        dict(
            learner="sac",
            env="snake",
            obs="features",
            params=dict(food_reward=1, death_reward=-1, step_reward=0),
            hidden=(64, 64),
            total_steps=1_000_000,
            num_envs=128,
            rollout_steps=4,
            minibatches=2,
            n_step=3,
            gamma=0.95,
            learning_rate=3e-3,
            max_gradient_norm=10,
            reward_scaling="none",
            log_every=50_000,
            eval_every=250_000,
        ),
    ),
)
