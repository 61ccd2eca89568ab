"""From a config to the env and learner that it names."""

import jax
import numpy as np

from arcade_jax import registry
from arcade_jax.config.schema import Config, GameConfig
from arcade_jax.envs.env import Tree
from arcade_jax.envs.game import GameEnv
from arcade_jax.errors import InputError
from arcade_jax.learners.learner import Inputs, Learner
from arcade_jax.learners.ppo import PPO


def build_env(config: GameConfig) -> tuple[GameEnv, Tree]:
    """The env and its params."""
    options: dict = {"frame_stack": config.frame_stack, **config.options}
    if config.obs is not None:
        options["obs"] = config.obs
    env = registry.make(config.env, **options)
    return env, env.default_params.replace(**config.params)


def build_learner(config: Config) -> tuple[Learner, Inputs]:
    """The learner and its inputs. A bad setting is found here, before anything is compiled."""
    env, params = build_env(config.game)
    if config.staging.curriculum != "none":
        for stage in config.staging.stages:
            params.replace(**{config.staging.stage_param: stage})
    learner = PPO(config, env)
    updates = -(-config.run.total_steps // learner.steps_per_update)
    if updates >= 2**31:
        raise InputError(f"total_steps is too large: it needs {updates} updates, above 2**31")
    jax.eval_shape(lambda key: learner.network.initial_weights(key, env), jax.random.PRNGKey(0))
    return learner, Inputs(params, np.int32(updates))
