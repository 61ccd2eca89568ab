"""Importing this registers the games with Gymnasium, as `ArcadeJax/Pacman-v0` and so on."""

from typing import Any

from arcade_jax.errors import require_extra

with require_extra("gymnasium"):
    import gymnasium


def register(env_id: str, game: str, **keywords: Any) -> None:
    """Gives a built-in or registered game an id for `gymnasium.make` and `make_vec`.

    Args:
        env_id: The id.
        game: The game's name.
        **keywords: Defaults for the keywords of `gymnasium.make`.
    """
    gymnasium.register(
        env_id,
        entry_point="arcade_jax.adapters.gymnasium_env:ArcadeEnv",
        vector_entry_point="arcade_jax.adapters.gymnasium_vector:ArcadeVectorEnv",
        max_episode_steps=keywords.pop("max_episode_steps", None),
        kwargs={"game": game} | keywords,
    )


for _name in ("Pacman", "Pong", "Snake", "Platformer"):
    register(f"ArcadeJax/{_name}-v0", _name.lower())
    register(f"ArcadeJax/{_name}Flat-v0", _name.lower(), flatten=True)
    register(f"ArcadeJax/{_name}Pixels-v0", _name.lower(), obs="pixels")
for _name in ("Pong", "Platformer"):
    register(f"ArcadeJax/{_name}NoFrameskip-v0", _name.lower(), screen=True, frame_skip=1, sticky=0)
for _name in ("Pacman", "Snake"):
    register(f"ArcadeJax/{_name}NoFrameskip-v0", _name.lower(), screen=True, frames_per_move=4)
register("ArcadeJax/PongReturn-v0", "pong-return")
