"""What PPO, DQN and PQN share: playing a batch of envs, stepping the weights, and being scored."""

import abc
import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcade_jax.config.schema import Config
from arcade_jax.envs.env import Env, TimeStep, Tree, blank, bytes_each, size_in_bytes
from arcade_jax.envs.game import GameEnv
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.learners.algorithm import Inputs
from arcade_jax.learners.curricula import build_curriculum
from arcade_jax.nets.actor_critic import build_network
from arcade_jax.nets.memory import Memory
from arcade_jax.rl import shards
from arcade_jax.rl.evaluation import Episodes, play_episodes
from arcade_jax.rl.metrics import Mean, Metrics
from arcade_jax.rl.minibatches import most_shards, run_epochs
from arcade_jax.rl.optimizers import COPIES, Optimizer, Trainable
from arcade_jax.rl.policy import Policy
from arcade_jax.rl.returns import lambda_returns
from arcade_jax.rl.rewards import RewardScaler
from arcade_jax.rl.rollout import Games, ParamsOf, Trajectory, episode_metrics, rollout
from arcade_jax.rl.schedules import ramp

_BYTES_A_STEP = 64  # about what a rollout keeps beside the observation


class AgentState(struct.PyTreeNode):
    """One seed's training."""

    updates: Array  # int32 []; steps are counted on the host, where they cannot overflow
    key: Array
    network: Trainable
    games: Games
    memory: Memory
    scaler: RewardScaler
    curriculum: Tree
    own: Tree  # whatever else the learner keeps

    @property
    def weights(self) -> Tree:
        return self.network.weights


class Agent(abc.ABC):
    """A `Learner` whose every update is one rollout, and then some gradient steps."""

    def __init__(self, config: Config, env: Env, scored_env: Env | None = None) -> None:
        """If it is scored in another env, the training env's params are `inputs.data`."""
        self.config, self.learning = config, config.learning
        self.env, self.scored_env = env, scored_env or env
        self.steps_per_update = config.learning.steps_per_update
        self.network = build_network(config, env)
        self.optimizer = Optimizer(config.learning.optimizer, config.learning.max_gradient_norm)
        self.curriculum = build_curriculum(config, env, self.scored_env)

    @property
    def most_shards(self) -> int:
        return most_shards(self.learning.num_envs, self.learning.minibatches)

    @property
    def batch_size(self) -> int:
        return self.steps_per_update // self.learning.minibatches

    @functools.cached_property
    def weight_bytes(self) -> int:
        first = functools.partial(self.network.initial_weights, env=self.env)
        return size_in_bytes(jax.eval_shape(first, jax.random.key(0)))

    @property
    def footprint(self) -> dict[str, int]:
        specs = self.env.observation_spec
        pooled = size_in_bytes(jax.eval_shape(lambda: self.network.pool(blank(specs, 1))))
        return {
            "num_envs": self.learning.num_envs * bytes_each(specs),
            "num_envs x rollout_steps": self.steps_per_update * (pooled + _BYTES_A_STEP),
            "the network": COPIES * self.weight_bytes,
        }

    @standard_promotion()
    def init(self, key: Array, inputs: Inputs) -> AgentState:
        key, weights_key, games_key, own_key = jax.random.split(key, 4)
        count, curriculum = shards.local(self.learning.num_envs), self.curriculum.init()
        params_of = self._params_of(curriculum, inputs)
        state = AgentState(
            updates=jnp.int32(0),
            key=key,
            network=self.optimizer.init(self.network.initial_weights(weights_key, self.env)),
            games=Games.reset(shards.keys(games_key, count), self.env, params_of),
            memory=self.network.blank_memory(count),
            scaler=RewardScaler.create(count),
            curriculum=curriculum,
            own=None,
        )
        return state.replace(own=self.init_own(own_key, state))

    @standard_promotion()
    def update(self, state: AgentState, inputs: Inputs) -> tuple[AgentState, Metrics]:
        key, play_key, learn_key = jax.random.split(state.key, 3)
        progress = state.updates / inputs.total_updates
        metrics = self.curriculum.metrics(state.curriculum, self._params(inputs))
        (games, memory), trajectory = rollout(
            play_key,
            self.env,
            self._params_of(state.curriculum, inputs),
            (state.games, state.memory),
            functools.partial(self.act, state.weights, progress),
            self.learning.rollout_steps,
        )
        scaler, rewards = state.scaler.scale(
            self.learning.reward_scaling,
            trajectory.reward,
            decays=self.learning.gamma * ~trajectory.last,
            weights=trajectory.weight,
        )
        state = state.replace(key=key, games=games, memory=memory, scaler=scaler)
        state, learned = self.learn(learn_key, state, trajectory.replace(reward=rewards), progress)

        updates = state.updates + 1
        curriculum = self.curriculum.advance(
            state.curriculum, trajectory, updates / inputs.total_updates
        )
        metrics |= episode_metrics(trajectory.outcome, trajectory.last) | learned
        metrics["schedule/learning_rate"] = Mean.of(self.rate(progress))
        return state.replace(updates=updates, curriculum=curriculum), metrics

    def evaluate(self, key: Array, policy: Policy, inputs: Inputs) -> Episodes:
        return play_episodes(key, policy, self.config.run.eval_episodes)

    def export(self, state: AgentState, inputs: Inputs) -> Policy:
        assert isinstance(self.scored_env, GameEnv), "only a policy for a real game can stand alone"
        greedy = self.config.run.greedy
        return Policy(state.weights, inputs.params, self.scored_env, self.network, greedy)

    def init_own(self, key: Array, state: AgentState) -> Tree:
        """The learner's own part of the first state."""
        return None

    @abc.abstractmethod
    def act(
        self, weights: Tree, progress: Array, luck: Array, memory: Memory, now: TimeStep
    ) -> tuple[Memory, Array, Tree]:
        """Returns the next memory, the actions, and what `learn` will want to know of this step."""

    @abc.abstractmethod
    def learn(
        self, key: Array, state: AgentState, trajectory: Trajectory, progress: Array
    ) -> tuple[AgentState, Metrics]:
        """Learns from a rollout, whose rewards have been scaled."""

    def rate(self, progress: Array) -> Array:
        """The learning rate."""
        since = 1 - self.learning.learning_rate_anneal
        return ramp(progress, self.learning.learning_rate, 0, since=since)

    def targets(
        self, state: AgentState, trajectory: Trajectory, values: Array, lambda_: float
    ) -> Array:
        """The λ-returns of a rollout, given the values `[T, B]` of the states that it acted in."""
        now = state.games.timestep
        pooled = self.network.pool(now.obs)
        last_value = self.network.step(state.weights, pooled, state.memory, now.first)[1]
        return lambda_returns(
            rewards=trajectory.reward,
            discounts=self.learning.gamma * trajectory.discount,
            next_values=jnp.vstack([values[1:], last_value]),
            cut=trajectory.last,
            lambda_=lambda_,
        )

    def fit(
        self, key: Array, state: AgentState, loss: Callable, samples: Tree, progress: Array
    ) -> tuple[AgentState, Metrics]:
        """Runs the epochs of `loss(weights, minibatch)` over `[T, B]` samples."""
        network, metrics = run_epochs(
            key,
            functools.partial(self.optimizer.descend, loss, self.rate(progress)),
            state.network,
            samples,
            epochs=self.learning.epochs,
            minibatches=self.learning.minibatches,
            whole_envs=bool(self.network.recurrent),
        )
        return state.replace(network=network), metrics

    def _params_of(self, curriculum: Tree, inputs: Inputs) -> ParamsOf:
        """The params of this shard's envs."""
        of_all = self.curriculum.params_of(curriculum, self._params(inputs))
        return lambda index: of_all(index + shards.offset(shards.local(self.learning.num_envs)))

    def _params(self, inputs: Inputs) -> Tree:
        return inputs.params if self.env is self.scored_env else inputs.data
