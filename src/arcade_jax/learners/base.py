"""What every learner has: its settings, its envs, its network and its policy."""

import abc
import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array
from pydantic import Field

from arcade_jax import registry
from arcade_jax.config import schema
from arcade_jax.config.settings import Count, Fraction, Resumable, Settings, Size, Weight
from arcade_jax.envs.env import Env, EnvParams, Tree, Weights, blank, bytes_each, size_in_bytes
from arcade_jax.envs.factory import build_env, unmeasured
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.errors import InputError
from arcade_jax.learners.algorithm import Inputs
from arcade_jax.nets.actor_critic import ActorCritic, build_network
from arcade_jax.nets.memory import Memory
from arcade_jax.rl import shards
from arcade_jax.rl.evaluation import Episodes, play_episodes
from arcade_jax.rl.metrics import Mean, Metrics
from arcade_jax.rl.minibatches import most_shards
from arcade_jax.rl.optimizers import COPIES, Optimizer, Trainable
from arcade_jax.rl.policy import Policy
from arcade_jax.rl.rewards import RewardScaler
from arcade_jax.rl.rollout import (
    Act,
    Games,
    ParamsOf,
    Trajectory,
    episode_metrics,
    reported,
    rollout,
)
from arcade_jax.rl.schedules import ramp

if TYPE_CHECKING:
    from arcade_jax.storage.folder import RunFolder

_BYTES_A_STEP = 64  # about what a rollout keeps beside the observation


class LearnerState(struct.PyTreeNode):
    """One seed's training, with `B` envs on this device."""

    updates: Array  # int32 []; steps are counted on the host, where they cannot overflow
    key: Array  # key []
    network: Trainable  # the policy's weights
    games: Games  # [B, ...]
    memory: Memory  # [B, ...]; the policy's
    scaler: RewardScaler
    curriculum: Tree
    algorithm: Tree  # whatever else the learner keeps, such as a replay or a target network

    @property
    def weights(self) -> Weights:
        return self.network.weights


class Learner(abc.ABC):
    """An algorithm that trains a policy. A subclass gives `update`, and extends `Config`.

    Attributes:
        config: Its own settings.
        run: All the settings of its run.
        env: The env that the policy is scored in.
        params: That env's params.
    """

    class Config(Settings):
        """What all learners share."""

        num_envs: Annotated[Count, Field(le=2**20)] = 256
        """Games played side by side."""
        rollout_steps: Size = 32
        """Steps of each game between updates."""
        minibatches: Size = 8
        """Gradient steps in each pass over a rollout. DQN takes this many after each rollout."""
        optimizer: Literal["adam", "muon", "scaled-muon", "rmsprop"] = "adam"
        """Muon moves the hidden matrices, and Adam the rest. scaled-muon suits sparse inputs."""
        learning_rate: Resumable[Weight] = 2.5e-4
        """The rate at the start."""
        learning_rate_anneal: Resumable[Fraction] = 1.0
        """The last share of the run, over which the rate falls linearly to 0."""
        max_gradient_norm: Resumable[Annotated[float, Field(gt=0)]] = 0.5
        """Longer gradients are scaled down to this."""
        gamma: Fraction = 0.99
        """The discount."""
        reward_scaling: Literal["return", "standardize", "clip", "none"] = "return"
        """Divide by the deviation of the return, standardise the reward, clip it, or leave it."""

        @property
        def steps_per_update(self) -> int:
            return self.num_envs * self.rollout_steps

        def require_equal_minibatches(self) -> None:
            """For a learner that cuts each rollout into minibatches."""
            if self.steps_per_update % self.minibatches:
                raise ValueError(
                    f"minibatches ({self.minibatches}) must divide num_envs x rollout_steps "
                    f"({self.num_envs} x {self.rollout_steps})"
                )

    config: Config
    counts_real_steps: ClassVar[bool] = True

    def __init__(self, run: schema.Config) -> None:
        self.run, self.config = run, run.learning
        self.env, self.params = build_env(run.game)
        self.optimizer = Optimizer(self.config.optimizer, self.config.max_gradient_norm)

    # What a subclass gives.

    @abc.abstractmethod
    def update(self, state: Any, inputs: Any) -> tuple[Any, dict[str, Any]]:
        """Plays one `rollout` and learns from it. Returns the next state, and metrics to log."""

    @functools.cached_property
    def network(self) -> ActorCritic:
        """The policy's network."""
        return self.build_network()

    def init_algorithm(self, key: Array, state: LearnerState) -> Tree:
        """The first value of `state.algorithm`."""
        return None

    def check(self) -> None:
        """Raises `InputError` if a run with these settings would not learn as they say."""
        self.curriculum.check()

    def check_sources(self) -> None:  # noqa: B027
        """Raises `InputError` if something that a new run will read does not suit it."""

    def prepare(self, folder: "RunFolder", say: Callable[..., None], quiet: bool) -> Inputs | None:
        """Runs any stages that come before the updates. Returns their inputs, or None to stop."""
        return self.inputs

    # What its `update` calls.

    def build_network(self, **options: Any) -> ActorCritic:
        """The run's torso with heads. `head` is "policy", "q" or "dueling"."""
        return build_network(self.run.model, self.training_env, **options)

    def progress(self, state: LearnerState, inputs: Inputs) -> Array:
        """The share of the run that is done, float32 `[]`."""
        return state.updates / inputs.total_updates

    def rollout(
        self, state: LearnerState, inputs: Inputs, act: Act
    ) -> tuple[LearnerState, Trajectory, Metrics, Array]:
        """Plays `rollout_steps` in each env, and counts the update. Call it once in each.

        Returns:
            The next state; the transitions, with their rewards scaled; the metrics of the episodes
            that ended; and a new key for the rest of the update.
        """
        key, play_key, spare_key = jax.random.split(state.key, 3)
        metrics = self.curriculum.metrics(state.curriculum, self.training_params(inputs))
        metrics["schedule/learning_rate"] = Mean.of(
            self.learning_rate(self.progress(state, inputs))
        )
        (games, memory), trajectory = rollout(
            play_key,
            self.training_env,
            self._params_of(state.curriculum, inputs),
            (state.games, state.memory),
            act,
            self.config.rollout_steps,
        )
        metrics |= episode_metrics(trajectory.outcome, trajectory.last, unmeasured(self.env.game))
        scaler, rewards = state.scaler.scale(
            self.config.reward_scaling,
            trajectory.reward,
            decays=self.config.gamma * ~trajectory.last,
            mask=trajectory.mask,
        )
        state = state.replace(
            updates=state.updates + 1, key=key, games=games, memory=memory, scaler=scaler
        )
        stage = self.curriculum.advance(state.curriculum, trajectory, self.progress(state, inputs))
        return (
            state.replace(curriculum=stage),
            trajectory.replace(reward=rewards),
            metrics,
            spare_key,
        )

    def last_value(self, state: LearnerState) -> Array:
        """The value `[B]` of the states that the rollout ended in."""
        now = state.games.timestep
        pooled = self.network.pool(now.obs)
        return self.network.step(state.weights, pooled, state.memory, now.first, now.action_mask)[1]

    def learning_rate(self, progress: Array) -> Array:
        """It is constant at first, and then falls linearly to 0."""
        since = 1 - self.config.learning_rate_anneal
        return ramp(progress, self.config.learning_rate, 0, since=since)

    # What the runner calls.

    @standard_promotion()
    def init(self, key: Array, inputs: Any) -> Any:
        """The first state."""
        key, weights_key, games_key, algorithm_key = jax.random.split(key, 4)
        count, curriculum = shards.local(self.config.num_envs), self.curriculum.init()
        env, params_of = self.training_env, self._params_of(curriculum, inputs)
        state = LearnerState(
            updates=jnp.int32(0),
            key=key,
            network=self.optimizer.init(self.network.initial_weights(weights_key, env)),
            games=Games.reset(shards.keys(games_key, count), env, params_of),
            memory=self.network.blank_memory(count),
            scaler=RewardScaler.create(count),
            curriculum=curriculum,
            algorithm=None,
        )
        return state.replace(algorithm=self.init_algorithm(algorithm_key, state))

    def with_weights(self, state: Any, weights: Weights) -> Any:
        """A first state that starts from a policy's weights."""
        state = state.replace(network=state.network.replace(weights=weights))
        return state.replace(algorithm=self.init_algorithm(jax.random.fold_in(state.key, 3), state))

    def initial_weights(self, key: Array) -> Weights:
        """Random weights for its policy."""
        return self.network.initial_weights(key, self.training_env)

    def weights(self, state: Any, inputs: Any) -> Weights:
        """Those of its policy."""
        return state.weights

    def policy(self, weights: Weights, params: EnvParams) -> Policy:
        """What plays with such weights."""
        greedy, config = self.run.run.greedy, self.run.of_policy()
        return Policy(weights, params, self.env, self.network, greedy, config)

    def export(self, state: Any, inputs: Any) -> Policy:
        """The policy that a state holds."""
        return self.policy(self.weights(state, inputs), inputs.params)

    def evaluate(self, key: Array, weights: Weights, inputs: Any) -> Episodes:
        """Plays `eval_episodes` fresh episodes."""
        episodes = play_episodes(
            key, self.policy(weights, inputs.params), self.run.run.eval_episodes
        )
        return reported(episodes, unmeasured(self.env.game))

    # Its sizes.

    @property
    def steps_per_update(self) -> int:
        return self.config.steps_per_update

    @property
    def total_updates(self) -> int:
        return -(-self.run.run.total_steps // self.steps_per_update)

    @property
    def batch_size(self) -> int:
        """The samples in one gradient step."""
        return max(self.steps_per_update // self.config.minibatches, 1)

    @property
    def most_shards(self) -> int:
        """It can be spread over this many devices, or any divisor of that."""
        return math.gcd(most_shards(self.config.num_envs, self.config.minibatches), self.batch_size)

    @functools.cached_property
    def weight_bytes(self) -> int:
        """The size of the weights that it trains."""
        first = functools.partial(self.network.initial_weights, env=self.training_env)
        return size_in_bytes(jax.eval_shape(first, jax.random.key(0)))

    @property
    def footprint(self) -> dict[str, int]:
        """The bytes of its largest arrays, by the settings that size them."""
        specs = self.training_env.observation_spec
        pooled = size_in_bytes(jax.eval_shape(lambda: self.network.pool(blank(specs, 1))))
        return {
            "num_envs": self.config.num_envs * bytes_each(specs),
            "num_envs x rollout_steps": self.config.steps_per_update * (pooled + _BYTES_A_STEP),
            "the network": COPIES * self.weight_bytes,
        }

    # Where it trains.

    @functools.cached_property
    def curriculum(self) -> Any:
        kind = registry.look_up("curriculum", self.run.staging.curriculum, registry.CURRICULA)
        return kind(self.run.staging, self.config, self.env, self.params)

    @property
    def training_env(self) -> Env:
        """`env`, perhaps with more levels; or a dream of it."""
        return self.curriculum.env

    @property
    def inputs(self) -> Inputs:
        """What `init` and `update` take."""
        if (updates := self.total_updates) >= 2**31:
            raise InputError(f"total_steps is too large: it needs {updates} updates, above 2**31")
        return self.curriculum.inputs(Inputs(self.params, np.int32(updates)))

    def training_params(self, inputs: Any) -> EnvParams:
        """Those of the training env, before the curriculum has changed any."""
        return self.curriculum.training_params(inputs)

    def _params_of(self, curriculum: Tree, inputs: Inputs) -> ParamsOf:
        """The params of this shard's envs."""
        of_all = self.curriculum.params_of(curriculum, self.training_params(inputs))
        return lambda index: of_all(index + shards.offset(shards.local(self.config.num_envs)))


def learner_of(config: schema.Config) -> Learner:
    """The learner that a config names."""
    return registry.look_up("learner", config.run.learner, registry.LEARNERS)(config)
