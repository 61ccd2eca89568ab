"""Importing this registers the games with Gymnasium, as `ArcadeJax/Pacman-v0` and so on."""

from arcade_jax.errors import require_extra

with require_extra("gymnasium"):
    import gymnasium


def register(env_id: str, game: str) -> None:
    """Gives a built-in or registered game an id for `gymnasium.make` and `make_vec`."""
    gymnasium.register(
        env_id,
        entry_point="arcade_jax.adapters.gymnasium_env:ArcadeEnv",
        vector_entry_point="arcade_jax.adapters.gymnasium_env:ArcadeVectorEnv",
        kwargs={"game": game},
    )


for _name in ("Pacman", "Pong", "Snake", "Platformer"):
    register(f"ArcadeJax/{_name}-v0", _name.lower())
