"""Learning in a dream with no teacher: each update collects, fits and dreams in turn."""

import functools
import math
from collections.abc import Callable

import jax
from flax import struct
from jax import Array

from arcade_jax.config.schema import Config
from arcade_jax.envs.env import Tree
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.errors import InputError
from arcade_jax.learners.algorithm import Inputs
from arcade_jax.learners.base import AgentState
from arcade_jax.rl.evaluation import Episodes
from arcade_jax.rl.metrics import Metrics, combine
from arcade_jax.rl.optimizers import Trainable
from arcade_jax.rl.replay import Replay, bytes_a_frame
from arcade_jax.rl.rollout import episode_metrics
from arcade_jax.world_model.dream_env import DreamParams, blank_starts, find_starts
from arcade_jax.world_model.dream_policy import DreamPolicy
from arcade_jax.world_model.dreaming import Dreamer
from arcade_jax.world_model.fitting import FitState, Split
from arcade_jax.world_model.recording import Recording, recorded_spec
from arcade_jax.world_model.rssm import RSSM

_HELD_OUT_GAMES, _HELD_OUT_STEPS = 32, 512


class OnlineState(struct.PyTreeNode):
    """One seed's training."""

    key: Array
    recording: Recording
    replay: Replay
    fit: FitState
    agent: AgentState


class OnlineDreamer:
    """The `Learner`. Its steps are the real ones, and it plays them by sampling its policy.

    Every shard plays the same few real games and keeps all their frames. The model's windows and
    the dreams, which are nearly all the work, are shared out.
    """

    def __init__(self, config: Config, model: RSSM) -> None:
        self.config = world = config.world
        self.model, self.specs = model, recorded_spec(model.env)
        self.dreamer = Dreamer(config, model)
        self.fit = self.dreamer.fit
        self.steps_per_update = world.real_envs * world.round_steps
        self.rows = config.q.replay_capacity // world.real_envs
        if not world.window_length <= world.round_steps <= self.rows:
            raise InputError(
                "round_steps must be at least window_length, and replay_capacity must hold a round"
            )
        self.most_shards = math.gcd(self.fit.most_shards, self.dreamer.most_shards)
        self.batch_size = min(self.fit.batch_size, self.dreamer.batch_size)
        self.weight_bytes = self.fit.weight_bytes + self.dreamer.weight_bytes

    @property
    def footprint(self) -> dict[str, int]:
        replay = self.rows * self.config.real_envs * bytes_a_frame(self.specs)
        return self.dreamer.footprint | {"replay_capacity": replay}

    @standard_promotion()
    def init(self, key: Array, inputs: Inputs) -> OnlineState:
        key, fit_key, agent_key, play_key = jax.random.split(key, 4)
        fit, envs = self.fit.init(fit_key, inputs), self.config.real_envs
        # The agent's first dreams are of nothing: each round begins by starting them anew.
        inputs = self._dream(fit.weights, inputs)
        agent = self.dreamer.init(agent_key, inputs)
        policy = self.dreamer.export(agent, inputs)
        recording = Recording.begin(play_key, policy, self.model.env, envs)
        replay = Replay.empty(self.specs, rows=self.rows, envs=envs)
        return OnlineState(key, recording, replay, fit, agent)

    @standard_promotion()
    def update(self, state: OnlineState, inputs: Inputs) -> tuple[OnlineState, Metrics]:
        config, (key, starts_key) = self.config, jax.random.split(state.key)
        policy = self.export(state, inputs).replace(greedy=False)
        recording, frames, played = _record(state.recording, policy, config.round_steps)
        replay = state.replay.insert(frames, self.specs)

        data = inputs.replace(data=Split(replay, None))
        fit, fitted = _repeat(self.fit.update, state.fit, data, config.round_model_updates)

        starts = find_starts(self.model, fit.weights, starts_key, replay)
        data = inputs.replace(data=DreamParams(fit.weights, starts))
        agent = self.dreamer.wake(state.agent)
        agent, dreamt = _repeat(self.dreamer.update, agent, data, config.round_agent_updates)
        return OnlineState(key, recording, replay, fit, agent), played | fitted | dreamt

    def evaluate(self, key: Array, policy: DreamPolicy, inputs: Inputs) -> Episodes:
        """Scores the agent, and the model on fresh play that is not kept."""
        keys, weights = jax.random.split(key, 3), policy.weights["model"]
        held_out = inputs.replace(data=Split(None, self._held_out(keys[0], policy)))
        quality = self.fit.evaluate(keys[1], Trainable(weights, None), held_out)
        return quality | self.dreamer.evaluate(keys[2], policy, self._dream(weights, inputs))

    def export(self, state: OnlineState, inputs: Inputs) -> DreamPolicy:
        return self.dreamer.export(state.agent, self._dream(state.fit.weights, inputs))

    def _dream(self, weights: Tree, inputs: Inputs) -> Inputs:
        return inputs.replace(data=DreamParams(weights, blank_starts(self.model)))

    @functools.partial(jax.jit, static_argnums=0)
    @standard_promotion()
    def _held_out(self, key: Array, policy: DreamPolicy) -> Replay:
        recording = Recording.begin(key, policy, policy.env, _HELD_OUT_GAMES)
        replay = Replay.empty(self.specs, rows=_HELD_OUT_STEPS, envs=_HELD_OUT_GAMES)
        return replay.insert(_record(recording, policy, _HELD_OUT_STEPS)[1], self.specs)


def _record(
    recording: Recording, policy: DreamPolicy, steps: int
) -> tuple[Recording, Tree, Metrics]:
    def step(recording: Recording, _: None) -> tuple[Recording, Tree]:
        recording, frames = recording.step(policy, policy.env)
        return recording, (frames, recording.games.outcome, recording.games.timestep.last)

    recording, (frames, outcome, last) = jax.lax.scan(step, recording, length=steps)
    return recording, frames, episode_metrics(outcome, last)


def _repeat(update: Callable, state: Tree, inputs: Inputs, count: int) -> tuple[Tree, Metrics]:
    """Runs one round's share of an inner learner, whose schedules span the whole run."""
    inputs = inputs.replace(total_updates=inputs.total_updates * count)
    state, metrics = jax.lax.scan(lambda state, _: update(state, inputs), state, length=count)
    return state, combine(metrics)
