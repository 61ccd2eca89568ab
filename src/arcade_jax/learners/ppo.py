"""Proximal policy optimisation (Schulman et al., 2017)."""

import functools
from typing import Annotated, Any, Self

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from pydantic import Field, model_validator

from arcade_jax import rl
from arcade_jax.config.settings import (
    Count,
    Fraction,
    Resumable,
    Sizes,
    Structural,
    Weight,
    Whole,
    read_number,
)
from arcade_jax.envs.env import ActionMask, Observation, TimeStep, Weights
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.errors import InputError
from arcade_jax.learners.algorithm import Inputs
from arcade_jax.learners.base import Learner, LearnerState
from arcade_jax.nets.actor_critic import ActorCritic
from arcade_jax.nets.memory import Memory
from arcade_jax.rl.metrics import Metrics
from arcade_jax.rl.rnd import RNDState


class Batch(struct.PyTreeNode):
    """Transitions: `[B]` at one step or in a minibatch, and `[T, B]` in a rollout."""

    obs: Observation  # [B, ...]; pooled
    memory: Memory  # [B, ...]; as it was before the step
    first: Array  # bool [B]; an episode starts at `obs`
    action_mask: ActionMask  # bool [B, A]
    action: Array  # int32 [B]
    logits: Array  # float32 [B, A]; of the policy that acted
    log_probability: Array  # float32 [B]; of the action, under that policy
    value: Array  # float32 [B]; as it was then
    # Known once the rollout is over:
    advantage: Any = None  # float32 [B]; normalised within a minibatch
    target: Any = None  # float32 [B]; the λ-return
    mask: Any = None  # float32 [B]; 0 for a step that reset the env


class PPO(Learner):
    """PPO with the clipped objective. `state.algorithm` is that of its curiosity, if it has any."""

    class Config(Learner.Config):
        """PPO, in the game or in a dream."""

        epochs: Resumable[Annotated[Count, Field(le=1024)]] = 1
        """Passes over each rollout, in PPO and PQN."""
        gae_lambda: Resumable[Fraction] = 0.95
        """The lambda of generalised advantage estimation."""
        clip: Resumable[Weight] = 0.2
        """How far the probability ratio may move from 1."""
        value_weight: Resumable[Weight] = 0.5
        """The weight of the value's squared error."""
        entropy_weight: Resumable[Weight] = 0.01
        """The weight of the entropy bonus at the start."""
        final_entropy_weight: Resumable[Weight] = 0.01
        """Its weight once annealed. Unless it is given, it is at most entropy_weight."""
        entropy_anneal: Resumable[Fraction] = 1.0
        """The first share of the run, over which it moves from one to the other."""
        recurrent: Structural[Annotated[Whole, Field(le=2**16)]] = 0
        """The width of a GRU after the torso; 0 for none."""
        previous_actions: Structural[Annotated[Whole, Field(le=64)]] = 0
        """How many of its last actions the network is shown."""
        previous_actions_hidden: Structural[Sizes] = ()
        """Widths of the layers that those pass through before they join the observation."""
        curiosity_weight: Weight = 0.0
        """The weight of the bonus from random network distillation (RND); 0 turns it off."""
        curiosity_layers: Annotated[Sizes, Field(min_length=1)] = (256, 128)
        """Widths of the RND networks, the output last."""
        curiosity_learning_rate: Resumable[Weight] = 1e-4
        """The rate of the RND predictor."""

        @model_validator(mode="after")
        def _minibatches_divide(self) -> Self:
            self.require_equal_minibatches()
            if self.recurrent and self.num_envs % self.minibatches:
                raise ValueError(
                    f"minibatches ({self.minibatches}) must divide num_envs ({self.num_envs}) when "
                    "the network is recurrent"
                )
            return self

        @classmethod
        def implied(cls, given: dict[str, Any], inherited: dict[str, Any]) -> dict[str, Any]:
            start, names = (
                read_number(given.get("entropy_weight")),
                ("entropy_weight", "final_entropy_weight"),
            )
            usual = min(inherited.get(name, cls.model_fields[name].default) for name in names)
            lowered = isinstance(start, int | float) and 0 <= start < usual
            return {"final_entropy_weight": start} if lowered else {}

        def unread(self) -> dict[str, str]:
            names = () if self.curiosity_weight else ("curiosity_layers", "curiosity_learning_rate")
            unread = dict.fromkeys(names, "while curiosity_weight is 0")
            if not self.previous_actions:
                unread["previous_actions_hidden"] = "while previous_actions is 0"
            return unread

    config: Config

    @functools.cached_property
    def network(self) -> ActorCritic:
        config = self.config
        return self.build_network(
            recurrent=config.recurrent,
            previous_actions=config.previous_actions,
            previous_actions_hidden=config.previous_actions_hidden,
        )

    def act(
        self, weights: Weights, uniform: Array, memory: Memory, now: TimeStep
    ) -> tuple[Memory, Array, Batch]:
        """Samples an action in each env, and records what the loss will need."""
        obs = self.network.pool(now.obs)
        logits, value, updated = self.network.step(weights, obs, memory, now.first, now.action_mask)
        action = rl.sample_action(uniform, logits)
        log_probability = rl.log_probability(logits, action)
        step = Batch(
            obs, memory, now.first, now.action_mask, action, logits, log_probability, value
        )
        return updated.after(action), action, step

    @standard_promotion()
    def update(self, state: LearnerState, inputs: Inputs) -> tuple[LearnerState, Metrics]:
        """A rollout, its advantages, and then epochs of gradient steps over its minibatches."""
        config, progress = self.config, self.progress(state, inputs)

        act = functools.partial(self.act, state.weights)
        state, trajectory, metrics, key = self.rollout(state, inputs, act)
        curiosity_key, epochs_key = jax.random.split(key)
        if config.curiosity_weight:
            state, trajectory, curiosity = self.add_curiosity(curiosity_key, state, trajectory)
            metrics |= curiosity

        advantage, target = rl.generalized_advantage_estimate(
            rewards=trajectory.reward,
            discounts=config.gamma * trajectory.discount,
            values=jnp.vstack([trajectory.record.value, self.last_value(state)]),
            cut=trajectory.last,
            lambda_=config.gae_lambda,
        )
        transitions = trajectory.record.replace(
            advantage=advantage, target=target, mask=trajectory.mask
        )

        def gradient_step(network: rl.Trainable, batch: Batch) -> tuple[rl.Trainable, Metrics]:
            count, mean, variance = rl.moments(batch.advantage, batch.mask)
            batch = batch.replace(advantage=(batch.advantage - mean) / (jnp.sqrt(variance) + 1e-8))
            loss = functools.partial(self.loss, progress=progress)
            return self.optimizer.apply_gradients(
                loss,
                network,
                batch,
                rate=self.learning_rate(progress),
                mask=batch.mask,
                count=count,
            )

        network, losses = rl.run_epochs(
            epochs_key,
            gradient_step,
            state.network,
            transitions,
            epochs=config.epochs,
            minibatches=config.minibatches,
            whole_envs=bool(config.recurrent),
        )
        metrics["schedule/entropy_weight"] = rl.Mean.of(self.entropy_weight(progress))
        metrics["value/explained_variance"] = _explained_variance(transitions)
        return state.replace(network=network), metrics | losses

    def loss(
        self, weights: Weights, batch: Batch, progress: Array
    ) -> tuple[Array, dict[str, Array]]:
        """Each sample's clipped policy loss, plus its value's error, less its entropy bonus.

        Returns:
            The losses, float32 `[B]`, and the metrics to log, each `[B]` too.
        """
        config = self.config
        logits, value = self.predict(weights, batch)
        log_ratio = rl.log_probability(logits, batch.action) - batch.log_probability
        ratio = jnp.exp(log_ratio)

        policy_loss = rl.clipped_surrogate(ratio, batch.advantage, config.clip)
        value_loss = (value - batch.target) ** 2
        entropy = rl.entropy(logits)
        loss = (
            policy_loss + config.value_weight * value_loss - self.entropy_weight(progress) * entropy
        )
        return loss, {
            "loss/policy": policy_loss,
            "loss/value": value_loss,
            "policy/entropy": entropy,
            "policy/kl": ratio - 1 - log_ratio,  # an estimate of KL(old || new)
            "policy/clipped": jnp.abs(ratio - 1) > config.clip,
        }

    def predict(self, weights: Weights, batch: Batch) -> tuple[Array, Array]:
        """The logits `[B, A]` and the values `[B]` of a minibatch, under these weights."""
        memory = batch.memory
        if self.config.recurrent:  # the batch is whole envs, and the GRU runs from their first row
            envs = len(batch.action) // self.config.rollout_steps
            memory = memory.replace(hidden=memory.hidden[:envs])
        return self.network.step(weights, batch.obs, memory, batch.first, batch.action_mask)[:2]

    def entropy_weight(self, progress: Array) -> Array:
        """It moves linearly to its final value."""
        config = self.config
        return rl.ramp(
            progress,
            config.entropy_weight,
            config.final_entropy_weight,
            until=config.entropy_anneal,
        )

    def check(self) -> None:
        super().check()
        if self.batch_size < 2:
            raise InputError(
                f"minibatches ({self.config.minibatches}) leaves one sample in each, whose "
                "normalised advantage is always 0; lower it, or raise num_envs or rollout_steps"
            )

    @functools.cached_property
    def rnd(self) -> rl.RND:
        config, network = self.config, self.network
        rate = config.curiosity_learning_rate
        return rl.RND(config.curiosity_layers, network.scale, rate, config.gamma, network.dtype)

    def init_algorithm(self, key: Array, state: LearnerState) -> RNDState | None:
        if not self.config.curiosity_weight:
            return None
        return self.rnd.init(key, self.network.pool(state.games.timestep.obs))

    def add_curiosity(
        self, key: Array, state: LearnerState, trajectory: rl.Trajectory
    ) -> tuple[LearnerState, rl.Trajectory, Metrics]:
        """Adds RND's bonus to the rewards, and trains its predictor."""
        obs, last_obs = trajectory.record.obs, self.network.pool(state.games.timestep.obs)
        curiosity, bonus = self.rnd.bonus(state.algorithm, obs, last_obs, trajectory.mask)
        curiosity, metrics = self.rnd.learn(key, curiosity, obs)
        reward = trajectory.reward + self.config.curiosity_weight * bonus
        return state.replace(algorithm=curiosity), trajectory.replace(reward=reward), metrics


def _explained_variance(transitions: Batch) -> rl.Mean:
    total = rl.moments(transitions.target, transitions.mask)[2]
    return rl.Mean(total - rl.moments(transitions.advantage, transitions.mask)[2], total)
