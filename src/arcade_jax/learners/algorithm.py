"""What the runner knows of whatever it trains: a learner, or a world model's fit."""

from typing import Any, Protocol

import numpy as np
from flax import struct
from jax import Array

from arcade_jax.envs.env import EnvParams, Weights


class Inputs(struct.PyTreeNode):
    """Read-only data. It is an argument, not a constant, so changing it recompiles nothing."""

    params: EnvParams  # of the env that the policy is scored in
    total_updates: Array | np.int32  # int32 []


class Algorithm(Protocol):
    """Pure functions over one seed's state, which holds all that a resume needs.

    `init` and `update` see one shard of the envs: see `rl.shards`. `weights` is given the state of
    any one.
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

    def init(self, key: Array, inputs: Any) -> Any:
        """The first state."""

    def with_weights(self, state: Any, weights: Weights) -> Any:
        """A first state that starts from what was learned before."""

    def update(self, state: Any, inputs: Any) -> tuple[Any, dict[str, Any]]:
        """The next state, and metrics: each a `Mean`, or an array whose mean is logged."""

    def weights(self, state: Any, inputs: Any) -> Weights:
        """What has been learned."""

    def evaluate(self, key: Array, weights: Weights, inputs: Any) -> dict[str, Any]:
        """Arrays whose means are logged under `eval/`."""
