"""Proximal policy optimisation (Schulman et al., 2017)."""

import functools

import chex
import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcade_jax.config.schema import Config
from arcade_jax.envs.env import Env, TimeStep, Tree
from arcade_jax.learners.base import Agent, AgentState
from arcade_jax.nets.memory import Memory
from arcade_jax.rl import categorical
from arcade_jax.rl.exploration import by_probability
from arcade_jax.rl.losses import clipped_surrogate
from arcade_jax.rl.metrics import Mean, Metrics, moments
from arcade_jax.rl.rnd import RND, Embedding, RNDState
from arcade_jax.rl.rollout import Trajectory
from arcade_jax.rl.schedules import ramp


class Decision(struct.PyTreeNode):
    """What the agent saw and thought when it acted."""

    obs: Tree  # pooled
    memory: Memory  # as it was before
    first: Array
    log_probability: Array
    value: Array


class Sample(struct.PyTreeNode):
    """What the loss needs of a transition."""

    decision: Decision
    action: Array
    target: Array  # the λ-return
    weight: Array


class PPO(Agent):
    """Its own state is that of its curiosity, if it has any."""

    def __init__(self, config: Config, env: Env, scored_env: Env | None = None) -> None:
        super().__init__(config, env, scored_env)
        self.rnd = RND(
            embedding=Embedding(config.ppo.curiosity_layers, self.network.dtype),
            scale=self.network.scale,
            learning_rate=config.ppo.curiosity_learning_rate,
            gamma=config.learning.gamma,
        )

    def init_own(self, key: Array, state: AgentState) -> RNDState | None:
        if not self.config.ppo.curiosity_weight:
            return None
        return self.rnd.init(key, self.network.pool(state.games.timestep.obs))

    def act(
        self, weights: Tree, progress: Array, luck: Array, memory: Memory, now: TimeStep
    ) -> tuple[Memory, Array, Decision]:
        pooled = self.network.pool(now.obs)
        logits, value, updated = self.network.step(weights, pooled, memory, now.first)
        action = by_probability(luck, logits)
        log_probability = categorical.log_probability(logits, action)
        decision = Decision(pooled, memory, now.first, log_probability, value)
        return updated.after(action), action, decision

    def learn(
        self, key: Array, state: AgentState, trajectory: Trajectory, progress: Array
    ) -> tuple[AgentState, Metrics]:
        config, (curiosity_key, fit_key) = self.config.ppo, jax.random.split(key)
        state, trajectory, metrics = self._add_curiosity(curiosity_key, state, trajectory)
        targets = self.targets(state, trajectory, trajectory.record.value, config.gae_lambda)
        samples = Sample(trajectory.record, trajectory.action, targets, trajectory.weight)
        entropy_weight = ramp(
            progress,
            config.entropy_weight,
            config.final_entropy_weight,
            until=config.entropy_anneal,
        )
        loss = functools.partial(self.loss, entropy_weight=entropy_weight)
        state, losses = self.fit(fit_key, state, loss, samples, progress)
        metrics["schedule/entropy_weight"] = Mean.of(entropy_weight)
        metrics["value/explained_variance"] = _explained_variance(samples)
        return state, metrics | losses

    def loss(self, weights: Tree, batch: Sample, entropy_weight: Array) -> tuple[Array, Metrics]:
        """The clipped policy loss, plus the value's error, less the entropy bonus."""
        config, seen, memory = self.config.ppo, batch.decision, batch.decision.memory
        if self.network.recurrent:  # the batch is whole envs, and the GRU runs from their first row
            envs = len(batch.action) // self.learning.rollout_steps
            memory = memory.replace(hidden=memory.hidden[:envs])
        logits, value, _ = self.network.step(weights, seen.obs, memory, seen.first)
        chex.assert_equal_shape([value, batch.action, batch.target, batch.weight])
        mean = functools.partial(Mean.of, weights=batch.weight)

        advantage = batch.target - seen.value
        weight, centre, variance = moments(advantage, batch.weight)
        advantage = (advantage - centre) / (jnp.sqrt(variance) + 1e-8)
        log_ratio = categorical.log_probability(logits, batch.action) - seen.log_probability
        ratio = jnp.exp(log_ratio)

        metrics = {
            "loss/policy": mean(clipped_surrogate(ratio, advantage, config.clip)),
            "loss/value": mean((value - batch.target) ** 2),
            "policy/entropy": mean(categorical.entropy(logits)),
            "policy/kl": mean(ratio - 1 - log_ratio),
            "policy/clipped": mean(jnp.abs(ratio - 1) > config.clip),
        }
        total = (
            metrics["loss/policy"].total
            + config.value_weight * metrics["loss/value"].total
            - entropy_weight * metrics["policy/entropy"].total
        )
        return total / jnp.maximum(weight, 1e-8), metrics

    def _add_curiosity(
        self, key: Array, state: AgentState, trajectory: Trajectory
    ) -> tuple[AgentState, Trajectory, Metrics]:
        if state.own is None:
            return state, trajectory, {}
        obs, last_obs = trajectory.record.obs, self.network.pool(state.games.timestep.obs)
        curiosity, bonus = self.rnd.bonus(state.own, obs, last_obs, trajectory.weight)
        curiosity, metrics = self.rnd.learn(key, curiosity, obs)
        reward = trajectory.reward + self.config.ppo.curiosity_weight * bonus
        return state.replace(own=curiosity), trajectory.replace(reward=reward), metrics


def _explained_variance(samples: Sample) -> Mean:
    total = moments(samples.target, samples.weight)[2]
    return Mean(total - moments(samples.target - samples.decision.value, samples.weight)[2], total)
