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
    """Pure functions over one seed's state, which holds all that a resume needs.

    `init` and `update` see one shard of the envs: see `rl.shards`. `export` is given
    the state of any one.
    """

    @property
    def steps_per_update(self) -> int: ...

    @property
    def most_shards(self) -> int:
        """It can be spread over this many devices, or any divisor of that."""

    @property
    def batch_size(self) -> int:
        """The samples in one gradient step."""

    @property
    def weight_bytes(self) -> int:
        """The size of the weights that it trains."""

    @property
    def footprint(self) -> dict[str, int]:
        """The bytes of its largest arrays, by the settings that size them."""

    def init(self, key: Array, inputs: Inputs) -> Tree: ...

    def update(self, state: Tree, inputs: Inputs) -> tuple[Tree, Metrics]: ...

    def export(self, state: Tree, inputs: Inputs) -> Any:
        """What has been learned, such as a `Policy`. The runner keeps its `weights`."""

    def evaluate(self, key: Array, exported: Any, inputs: Inputs) -> Episodes:
        """Measures what `export` gave."""
