"""Learning in a dream with no teacher: each update collects, fits and dreams in turn."""

import functools
import math
from collections.abc import Callable
from typing import Annotated, Any, Self

import jax
import optax
from flax import struct
from jax import Array
from pydantic import Field, model_validator

from arcade_jax.config import schema
from arcade_jax.config.settings import Count, Size, Whole
from arcade_jax.envs.env import EnvParams, Tree, Weights
from arcade_jax.envs.factory import unmeasured
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.errors import InputError
from arcade_jax.learners.algorithm import Inputs
from arcade_jax.learners.base import Learner, LearnerState
from arcade_jax.rl.evaluation import Episodes
from arcade_jax.rl.metrics import Metrics, combine
from arcade_jax.rl.replay import Replay, bytes_a_frame
from arcade_jax.rl.rollout import episode_metrics
from arcade_jax.world_model.dream_env import DreamParams, blank_starts, find_starts
from arcade_jax.world_model.dream_policy import DreamPolicy
from arcade_jax.world_model.dreaming import Dreamer, DreamInputs
from arcade_jax.world_model.fitting import FitInputs, FitState
from arcade_jax.world_model.recording import Recording

_HELD_OUT_GAMES, _HELD_OUT_STEPS = 32, 512
_LENGTHS = dict(total_steps=100_000, log_every=2_000, eval_every=20_000)


class OnlineState(struct.PyTreeNode):
    """One seed's training."""

    key: Array  # key []
    recording: Recording  # of the real games
    replay: Replay
    fit: FitState
    agent: LearnerState


class OnlineDreamer(Learner):
    """The learner `dream-online`. Its steps are real ones, which it plays by sampling its policy.

    Every shard plays the same few real games and keeps all their frames. The model's windows and
    the dreams, which are nearly all the work, are shared out.
    """

    class Config(Dreamer.Config):
        """The learner dream-online, which fits its model to its own play."""

        real_envs: Size = 8
        """Real games played side by side."""
        round_steps: Size = 256
        """Steps of each in a round."""
        round_model_updates: Size = 100
        """Gradient steps of the model in a round."""
        round_agent_updates: Size = 10
        """PPO updates in a round."""
        random_steps: Whole = 0
        """Real steps in which only the model learns, so that the agent plays them at random."""
        replay_capacity: Annotated[Count, Field(le=2**30)] = 100_000
        """The most frames kept, in DQN and dream-online."""

        @classmethod
        def implied(cls, given: dict[str, Any], inherited: dict[str, Any]) -> dict[str, Any]:
            """Another learner's steps are cheap ones, and far too many."""
            lengths = {} if "real_envs" in inherited else _LENGTHS
            return super().implied(given, inherited) | lengths

        @model_validator(mode="after")
        def _holds_a_round(self) -> Self:
            if not self.window_length <= self.round_steps <= self.replay_capacity // self.real_envs:
                raise ValueError(
                    "round_steps must be at least window_length, and replay_capacity must hold a "
                    "round"
                )
            return self

    config: Config

    def __init__(self, run: schema.Config) -> None:
        super().__init__(run)
        self.dreamer = Dreamer(run)
        self.model, self.fit = self.dreamer.model, self.dreamer.fit
        self.rows = self.config.replay_capacity // self.config.real_envs

    @standard_promotion()
    def init(self, key: Array, inputs: Inputs) -> OnlineState:
        key, fit_key, agent_key, play_key = jax.random.split(key, 4)
        fit, envs = self.fit.init(fit_key), self.config.real_envs
        # The agent's first dreams are of nothing: each round begins by starting them anew.
        dream = self._dream(fit.weights, inputs)
        agent = self.dreamer.init(agent_key, dream)
        recording = Recording.begin(play_key, self.dreamer.export(agent, dream), self.env, envs)
        replay = Replay.empty(self.fit.specs, rows=self.rows, envs=envs)
        return OnlineState(key, recording, replay, fit, agent)

    @standard_promotion()
    def update(self, state: OnlineState, inputs: Inputs) -> tuple[OnlineState, Metrics]:
        """One round: play, fit the model to all play so far, and learn in the new model."""
        config, (key, starts_key) = self.config, jax.random.split(state.key)
        policy = self.policy(self.weights(state, inputs), inputs.params).replace(greedy=False)
        recording, frames, played = _record(state.recording, policy, config.round_steps)
        replay = state.replay.insert(frames, self.fit.specs)

        episodes = FitInputs(replay, None, inputs.total_updates)
        fit, fitted = _repeat(self.fit.update, state.fit, episodes, config.round_model_updates)

        def learn(agent: LearnerState) -> tuple[LearnerState, Metrics]:
            starts = find_starts(self.model, fit.weights, starts_key, replay)
            dream = DreamInputs(
                inputs.params, inputs.total_updates, DreamParams(fit.weights, starts)
            )
            agent = self.dreamer.wake(agent)
            return _repeat(self.dreamer.update, agent, dream, config.round_agent_updates)

        rounds = fit.updates // config.round_model_updates
        waits = rounds <= config.random_steps // self.steps_per_update
        agent, dreamt = _unless(waits, learn, state.agent, config.round_agent_updates)
        return OnlineState(key, recording, replay, fit, agent), played | fitted | dreamt

    def evaluate(self, key: Array, weights: Weights, inputs: Inputs) -> Episodes:
        """Scores the agent, and the model on fresh play that is not kept."""
        keys, model = jax.random.split(key, 3), weights["model"]
        held_out = self._held_out(keys[0], self.policy(weights, inputs.params))
        quality = self.fit.evaluate(
            keys[1], model, FitInputs(held_out, held_out, inputs.total_updates)
        )
        return quality | self.dreamer.evaluate(keys[2], weights, self._dream(model, inputs))

    def check(self) -> None:
        self.dreamer.check()
        if self.config.random_steps // self.steps_per_update >= self.total_updates:
            raise InputError(
                "random_steps leaves the agent no round to learn in; raise total_steps"
            )

    def with_weights(self, state: OnlineState, weights: Weights) -> OnlineState:
        fit = self.fit.with_weights(state.fit, weights["model"])
        return state.replace(fit=fit, agent=self.dreamer.with_weights(state.agent, weights))

    def initial_weights(self, key: Array) -> Weights:
        return self.dreamer.initial_weights(key)

    def weights(self, state: OnlineState, inputs: Inputs) -> Weights:
        return {"agent": state.agent.weights, "model": state.fit.weights}

    def policy(self, weights: Weights, params: EnvParams) -> DreamPolicy:
        return self.dreamer.policy(weights, params)

    @property
    def steps_per_update(self) -> int:
        return self.config.real_envs * self.config.round_steps

    @property
    def batch_size(self) -> int:
        return min(self.fit.batch_size, self.dreamer.batch_size)

    @property
    def most_shards(self) -> int:
        return math.gcd(self.fit.most_shards, self.dreamer.most_shards)

    @functools.cached_property
    def weight_bytes(self) -> int:
        return self.fit.weight_bytes + self.dreamer.weight_bytes

    @property
    def footprint(self) -> dict[str, int]:
        replay = self.rows * self.config.real_envs * bytes_a_frame(self.fit.specs)
        return self.dreamer.footprint | {"replay_capacity": replay}

    def _dream(self, weights: Weights, inputs: Inputs) -> DreamInputs:
        dream = DreamParams(weights, blank_starts(self.model))
        return DreamInputs(inputs.params, inputs.total_updates, dream)

    @functools.partial(jax.jit, static_argnums=0)
    @standard_promotion()
    def _held_out(self, key: Array, policy: DreamPolicy) -> Replay:
        recording = Recording.begin(key, policy, policy.env, _HELD_OUT_GAMES)
        replay = Replay.empty(self.fit.specs, rows=_HELD_OUT_STEPS, envs=_HELD_OUT_GAMES)
        return replay.insert(_record(recording, policy, _HELD_OUT_STEPS)[1], self.fit.specs)


def _record(
    recording: Recording, policy: DreamPolicy, steps: int
) -> tuple[Recording, Tree, Metrics]:
    def step(recording: Recording, _: None) -> tuple[Recording, Tree]:
        recording, frames = recording.step(policy, policy.env)
        model = policy.dream.model
        scene = frames.scene if model.specs["scene"] else None
        frames = frames.replace(obs=model.see(frames.obs), scene=scene)
        return recording, (frames, recording.games.outcome, recording.games.timestep.last)

    recording, (frames, outcome, last) = jax.lax.scan(step, recording, length=steps)
    return recording, frames, episode_metrics(outcome, last, unmeasured(policy.env.game))


def _repeat(update: Callable, state: Tree, inputs: Any, count: int) -> tuple[Tree, Metrics]:
    """Runs one round's share of an inner learner, whose schedules span the whole run."""
    inputs = inputs.replace(total_updates=inputs.total_updates * count)
    state, metrics = jax.lax.scan(lambda state, _: update(state, inputs), state, length=count)
    return state, combine(metrics)


def _unless(
    waits: Array, learn: Callable, agent: LearnerState, updates: int
) -> tuple[LearnerState, Metrics]:
    """While the agent waits, its schedules move on and it logs nothing."""
    learn = jax.jit(learn)  # so that `eval_shape` and `cond` share one trace
    nothing = optax.tree.zeros_like(jax.eval_shape(learn, agent)[1])
    later = agent.replace(updates=agent.updates + updates)
    return jax.lax.cond(waits, lambda _: (later, nothing), learn, agent)
