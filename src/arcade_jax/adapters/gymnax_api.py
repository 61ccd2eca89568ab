"""The installed gymnax, whose `step` has had two forms."""

from arcade_jax.errors import require_extra

with require_extra("gymnax"):
    from gymnax import make, registered_envs
    from gymnax.environments import spaces
    from gymnax.environments.environment import Environment, EnvParams, EnvState

__all__ = [
    "NO_LIMIT",
    "STEP_VALUES",
    "EnvParams",
    "EnvState",
    "Environment",
    "make",
    "registered_envs",
    "spaces",
]

STEP_VALUES = 6 if hasattr(Environment, "is_truncated") else 5
"""How many values `step` returns: one `done` up to 0.0.9, then `terminated` and `truncated`."""

NO_LIMIT = 2**31 - 1
"""A `max_steps_in_episode` that is never reached."""
