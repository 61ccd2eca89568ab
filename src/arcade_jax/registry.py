"""Games, learners, curricula, networks, world models and rewards by name."""

import pkgutil
from collections.abc import Mapping
from typing import Any

from arcade_jax.errors import require_known

# Built-in entries are import paths, so that listing them does not import JAX.
GAMES: dict[str, Any] = {
    "pacman": "arcade_jax.games.pacman.game:Pacman",
    "pong": "arcade_jax.games.pong.game:Pong",
    "pong-return": "arcade_jax.games.pong.returning:PongReturn",
    "snake": "arcade_jax.games.snake.game:Snake",
    "platformer": "arcade_jax.games.platformer.game:Platformer",
    "gymnax": "arcade_jax.adapters.gymnax_game:GymnaxGame",
}
LEARNERS: dict[str, Any] = {
    "ppo": "arcade_jax.learners.ppo:PPO",
    "dqn": "arcade_jax.learners.dqn:DQN",
    "pqn": "arcade_jax.learners.pqn:PQN",
    "dream": "arcade_jax.world_model.frozen:FrozenDreamer",
    "dream-online": "arcade_jax.world_model.online:OnlineDreamer",
}
CURRICULA: dict[str, Any] = {
    "none": "arcade_jax.learners.curricula:Curriculum",
    "schedule": "arcade_jax.learners.curricula:Schedule",
    "adaptive": "arcade_jax.learners.curricula:Adaptive",
    "mixed": "arcade_jax.learners.curricula:Mixed",
    "levels": "arcade_jax.learners.curricula:Levels",
}
TORSOS: dict[str, Any] = {
    "mlp": "arcade_jax.nets.torsos:MLP",
    "cnn": "arcade_jax.nets.torsos:CNN",
    "per_action": "arcade_jax.nets.torsos:PerAction",
    "centroids": "arcade_jax.nets.torsos:Centroids",
    "foveated": "arcade_jax.nets.foveated:Foveated",
    "extremes": "arcade_jax.nets.extremes:Extremes",
}
WORLD_MODELS: dict[str, Any] = {
    "next-frame": "arcade_jax.world_model.next_frame:NextFrame",
    "rssm": "arcade_jax.world_model.rssm:RSSM",
    "sprites": "arcade_jax.world_model.sprites:Sprites",
}
REWARDS: dict[str, Any] = {}

OWN = "If it is your own, register it first: --import MODULE"


def look_up(what: str, name: str, table: Mapping[str, Any]) -> Any:
    """What `table` holds under `name`."""
    require_known(what, name, table, advice="" if table is CURRICULA else OWN)
    entry = table[name]
    return pkgutil.resolve_name(entry) if isinstance(entry, str) else entry


def preset_modules() -> list[Any]:
    """The module `presets` of each built-in game. None of them imports JAX."""
    paths = (entry for entry in GAMES.values() if isinstance(entry, str) and ".games." in entry)
    packages = dict.fromkeys(path.rpartition(".")[0] for path in paths)
    return [pkgutil.resolve_name(f"{package}.presets") for package in packages]
