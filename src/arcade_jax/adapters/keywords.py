"""One set of keywords for both the options of `make` and the game's params."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from arcade_jax import registry
from arcade_jax.envs.env import Tree
from arcade_jax.envs.game import GameEnv
from arcade_jax.errors import require_known


def make_with_params(game: str, keywords: Mapping[str, Any]) -> tuple[GameEnv, Tree]:
    """Builds an env from the keywords that are options, and its params from the rest."""
    names = ["frame_stack", "reward", *_field_names(registry.look_up("game", game, registry.GAMES))]
    env = registry.make(game, **{name: keywords[name] for name in names if name in keywords})
    changes = {name: value for name, value in keywords.items() if name not in names}
    for name in changes:
        require_known(f"{game} keyword", name, names + _field_names(env.default_params))
    return env, env.default_params.replace(**changes)


def _field_names(record: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(record)]
