"""Players that were not trained: random, scripted, or a user's own function."""

from typing import Any

from arcade_jax import registry
from arcade_jax.config import overrides
from arcade_jax.envs.factory import build_env
from arcade_jax.envs.game import Baseline, GameEnv
from arcade_jax.errors import InputError
from arcade_jax.paths import as_path
from arcade_jax.rl.function_policy import FunctionPolicy, Uniform

NAMES = ("random", "scripted")


def is_function(player: Any, env: Any) -> bool:
    """Without an env, a run folder that has a baseline's name is that folder."""
    if isinstance(player, str) and player in NAMES:
        return env is not None or not as_path(player).is_dir()
    return callable(player)


def as_policy(player: Any, env: GameEnv | str | None, *, host: bool) -> FunctionPolicy:
    """The policy of a function, or of a baseline's name."""
    if not isinstance(env, GameEnv | str):
        raise InputError("a baseline or a function needs an env to play: --env GAME, or env=")
    if isinstance(env, str):
        env = env_for(player, env, {})
    if player == "random":
        player = Uniform(env.num_actions)
    elif player == "scripted":
        rule = _rule_of(type(env.game))
        for name, needed in rule.options.items():
            if getattr(env.game, name) != needed:
                raise InputError(f"the scripted player needs {name}={needed}")
        if env.frame_stack > 1:
            raise InputError("the scripted player needs frame_stack=1")
        player = rule.act
    return FunctionPolicy.of(player, env, env.default_params, host=host)


def env_for(player: Any, game: str, options: dict[str, Any]) -> GameEnv:
    """A game with some options, and with any others that the scripted player needs."""
    if player == "scripted":
        options = {**_rule_of(registry.look_up("game", game, registry.GAMES)).options, **options}
    return build_env(overrides.game_config({"env": game, "options": options}))[0]


def _rule_of(game: Any) -> Baseline:
    if game.baseline is None:
        raise InputError(f"{game.__name__} has no scripted player: it sets no `baseline`")
    return game.baseline
