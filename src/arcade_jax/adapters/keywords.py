"""One set of keywords for both the options of `make` and the game's params."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from arcade_jax import registry
from arcade_jax.envs.factory import make
from arcade_jax.envs.game import GameEnv
from arcade_jax.errors import InputError, require_known


class KeywordError(InputError, TypeError):
    """A keyword that the game cannot take. Trainers offer some, and on a `TypeError` do without."""


def make_with_changes(game: str, keywords: Mapping[str, Any]) -> tuple[GameEnv, dict[str, Any]]:
    """Builds an env from the keywords that are options, and returns the rest, which are params."""
    names = option_names(registry.look_up("game", game, registry.GAMES))
    env = make(game, **{name: keywords[name] for name in names if name in keywords})
    changes = {name: value for name, value in keywords.items() if name not in names}
    try:
        for name in changes:
            require_known("keyword argument", name, names + field_names(env.default_params))
    except InputError as error:  # TorchRL looks for Python's own words.
        raise KeywordError(f"{game} got an {error}".replace("unknown", "unexpected", 1)) from None
    return env, changes


def option_names(game: Any) -> list[str]:
    """What `make` takes for a `Game` or its class."""
    return ["frame_stack", "reward", *field_names(game)]


def field_names(record: Any) -> list[str]:
    """The fields of a dataclass."""
    return [field.name for field in dataclasses.fields(record)]
