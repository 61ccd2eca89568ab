"""Reading what earlier format versions stored."""

import dataclasses
from pathlib import Path
from typing import Any

from arcade_jax import registry
from arcade_jax.config import overrides
from arcade_jax.config.schema import Config

# The fields of a state that format 1 stored under another name.
_FORMAT_1_FIELDS = {"algorithm": "own", "deter": "memory", "stoch": "sample"}


def field_in_format_1(name: str) -> str:
    """What format 1 called a field of a state."""
    return _FORMAT_1_FIELDS.get(name, name)


def model_weights(stage: Path) -> Path:
    """Where a fitted world model is. Format 1 stored it as if it were a policy."""
    then = stage / "final-policy"
    return then if then.is_dir() and not (stage / "weights").is_dir() else stage / "weights"


def settings_of_file(settings: dict[str, Any]) -> dict[str, Any]:
    """A config file's settings. A format-1 run wrote those of all learners, read or not."""
    if {"preset", "game", "ppo", "q", "world"} <= settings.keys():
        return config_of({"config": settings}).model_dump()
    return settings


def config_of(record: dict[str, Any]) -> Config:
    """The config of a stored record, which means today what it meant when it was written."""
    settings = record["config"]
    if record.get("format_version", 1) == 1 and isinstance(settings.get("game"), dict):
        settings = settings | {"game": _game_from_format_1(settings["game"])}
        if settings["game"].get("env") == "platformer":
            settings["game"]["options"] = _levels_from_format_1(
                settings["game"]["options"], "levels"
            )
            settings["staging"] = _levels_from_format_1(
                settings.get("staging") or {}, "extra_levels"
            )
    return overrides.from_settings(settings)


def _game_from_format_1(game: dict[str, Any]) -> dict[str, Any]:
    game, options = dict(game), dict(game.get("options") or {})
    # These could be given both as settings and as options, and one of the two was ignored.
    for name in overrides.OPTION_SETTINGS:
        if name in options:
            option = options.pop(name)
            game[name] = (game.get(name) or option) if name == "obs" else option
    # A user's game got true and false as text, and so took both for true.
    if dataclasses.is_dataclass(kind := registry.GAMES.get(game.get("env", ""))):
        for field in dataclasses.fields(kind):
            if isinstance(field.default, bool) and options.get(field.name) in ("False", "false"):
                options[field.name] = True
    return game | {"options": options}


def _levels_from_format_1(section: dict[str, Any], name: str) -> dict[str, Any]:
    from arcade_jax.games.platformer.format_1 import upgrade

    if not (levels := section.get(name)):
        return section
    return section | {name: upgrade(levels) if isinstance(levels, str) else [*map(upgrade, levels)]}
