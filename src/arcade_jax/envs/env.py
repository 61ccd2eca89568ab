"""What learners, evaluation and viewers know of an environment."""

import dataclasses
import math
from typing import Any, Literal, Protocol

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from jax.typing import DTypeLike

type Tree = Any
"""A pytree of arrays."""
type Observation = Tree
"""What an env shows: an array or a dict of them, as its `observation_spec` says."""
type EnvParams = Tree
"""An env's traced parameters. A game's are a `Params`."""
type Weights = Tree
"""A network's parameters."""
type ActionMask = Array | None
"""bool `[..., A]`, true for each action that is allowed; None in a game that allows all."""


@dataclasses.dataclass(frozen=True)
class Spec:
    """One leaf of an observation. A leaf of rank 3 is an image, `[H, W, C]`."""

    shape: tuple[int, ...]
    dtype: DTypeLike
    low: float
    high: float
    kind: Literal["binary", "categorical", "real"] = "real"
    frames: int = dataclasses.field(default=1, repr=False)  # stacked in an image's channels

    @classmethod
    def classes(cls, count: int, *shape: int) -> Any:
        """Values below `count`: bool if that is 2, else int32."""
        return cls(
            shape,
            *((bool, 0, 1, "binary") if count == 2 else (jnp.int32, 0, count - 1, "categorical")),
        )

    @property
    def is_image(self) -> bool:
        return len(self.shape) == 3


def blank(specs: Tree, count: int) -> Tree:
    """A batch of zeros that fits `specs`."""
    return jax.tree.map(lambda spec: jnp.zeros((count, *spec.shape), spec.dtype), specs)


def size_in_bytes(tree: Tree) -> int:
    """The bytes that arrays of these shapes take."""
    return sum(math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def bytes_each(specs: Tree) -> int:
    """The bytes of one value that fits `specs`."""
    return size_in_bytes(jax.eval_shape(lambda: blank(specs, 1)))


class TimeStep(struct.PyTreeNode):
    """What an env emits on reset and on every step."""

    obs: Observation
    reward: Array  # float32 []; 0 when `first`
    discount: Array  # float32 []; 0 at termination, else 1
    first: Array  # bool []; an episode starts here, and the action before it was ignored
    terminated: Array  # bool []; the game is over
    truncated: Array  # bool []; time ran out on a game that could have gone on
    score: Array  # float32 []; the game's own score so far, never shaped
    success: Array  # bool []; the game's goal has been reached
    progress: Array  # float32 []; from 0 to 1
    info: dict[str, Array]  # further scalars, which evaluation reports
    action_mask: ActionMask = None  # for the next action; at least one is allowed

    @property
    def last(self) -> Array:
        """Whether this is an episode's final frame, so that the next step resets."""
        return self.terminated | self.truncated

    @property
    def outcome(self) -> dict[str, Array]:
        """What is reported of an episode, taken from its final frame."""
        names = ("score", "success", "progress", "truncated")
        return {**self.info, **{name: getattr(self, name) for name in names}}


class Env(Protocol):
    """One environment as pure functions; callers `vmap` and `scan`.

    An env is hashable and holds only what fixes shapes. Everything else is in `params`, which is
    traced. Auto-reset is next-step: the final frame is emitted, and the following step resets.
    """

    @property
    def action_names(self) -> tuple[str, ...]: ...

    @property
    def num_actions(self) -> int: ...

    @property
    def masked(self) -> bool:
        """Whether its time steps have an `action_mask`."""

    @property
    def observation_spec(self) -> Tree:
        """A `Spec` for each leaf of the observation."""

    @property
    def default_params(self) -> Tree: ...

    def reset(self, key: Array, params: Tree) -> tuple[Tree, TimeStep]: ...

    def step(
        self, key: Array, state: Tree, action: Array, params: Tree
    ) -> tuple[Tree, TimeStep]: ...
