"""The newest weights of a run that is still training."""

import logging
import math
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax

from arcade_jax.errors import InputError
from arcade_jax.paths import as_path
from arcade_jax.rl.policy import Policy
from arcade_jax.storage import checkpoints
from arcade_jax.storage.folder import RunFolder

_LOOK_SECONDS = 1.0


class Follower:
    """Looks at a run's `final-policy` about once a second."""

    def __init__(self, run: Any) -> None:
        if not isinstance(run, str | os.PathLike):
            raise InputError("follow needs a run folder")
        path = as_path(run).resolve()
        is_seed = not RunFolder.exists(path) and RunFolder.exists(path.parent)
        seeds = RunFolder.open(path.parent if is_seed else as_path(run)).seeds.values()
        found = [seed for seed in seeds if seed.path.resolve() == path]
        if not found:
            raise InputError(f"follow needs one seed of a run, such as {next(iter(seeds)).path}")
        self._directory = found[0].policy(final=True)
        self._seen: list[Path] = []
        self._looked = -math.inf
        self.env_steps = 0

    def wait(self, pause: Callable[[float], bool]) -> bool:
        """Waits for the first policy. Returns False as soon as `pause(seconds)` does."""
        if not checkpoints.saved(self._directory):
            logging.getLogger(__name__).warning("Waiting for the run's first evaluation.")
        while not checkpoints.saved(self._directory):
            if not pause(_LOOK_SECONDS):
                return False
        return True

    def newer(self, policy: Policy) -> Policy | None:
        """The policy with the run's weights, if those have changed since the last call."""
        if time.monotonic() - self._looked < _LOOK_SECONDS:
            return None
        self._looked, newest = time.monotonic(), checkpoints.saved(self._directory)[:1]
        if newest == self._seen:
            return None
        shapes = jax.tree.map(
            lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), policy.weights
        )
        try:
            weights, record = checkpoints.read(self._directory, shapes)
        except (InputError, OSError):  # the run is replacing them just now
            return None
        self._seen, self.env_steps = newest, record["env_steps"]
        return policy.replace(weights=jax.device_put(weights))
