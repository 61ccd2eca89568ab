"""Parallel Q(λ), with no replay and no target network (Gallici et al., 2025)."""

from jax import Array

from arcade_jax.envs.env import TimeStep, Tree
from arcade_jax.learners.base import AgentState
from arcade_jax.learners.q_learning import QLearner, Sample
from arcade_jax.nets.memory import Memory
from arcade_jax.rl.metrics import Mean, Metrics
from arcade_jax.rl.rollout import Trajectory


class PQN(QLearner):
    """Many envs and the network's `layer_norm` keep it stable."""

    def act(
        self, weights: Tree, progress: Array, luck: Array, memory: Memory, now: TimeStep
    ) -> tuple[Memory, Array, tuple[Tree, Array]]:
        pooled = self.network.pool(now.obs)
        action, best = self.explore(weights, progress, luck, pooled)
        return memory, action, (pooled, best)

    def learn(
        self, key: Array, state: AgentState, trajectory: Trajectory, progress: Array
    ) -> tuple[AgentState, Metrics]:
        pooled, best = trajectory.record
        targets = self.targets(state, trajectory, best, self.config.q.q_lambda)
        samples = Sample(pooled, trajectory.action, targets, trajectory.weight)
        state, metrics = self.fit(key, state, self.loss, samples, progress)
        return state, metrics | {"schedule/epsilon": Mean.of(self.epsilon(progress))}
