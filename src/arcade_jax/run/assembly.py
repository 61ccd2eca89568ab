"""From a config to the env and learner that it names."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from arcade_jax import registry
from arcade_jax.config import overrides, presets
from arcade_jax.config.schema import Config, GameConfig
from arcade_jax.envs.env import Tree
from arcade_jax.envs.game import GameEnv
from arcade_jax.errors import InputError
from arcade_jax.learners.dqn import DQN
from arcade_jax.learners.dreaming import Dreamer
from arcade_jax.learners.learner import Inputs, Learner
from arcade_jax.learners.online import OnlineDreamer
from arcade_jax.learners.ppo import PPO
from arcade_jax.learners.pqn import PQN
from arcade_jax.nets.actor_critic import build_network
from arcade_jax.rl.policy import Policy
from arcade_jax.run import devices
from arcade_jax.world_model.dream_env import DreamEnv
from arcade_jax.world_model.dream_policy import DreamPolicy
from arcade_jax.world_model.rssm import RSSM

_LEARNERS: dict[str, Callable[..., Learner]] = {
    "ppo": PPO,
    "dqn": DQN,
    "pqn": PQN,
    "dream": Dreamer,
    "dream-online": OnlineDreamer,
}


def build_env(config: GameConfig) -> tuple[GameEnv, Tree]:
    """The env and its params."""
    options: dict = {"frame_stack": config.frame_stack, "reward": config.reward, **config.options}
    if config.obs is not None:
        options["obs"] = config.obs
    env = registry.make(config.env, **options)
    return env, env.default_params.replace(**config.params)


def with_levels(env: GameEnv, params: Tree, levels: Any) -> tuple[GameEnv, Tree]:
    """The same env and params, in other levels."""
    game: Any = env.game
    if not game.level_names:
        raise InputError(f"levels are for a game that has some, and {type(game).__name__} has none")
    env = dataclasses.replace(env, game=dataclasses.replace(game, levels=levels))
    return env, env.default_params.replace(**params.settings())


def self_contained(config: Config) -> Config:
    """Puts the text of any level files into the config, so that a run does not depend on them."""
    game: Any = build_env(config.game)[0].game
    changes: dict[str, Any] = {}
    if config.staging.curriculum == "levels":
        changes["extra_levels"] = game.portable(config.staging.extra_levels)
    if game.level_names and game.portable(game.levels) != game.levels:
        changes["levels"] = game.portable(game.levels)
    return overrides.override(config, changes)


def build_model(config: Config) -> RSSM:
    """The world model."""
    return RSSM(config.world, build_env(config.game)[0], np.dtype(config.model.compute_dtype))


def make_learner(preset: str, **settings: Any) -> tuple[Learner, Inputs]:
    """A preset's learner and its inputs, for a loop of your own. `settings` are as in `train`."""
    config = overrides.override(
        presets.resolve(preset, accelerator=devices.has_accelerator()), settings
    )
    if config.run.learner == "dream":
        raise InputError("learner dream needs the model that `train` fits; try dream-online")
    return build_learner(config)


def build_learner(config: Config) -> tuple[Learner, Inputs]:
    """The learner and its inputs. A bad setting is found here, before anything is compiled."""
    (env, params), staging, data = build_env(config.game), config.staging, None
    for stage in staging.stages if staging.staged else ():
        params.replace(**{staging.stage_param: stage})
    places: tuple = (build_model(config) if config.dreams else env,)
    if staging.curriculum == "levels":
        levels = (*getattr(env.game, "levels", ()), *staging.extra_levels)
        training_env, data = with_levels(env, params, levels)
        places = (training_env, env)
    learner = _LEARNERS[config.run.learner](config, *places)
    devices.require_memory(learner.footprint)
    updates = -(-config.run.total_steps // learner.steps_per_update)
    if updates >= 2**31:
        raise InputError(f"total_steps is too large: it needs {updates} updates, above 2**31")
    return learner, Inputs(params, np.int32(updates), jax.device_put(data))


def blank_policy(config: Config) -> Policy:
    """The config's policy, with the shapes of its weights in their place."""
    env, params = build_env(config.game)
    dream = DreamEnv(build_model(config)) if config.dreams else None
    network = build_network(config, dream or env)
    shapes = jax.eval_shape(lambda: network.initial_weights(jax.random.key(0), dream or env))
    if dream is None:
        return Policy(shapes, params, env, network, config.run.greedy)
    weights = {
        "agent": shapes,
        "model": jax.eval_shape(lambda: dream.model.init(jax.random.key(0))),
    }
    return DreamPolicy(weights, params, env, network, config.run.greedy, dream)
