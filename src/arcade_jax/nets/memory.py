"""What an agent carries from step to step, and the GRU that updates it."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from jax.typing import DTypeLike

from arcade_jax.envs.env import Tree
from arcade_jax.nets.torsos import dense

NO_ACTION = -1


class Memory(struct.PyTreeNode):
    """A part that the network does not use is None."""

    hidden: Tree = None  # float32 [B, H]; the GRU's state
    actions: Tree = None  # int32 [B, K]; the last ones, oldest first

    def after(self, action: Array) -> "Memory":
        """Notes the actions, `[B]`, that were taken."""
        if self.actions is None:
            return self
        newest = action[:, None].astype(jnp.int32)
        return self.replace(actions=jnp.concatenate([self.actions[:, 1:], newest], axis=1))


class GRU(nn.Module):
    """A GRU (Cho et al., 2014) over `[T, B]` steps. Only its own product is inside the scan."""

    dtype: DTypeLike

    @nn.compact
    def __call__(self, hidden: Array, inputs: Array, first: Array) -> tuple[Array, Array]:
        """Returns the last state and all of them. The state is cleared where `first`."""
        width = hidden.shape[-1]
        driven = dense(3 * width, self.dtype, gain=1.0)(inputs)
        kernel = self.param("kernel", nn.initializers.lecun_uniform(), (width, 3 * width))

        def step(hidden: Array, inputs: tuple[Array, Array]) -> tuple[Array, Array]:
            hidden = jnp.where(inputs[1][:, None], 0, hidden)
            own = jnp.split(hidden.astype(self.dtype) @ kernel.astype(self.dtype), 3, axis=-1)
            outer = jnp.split(inputs[0], 3, axis=-1)
            reset, update = nn.sigmoid(outer[0] + own[0]), nn.sigmoid(outer[1] + own[1])
            hidden += update * (jnp.tanh(outer[2] + reset * own[2]) - hidden)
            return hidden, hidden

        return jax.lax.scan(step, hidden, (driven, first))
