"""A trained agent."""

import distrax
import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcade_jax.envs.env import Tree
from arcade_jax.envs.game import GameEnv
from arcade_jax.nets.actor_critic import ActorCritic


class Policy(struct.PyTreeNode):
    """A network, its weights and the env it plays. It is a pytree, so `jit` takes it as data."""

    weights: Tree
    params: Tree  # the env's, as the policy was evaluated in training
    env: GameEnv = struct.field(pytree_node=False)
    network: ActorCritic = struct.field(pytree_node=False)
    greedy: bool = struct.field(pytree_node=False)

    def initial_carry(self) -> Tree:
        """The memory to start with. A feed-forward network has none."""
        return ()

    def predict(
        self, carry: Tree, obs: Tree, *, first: Array | bool = False
    ) -> tuple[Tree, Array, Array]:
        """Returns the next carry, the action probabilities `[A]` and the value, for one env."""
        logits, value = self._outputs(obs)
        return carry, jax.nn.softmax(logits), value

    def act(
        self,
        key: Array,
        carry: Tree,
        obs: Tree,
        *,
        first: Array | bool = False,
        greedy: bool | None = None,
    ) -> tuple[Tree, Array]:
        """Returns the next carry and an action, for one env.

        Args:
            key: For sampling.
            carry: From `initial_carry` or the last call.
            obs: The env's observation.
            first: Whether an episode starts here, which clears the memory.
            greedy: Overrides whether the likeliest action is taken.
        """
        distribution = distrax.Categorical(self._outputs(obs)[0])
        if self.greedy if greedy is None else greedy:
            return carry, distribution.mode()
        return carry, distribution.sample(seed=key)

    def _outputs(self, obs: Tree) -> tuple[Array, Array]:
        batch = jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], obs)
        logits, value = self.network.run(self.weights, self.network.pool(batch))
        return logits[0], value[0]
