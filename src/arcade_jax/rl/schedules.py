"""Values that change with a run's progress, which goes from 0 to 1."""

import jax.numpy as jnp
from jax import Array


def ramp(progress: Array, start: float, end: float, *, since: float = 0, until: float = 1) -> Array:
    """Holds `start` up to progress `since`, moves linearly to `end` at `until`, and stays there."""
    return start + (end - start) * jnp.clip((progress - since) / max(until - since, 1e-9), 0, 1)
