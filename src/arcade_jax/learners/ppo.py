"""Proximal policy optimisation (Schulman et al., 2017)."""

import functools

import chex
import distrax
import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import Array

from arcade_jax.config.schema import Config
from arcade_jax.envs.env import Env, Tree
from arcade_jax.envs.game import GameEnv
from arcade_jax.learners.curriculum import Curriculum, CurriculumState
from arcade_jax.learners.learner import Inputs
from arcade_jax.learners.optimizers import build_optimizer
from arcade_jax.learners.rnd import RND, Embedding, RNDState
from arcade_jax.nets.actor_critic import build_network
from arcade_jax.rl.evaluation import Episodes, play_episodes
from arcade_jax.rl.losses import clipped_surrogate
from arcade_jax.rl.metrics import Mean, Metrics
from arcade_jax.rl.minibatches import run_epochs
from arcade_jax.rl.policy import Policy
from arcade_jax.rl.returns import lambda_returns
from arcade_jax.rl.rewards import RewardScaler
from arcade_jax.rl.rollout import Games, Trajectory, rollout
from arcade_jax.rl.schedules import ramp


class PPOState(struct.PyTreeNode):
    """One seed's training."""

    updates: Array  # int32 []; steps are counted on the host, where they cannot overflow
    key: Array
    weights: Tree
    optimizer: optax.OptState
    games: Games
    scaler: RewardScaler
    curiosity: RNDState | None
    curriculum: CurriculumState


class Decision(struct.PyTreeNode):
    """What the agent saw and thought when it acted."""

    obs: Tree  # pooled
    log_probability: Array
    value: Array


class Sample(struct.PyTreeNode):
    """What the loss needs of a transition."""

    decision: Decision
    action: Array
    target: Array  # the λ-return
    weight: Array


class PPO:
    """The `Learner`: each update is one rollout and a few epochs over it."""

    def __init__(self, config: Config, env: Env) -> None:
        self.config, self.run_config, self.env = config.ppo, config.run, env
        self.steps_per_update = config.ppo.steps_per_update
        self.network = build_network(config.model, env)
        self.optimizer = build_optimizer(config.ppo.optimizer, config.ppo.max_gradient_norm)
        self.curriculum = Curriculum(config.staging, config.ppo.num_envs, self.steps_per_update)
        self.rnd = RND(
            embedding=Embedding(config.ppo.curiosity_layers, self.network.dtype),
            scale=self.network.scale,
            learning_rate=config.ppo.curiosity_learning_rate,
            gamma=config.ppo.gamma,
        )

    def init(self, key: Array, inputs: Inputs) -> PPOState:
        key, weights_key, games_key, rnd_key = jax.random.split(key, 4)
        weights = self.network.initial_weights(weights_key, self.env)
        curriculum = self.curriculum.init()
        params_of = self.curriculum.params_of(curriculum, inputs.params)
        games = Games.reset(games_key, self.env, params_of, self.config.num_envs)
        obs = self.network.pool(games.timestep.obs)
        return PPOState(
            updates=jnp.int32(0),
            key=key,
            weights=weights,
            optimizer=self.optimizer.init(weights),
            games=games,
            scaler=RewardScaler.create(self.config.num_envs),
            curiosity=self.rnd.init(rnd_key, obs) if self.config.curiosity_weight else None,
            curriculum=curriculum,
        )

    def update(self, state: PPOState, inputs: Inputs) -> tuple[PPOState, Metrics]:
        key, play_key, rnd_key, learn_key = jax.random.split(state.key, 4)
        metrics = self.curriculum.metrics(state.curriculum, inputs.params)
        games, trajectory = rollout(
            play_key,
            self.env,
            self.curriculum.params_of(state.curriculum, inputs.params),
            state.games,
            functools.partial(self._act, state.weights),
            self.config.rollout_steps,
        )
        state = state.replace(key=key, games=games)

        state, rewards, reward_metrics = self._rewards(rnd_key, state, trajectory)
        samples = self._samples(state, trajectory, rewards)
        progress = state.updates / inputs.total_updates
        state, loss_metrics = self._learn(learn_key, state, samples, progress)

        updates = state.updates + 1
        curriculum = self.curriculum.advance(
            state.curriculum, trajectory, updates / inputs.total_updates
        )
        metrics |= trajectory.episode_metrics() | reward_metrics | loss_metrics
        return state.replace(updates=updates, curriculum=curriculum), metrics

    def evaluate(self, key: Array, state: PPOState, inputs: Inputs) -> Episodes:
        return play_episodes(key, self.export(state, inputs), self.run_config.eval_episodes)

    def export(self, state: PPOState, inputs: Inputs) -> Policy:
        assert isinstance(self.env, GameEnv), "only a policy for a real game can stand alone"
        return Policy(state.weights, inputs.params, self.env, self.network, self.run_config.greedy)

    def loss(self, weights: Tree, batch: Sample, entropy_weight: Array) -> tuple[Array, Metrics]:
        """The clipped policy loss, plus the value's error, less the entropy bonus."""
        distribution, value = self._forward(weights, batch.decision.obs)
        chex.assert_equal_shape([value, batch.action, batch.target, batch.weight])
        mean = functools.partial(Mean.of, weights=batch.weight)

        advantage = batch.target - batch.decision.value
        advantage -= mean(advantage).value
        advantage /= jnp.sqrt(mean(advantage**2).value) + 1e-8
        log_ratio = distribution.log_prob(batch.action) - batch.decision.log_probability
        ratio = jnp.exp(log_ratio)

        metrics = {
            "loss/policy": mean(clipped_surrogate(ratio, advantage, self.config.clip)),
            "loss/value": mean((value - batch.target) ** 2),
            "policy/entropy": mean(distribution.entropy()),
            "policy/kl": mean(ratio - 1 - log_ratio),
            "policy/clipped": mean(jnp.abs(ratio - 1) > self.config.clip),
        }
        loss = (
            metrics["loss/policy"].value
            + self.config.value_weight * metrics["loss/value"].value
            - entropy_weight * metrics["policy/entropy"].value
        )
        return loss, metrics

    def _forward(self, weights: Tree, pooled: Tree) -> tuple[distrax.Categorical, Array]:
        logits, value = self.network.run(weights, pooled)
        return distrax.Categorical(logits), value

    def _act(self, weights: Tree, key: Array, obs: Tree) -> tuple[Array, Decision]:
        pooled = self.network.pool(obs)
        distribution, value = self._forward(weights, pooled)
        action, log_probability = distribution.sample_and_log_prob(seed=key)
        return action, Decision(pooled, log_probability, value)

    def _rewards(
        self, key: Array, state: PPOState, trajectory: Trajectory
    ) -> tuple[PPOState, Array, Metrics]:
        """Scales the game's rewards, and adds the curiosity bonus."""
        scaler, rewards = state.scaler.scale(
            self.config.reward_scaling,
            trajectory.reward,
            decays=self.config.gamma * ~trajectory.last,
            weights=trajectory.weight,
        )
        state = state.replace(scaler=scaler)
        if state.curiosity is None:
            return state, rewards, {}
        obs, last_obs = trajectory.record.obs, self.network.pool(state.games.timestep.obs)
        curiosity, bonus = self.rnd.bonus(state.curiosity, obs, last_obs, trajectory.weight)
        curiosity, metrics = self.rnd.learn(key, curiosity, obs)
        rewards += self.config.curiosity_weight * bonus
        return state.replace(curiosity=curiosity), rewards, metrics

    def _samples(self, state: PPOState, trajectory: Trajectory, rewards: Array) -> Sample:
        _, last_value = self._forward(state.weights, self.network.pool(state.games.timestep.obs))
        targets = lambda_returns(
            rewards=rewards,
            discounts=self.config.gamma * trajectory.discount,
            next_values=jnp.vstack([trajectory.record.value[1:], last_value]),
            cut=trajectory.last,
            lambda_=self.config.gae_lambda,
        )
        return Sample(trajectory.record, trajectory.action, targets, trajectory.weight)

    def _learn(
        self, key: Array, state: PPOState, samples: Sample, progress: Array
    ) -> tuple[PPOState, Metrics]:
        config = self.config
        rate = ramp(progress, config.learning_rate, 0, since=1 - config.learning_rate_anneal)
        entropy_weight = ramp(
            progress,
            config.entropy_weight,
            config.final_entropy_weight,
            until=config.entropy_anneal,
        )

        def descend(carry: tuple[Tree, optax.OptState], batch: Sample) -> tuple[tuple, Metrics]:
            weights, optimizer = carry
            gradients, metrics = jax.grad(self.loss, has_aux=True)(weights, batch, entropy_weight)
            steps, optimizer = self.optimizer.update(gradients, optimizer, weights)
            return (optax.tree.add_scale(weights, rate, steps), optimizer), metrics

        (weights, optimizer), metrics = run_epochs(
            key,
            descend,
            (state.weights, state.optimizer),
            samples,
            epochs=config.epochs,
            minibatches=config.minibatches,
        )
        metrics |= {
            "schedule/learning_rate": Mean.of(rate),
            "schedule/entropy_weight": Mean.of(entropy_weight),
            "value/explained_variance": _explained_variance(samples),
        }
        return state.replace(weights=weights, optimizer=optimizer), metrics


def _explained_variance(samples: Sample) -> Mean:
    def variance(values: Array) -> Array:
        return Mean.of((values - Mean.of(values, samples.weight).value) ** 2, samples.weight).value

    total = variance(samples.target)
    return Mean(total - variance(samples.target - samples.decision.value), total)
