"""The network that suits an observation, for a run whose preset was made for another."""

import math
from typing import Any

import jax

from arcade_jax.config import overrides
from arcade_jax.config.schema import Config, GameConfig, TorsoConfig
from arcade_jax.envs.factory import build_env
from arcade_jax.envs.game import Game

_LARGEST_FLAT_IMAGE = 4096  # values; dense layers over a larger one are slow, and learn slowly
_PATCHES = 12  # along an image's shorter side
_OF_ANY_OBSERVATION = {"hidden", "layer_norm"}


def suited_settings(preset: Config, given: dict[str, Any]) -> dict[str, Any]:
    """What replaces the preset's network and frame stack, given a user's flat settings."""
    if not given.keys() & {"env", "obs"} or overrides.is_complete(given):
        return {}
    of_the_game = {name: given[name] for name in given.keys() & GameConfig.model_fields.keys()}
    asked = overrides.override(preset, of_the_game | {"frame_stack": None}).game
    game = build_env(asked)[0].game
    if asked.env == preset.game.env and _obs(game) == preset.game.obs:
        return {}
    if "network" in given:
        return {} if _images(game) else {"frame_stack": None}
    usual = TorsoConfig().model_dump(exclude=_OF_ANY_OBSERVATION) | {"frame_stack": None}
    return usual | dict(game.networks.get(_obs(game)) or _by_shape(game))


def _by_shape(game: Game) -> dict[str, Any]:
    """A patch embedding if there is a large image, and otherwise dense layers."""
    shapes = _images(game)
    if all(math.prod(shape) <= _LARGEST_FLAT_IMAGE for shape in shapes):
        return {"network": "mlp"}
    patch = max(min(side for shape in shapes for side in shape[:2]) // _PATCHES, 1)
    return {"network": "cnn", "channels": (16,), "kernels": (patch,), "strides": (patch,)}


def _images(game: Game) -> list[tuple[int, ...]]:
    return [spec.shape for spec in jax.tree.leaves(game.observation_spec) if spec.is_image]


def _obs(game: Game) -> str:
    return getattr(game, "obs", "")
