"""From a config to the env and learner that it names."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import pydantic

from arcade_jax import registry
from arcade_jax.config import overrides, presets
from arcade_jax.config.schema import Config, GameConfig, read_number
from arcade_jax.envs.env import Tree
from arcade_jax.envs.game import Game, GameEnv
from arcade_jax.errors import InputError
from arcade_jax.hardware import devices
from arcade_jax.learners.algorithm import Inputs, Learner
from arcade_jax.learners.dqn import DQN
from arcade_jax.learners.ppo import PPO
from arcade_jax.learners.pqn import PQN
from arcade_jax.nets.actor_critic import build_network
from arcade_jax.rl.policy import Policy
from arcade_jax.world_model.dream_env import DreamEnv
from arcade_jax.world_model.dream_policy import DreamPolicy
from arcade_jax.world_model.dreaming import Dreamer
from arcade_jax.world_model.online import OnlineDreamer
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
    fields = dataclasses.fields(registry.look_up("game", config.env, registry.GAMES))
    defaults = {field.name: field.default for field in fields}
    options = {name: _like(defaults.get(name), name, each) for name, each in config.options.items()}
    if config.obs is not None:
        options["obs"] = config.obs
    env = registry.make(config.env, frame_stack=config.frame_stack, reward=config.reward, **options)
    return env, env.default_params.replace(**config.params)


def _like(default: Any, name: str, value: Any) -> Any:
    """Reads an option's text as what its default is: true or false, or several numbers."""
    if isinstance(default, bool):
        try:
            return pydantic.TypeAdapter(bool).validate_python(value)
        except pydantic.ValidationError:
            raise InputError(f"{name} must be true or false, not {value!r}") from None
    if isinstance(default, tuple) and default and isinstance(default[0], int | float):
        return tuple(map(read_number, value if isinstance(value, tuple) else str(value).split(",")))
    return value


@functools.lru_cache(maxsize=16)
def unmeasured(game: Game) -> tuple[str, ...]:
    """Those of success and progress that a game's status leaves constant."""
    names: list[str] = []

    def look(key: jax.Array) -> None:
        status = game.status(jax.tree.map(jax.numpy.asarray, game.reset(key, game.default_params)))
        for name in ("success", "progress"):
            if isinstance(getattr(status, name), bool | float):
                names.append(name)

    jax.eval_shape(look, key_of(0))
    return tuple(names)


def key_of(seed: Any) -> jax.Array:
    """A key of the one kind that checkpoints hold, whatever kind JAX has been set to make."""
    return jax.random.key(seed, impl="threefry2x32")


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


def make_learner(
    preset: str, *, sizes: str | None = None, **settings: Any
) -> tuple[Learner, Inputs]:
    """A preset's learner and its inputs, for a loop of your own. `settings` are as in `train`."""
    config = presets.choose(preset, settings, accelerator=devices.has_accelerator(), sizes=sizes)
    if config.run.learner == "dream":
        raise InputError("learner dream needs the model that `train` fits; try dream-online")
    learner, inputs = build_learner(config)
    require_learning(config, int(inputs.total_updates))
    return learner, inputs


def require_learning(config: Config, updates: int) -> None:
    """Refuses a run that would end without having learned what its settings say."""
    learning, staging = config.learning, config.staging
    if not config.learns_q and learning.steps_per_update < 2 * learning.minibatches:
        raise InputError(
            f"minibatches ({learning.minibatches}) leaves one sample in each, whose normalised "
            "advantage is always 0; lower it, or raise num_envs or rollout_steps"
        )
    if config.run.learner == "dqn":
        window = (build_env(config.game)[0].frame_stack + config.q.n_step) * learning.num_envs
        if updates * learning.steps_per_update < (least := max(config.q.warm_up_steps, window)):
            raise InputError(
                f"total_steps ({config.run.total_steps:,}) ends before DQN starts to learn, at "
                f"step {least:,}; raise it, or lower warm_up_steps, n_step or num_envs"
            )
    if staging.curriculum == "mixed" and learning.num_envs < len(staging.stages):
        raise InputError(
            f"num_envs ({learning.num_envs}) is too few for a mixed curriculum, which needs one "
            f"for each of its {len(staging.stages)} stages; raise it, or set curriculum to none"
        )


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
