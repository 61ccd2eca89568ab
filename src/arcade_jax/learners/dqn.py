"""Deep Q-learning (Mnih et al., 2015), with double, dueling and n-step targets as options."""

import math

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcade_jax.config.schema import Config
from arcade_jax.envs import frame_stack
from arcade_jax.envs.arrays import select
from arcade_jax.envs.env import TimeStep, Tree
from arcade_jax.envs.game import GameEnv
from arcade_jax.errors import InputError
from arcade_jax.learners.base import AgentState
from arcade_jax.learners.q_learning import QLearner, Sample, value_of
from arcade_jax.nets.memory import Memory
from arcade_jax.rl import shards
from arcade_jax.rl.metrics import Mean, Metrics, combine
from arcade_jax.rl.optimizers import Trainable
from arcade_jax.rl.replay import Frames, Replay, bytes_a_frame, frame_spec
from arcade_jax.rl.returns import lambda_returns
from arcade_jax.rl.rollout import Trajectory


class Target(struct.PyTreeNode):
    """The target network."""

    weights: Tree
    age: Array  # int32 []; gradient steps since they were copied


class DQNState(struct.PyTreeNode):
    """What DQN keeps beyond any agent."""

    replay: Replay
    target: Target


class DQN(QLearner):
    """The replay holds each frame once. Stacks and n-step returns are made when it is sampled."""

    def __init__(self, config: Config, env: GameEnv, scored_env: GameEnv | None = None) -> None:
        super().__init__(config, env, scored_env)
        self.specs = frame_spec(env.game.observation_spec, env.num_actions)
        self.depth = env.frame_stack
        self.window = self.depth + config.q.n_step
        self.rows = config.q.replay_capacity // config.learning.num_envs
        if self.rows < (least := max(self.window, config.learning.rollout_steps)):
            raise InputError(
                f"replay_capacity must be at least {least * config.learning.num_envs}, to hold a "
                "rollout and an n-step window of each env"
            )

    @property
    def most_shards(self) -> int:
        return math.gcd(self.learning.num_envs, self.batch_size)

    @property
    def batch_size(self) -> int:
        return self.config.q.batch_size

    @property
    def footprint(self) -> dict[str, int]:
        frame = bytes_a_frame(self.specs)
        return super().footprint | {
            "replay_capacity": self.config.q.replay_capacity * frame,
            "batch_size x n_step": self.batch_size * self.window * frame,
        }

    def init_own(self, key: Array, state: AgentState) -> DQNState:
        replay = Replay.empty(self.specs, rows=self.rows, envs=len(state.games.lengths))
        # A copy, since weights that shared a buffer could not both be donated.
        return DQNState(replay, Target(jax.tree.map(jnp.copy, state.weights), jnp.int32(0)))

    def act(
        self, weights: Tree, progress: Array, luck: Array, memory: Memory, now: TimeStep
    ) -> tuple[Memory, Array, Tree]:
        action, _ = self.explore(weights, progress, luck, self.network.pool(now.obs))
        return memory, action, frame_stack.newest(self.specs.obs, now.obs)

    def learn(
        self, key: Array, state: AgentState, trajectory: Trajectory, progress: Array
    ) -> tuple[AgentState, Metrics]:
        config, replay = self.config.q, self._remember(state, trajectory)
        played = (state.updates + 1.0) * self.steps_per_update
        ready = (played >= config.warm_up_steps) & (replay.filled >= self.window)

        def step(carry: tuple[Trainable, Target], key: Array) -> tuple[Tree, Metrics]:
            network, target = carry
            keys = shards.keys(key, shards.local(config.batch_size))
            places = replay.draw_evenly(keys, length=self.window)
            batch = self.samples(network.weights, target.weights, replay, places)
            network, metrics = self.optimizer.descend(
                self.loss, self.rate(progress), network, batch
            )
            sync = target.age + 1 >= config.target_period
            target = select(
                sync, Target(network.weights, jnp.int32(0)), target.replace(age=target.age + 1)
            )
            return (network, target), metrics | {"value/target_syncs": Mean.of(sync)}

        def train(carry: tuple[Trainable, Target]) -> tuple[Tree, Metrics]:
            keys = jax.random.split(key, self.learning.minibatches)
            carry, metrics = jax.lax.scan(step, carry, keys)
            return carry, combine(metrics)

        carry = (state.network, state.own.target)
        nothing = dict.fromkeys(("loss/value", "value/mean", "value/target_syncs"), Mean.of(0, 0))
        (network, target), metrics = jax.lax.cond(ready, train, lambda same: (same, nothing), carry)
        metrics["schedule/epsilon"] = Mean.of(self.epsilon(progress))
        return state.replace(network=network, own=DQNState(replay, target)), metrics

    def samples(self, weights: Tree, target_weights: Tree, replay: Replay, places: Array) -> Sample:
        """The transition that leaves each window's first full stack, with its n-step target."""
        later = replay.read(places[:, self.depth :], self.specs)  # XLA skips its unused frames
        cut = jnp.vstack([later.first[1:], jnp.ones_like(later.first[0])])
        reached = self.depth + cut.argmax(axis=0)  # the last frame that is of the same episode

        def observation(stack: Array) -> Tree:
            frames = replay.read(stack, self.specs)
            return self.network.pool(frame_stack.restack(frames.obs, frames.first))

        steps = reached[:, None] + jnp.arange(1 - self.depth, 1)
        following = observation(jnp.take_along_axis(places, steps, axis=1, mode="clip"))
        values, value = self.network.run(target_weights, following)
        if self.config.q.double:  # van Hasselt et al., 2016
            value = value_of(values, self.network.run(weights, following)[0].argmax(axis=1))
        returns = lambda_returns(
            rewards=later.reward,
            discounts=self.learning.gamma * ~later.terminated,
            next_values=jnp.broadcast_to(value, cut.shape),
            cut=cut,
            lambda_=1.0,
        )
        obs = observation(places[:, : self.depth])
        return Sample(obs, later.action[0], returns[0], ~later.first[0])

    def _remember(self, state: AgentState, trajectory: Trajectory) -> Replay:
        """Stores the frames that the rollout reached, each with the transition into it."""
        newest = frame_stack.newest(self.specs.obs, state.games.timestep.obs)
        reached = jax.tree.map(
            lambda seen, last: jnp.concatenate([seen[1:], last[None]]), trajectory.record, newest
        )
        frames = Frames(
            reached,
            trajectory.action,
            trajectory.reward,
            trajectory.first,
            trajectory.discount == 0,
        )
        return state.own.replay.insert(frames, self.specs)
