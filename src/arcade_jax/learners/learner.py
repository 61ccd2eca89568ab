"""What the runner knows of a learner."""

from typing import Any, Protocol

import numpy as np
from flax import struct
from jax import Array

from arcade_jax.envs.env import Tree
from arcade_jax.rl.evaluation import Episodes
from arcade_jax.rl.metrics import Metrics


class Inputs(struct.PyTreeNode):
    """Read-only data. It is an argument, not a constant, so changing it recompiles nothing."""

    params: Tree  # the env's, before any curriculum
    total_updates: Array | np.int32  # int32 []
    data: Tree = None  # such as a dataset or frozen weights


class Learner(Protocol):
    """Pure functions over one seed's state, which holds all that a resume needs."""

    @property
    def steps_per_update(self) -> int: ...

    def init(self, key: Array, inputs: Inputs) -> Tree: ...

    def update(self, state: Tree, inputs: Inputs) -> tuple[Tree, Metrics]: ...

    def evaluate(self, key: Array, state: Tree, inputs: Inputs) -> Episodes: ...

    def export(self, state: Tree, inputs: Inputs) -> Any:
        """What has been learned, such as a `Policy`. The runner keeps its `weights`."""
