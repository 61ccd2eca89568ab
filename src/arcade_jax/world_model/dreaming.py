"""An agent that learns only inside a world model."""

import functools
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from pydantic import model_validator

from arcade_jax.config import overrides, schema
from arcade_jax.envs.env import EnvParams, Tree, Weights, bytes_each, size_in_bytes
from arcade_jax.envs.factory import build_env
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.errors import InputError
from arcade_jax.learners.algorithm import Inputs
from arcade_jax.learners.base import LearnerState
from arcade_jax.learners.ppo import PPO
from arcade_jax.nets.actor_critic import ActorCritic, build_network
from arcade_jax.rl.evaluation import Episodes, Play
from arcade_jax.rl.metrics import Metrics
from arcade_jax.rl.policy import Policy
from arcade_jax.world_model.dream_env import DreamEnv, DreamParams, DreamState, blank_starts
from arcade_jax.world_model.dream_policy import DreamPolicy
from arcade_jax.world_model.fitting import Fit
from arcade_jax.world_model.model import WorldModel
from arcade_jax.world_model.settings import WorldConfig, model_class

_COMPARED_GAMES, _COMPARED_STEPS = 32, 1000
_OF_WHAT_IS_SEEN = {"learner", "world_model", "env", "obs"}
_BYTES_OF_STARTS = 500_000_000  # the most that their frames take by default


def game_of(given: dict[str, Any], inherited: dict[str, Any]) -> schema.GameConfig:
    """The game that a user's settings and a preset's ask for."""
    game = {name: (inherited | given).get(name) for name in ("env", "obs", "frame_stack")}
    options = inherited.get("options", {}) | given.get("options", {})
    return overrides.game_config(game | {"options": options})


class DreamInputs(Inputs):
    """The dream is the training env, and so has params of its own."""

    dream: DreamParams


class Dreamer(PPO):
    """PPO in a dream, scored in the real game. Its policy's weights are `agent` and `model`."""

    class Config(PPO.Config, WorldConfig):
        """PPO's settings, and its model's."""

        @model_validator(mode="after")
        def _has_no_memory_of_its_own(self) -> Self:
            if self.recurrent or self.previous_actions:
                raise ValueError(
                    "recurrent and previous_actions must be 0: a dream's state is its memory"
                )
            return self

        @classmethod
        def implied(cls, given: dict[str, Any], inherited: dict[str, Any]) -> dict[str, Any]:
            implied: dict[str, Any] = {}
            changed = {name for name, value in given.items() if value != inherited.get(name)}
            if changed & {"env", "obs"}:
                # The pooling, and any sprite planes, were chosen for another image.
                implied["pooled"] = False
                if inherited.get("sprite_planes") and "sprite_planes" not in given:
                    implied["world_model"] = cls.model_fields["world_model"].default
            given = implied | given
            implied |= PPO.Config.implied(given, inherited) | WorldConfig.implied(given, inherited)
            if "world_model" not in inherited:  # the settings were made for the real game
                implied |= dict(curriculum="none", recurrent=0, previous_actions=0)
            if overrides.is_complete(given) or not changed & _OF_WHAT_IS_SEEN:
                return implied
            env = build_env(game_of(given, inherited))[0]
            if env.frame_stack > 1:  # the model's GRU sees the motion
                implied["frame_stack"] = 1
            if (inherited | given).get("pooled"):
                return implied
            if not model_class(inherited | given).holds_frame:
                return implied | {"network": "mlp"}  # the agent sees only vectors
            starts = inherited.get("dream_starts", cls.model_fields["dream_starts"].default)
            fitting = _BYTES_OF_STARTS // bytes_each(env.game.observation_spec)
            return implied | {"dream_starts": max(min(starts, fitting), 1)}

        def unread(self) -> dict[str, str]:
            return PPO.Config.unread(self) | WorldConfig.unread(self)

    config: Config

    def __init__(self, run: schema.Config) -> None:
        if run.staging.curriculum != "none":
            raise InputError("curriculum must be none in a dream, which has no game to change")
        super().__init__(run)

    @functools.cached_property
    def model(self) -> WorldModel:
        settings = WorldConfig(**self.config.model_dump(include=set(WorldConfig.model_fields)))
        kind = model_class(dict(settings))
        torso = build_network(self.run.model, self.env).torso if settings.pooled else None
        if torso is not None and not hasattr(torso, "pool"):
            raise InputError(
                f"pooled needs a network that pools images, and {self.run.model.network} does not"
            )
        return kind(settings, self.env, np.dtype(self.run.model.compute_dtype), torso)

    def build_network(self, **options: Any) -> ActorCritic:
        """With `pooled`, the run's network has done its part before the model."""
        settings = self.run.model.model_copy(
            update={"network": "mlp"} if self.config.pooled else {}
        )
        return build_network(settings, self.training_env, **options)

    @functools.cached_property
    def fit(self) -> Fit:
        return Fit(self.model)

    @property
    def training_env(self) -> DreamEnv:
        return DreamEnv(self.model)

    def training_params(self, inputs: DreamInputs) -> DreamParams:
        return inputs.dream

    def update(self, state: LearnerState, inputs: Inputs) -> tuple[LearnerState, Metrics]:
        state, metrics = super().update(state, inputs)
        kept = {name: mean for name, mean in metrics.items() if not name.startswith("train/")}
        return state, kept | {"train/imagined_return": metrics["train/return"]}

    def wake(self, state: LearnerState) -> LearnerState:
        """Cuts every dream short, so that the next ones start from the model as it is now."""
        games, steps = state.games, state.games.state.steps
        dreams = games.state.replace(steps=jnp.full_like(steps, self.config.horizon))
        return state.replace(games=games.replace(state=dreams))

    def with_weights(self, state: LearnerState, weights: Weights) -> LearnerState:
        return super().with_weights(state, weights["agent"])

    def initial_weights(self, key: Array) -> Weights:
        agent_key, model_key = jax.random.split(key)
        return {"agent": super().initial_weights(agent_key), "model": self.model.init(model_key)}

    def weights(self, state: LearnerState, inputs: DreamInputs) -> Weights:
        return {"agent": state.weights, "model": inputs.dream.weights}

    def policy(self, weights: Weights, params: EnvParams) -> DreamPolicy:
        greedy, config = self.run.run.greedy, self.run.of_policy()
        return DreamPolicy(
            weights, params, self.env, self.network, greedy, config, self.training_env
        )

    def evaluate(self, key: Array, weights: Weights, inputs: Any) -> Episodes:
        """Plays the real game, and compares its returns with the dream's."""
        play_key, compare_key = jax.random.split(key)
        returns = compare_returns(compare_key, self.policy(weights, inputs.params), inputs.dream)
        return super().evaluate(play_key, weights, inputs) | returns

    @property
    def footprint(self) -> dict[str, int]:
        start = size_in_bytes(jax.eval_shape(lambda: blank_starts(self.model)))
        starts = {"dream_starts": self.config.dream_starts * start}
        return super().footprint | self.fit.footprint | starts


@jax.jit
@standard_promotion()
def compare_returns(key: Array, policy: DreamPolicy, params: DreamParams) -> dict[str, Array]:
    """The return over one horizon in the real game, and in a dream from the very same state."""
    dream, dreamer = policy.dream, policy.agent.replace(params=params)

    def earned(play: Play, player: Policy) -> tuple[Play, Array]:
        def step(loop: tuple[Play, Array], _: None) -> tuple[Tree, Array]:
            play, alive = loop[0].step(player)[0], loop[1]
            now = play.games.timestep
            return (play, alive * now.discount * ~now.truncated), alive * now.reward

        start = (play, jnp.float32(~play.games.timestep.last))
        (play, _), rewards = jax.lax.scan(step, start, length=dream.model.config.horizon)
        return play, rewards.sum(axis=0)

    def stretch(play: Play, key: Array) -> tuple[Play, dict[str, Array]]:
        now, keys = play.games.timestep, jax.random.split(key, _COMPARED_GAMES)
        carry, views = jax.vmap(policy.perceive)(
            keys, play.carry, now.obs, now.first, now.action_mask
        )
        dreams = play.games.replace(
            state=DreamState(carry.latent, jnp.zeros(_COMPARED_GAMES, jnp.int32)),
            timestep=now.replace(obs=views, info={}),
        )
        _, imagined = earned(Play(key, dreams, carry.agent), dreamer)
        play, real = earned(play, policy)
        return play, {"imagined_return": imagined, "real_return": real}

    keys = jax.random.split(key, -(-_COMPARED_STEPS // dream.model.config.horizon) + 1)
    return jax.lax.scan(stretch, Play.begin(keys[0], policy, _COMPARED_GAMES), keys[1:])[1]
