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
        carry, view = self.perceive(jax.random.fold_in(key, 1), carry, obs, first)
        action = self.decide(key, view, greedy=greedy)
        return self.remember(carry, action), action

    def predict(
        self, carry: Tree, obs: Tree, *, first: Array | bool = False
    ) -> tuple[Array, Array]:
        """Returns the action probabilities `[A]` and the value, for one env."""
        logits, value = self._outputs(self.perceive(jax.random.key(0), carry, obs, first)[1])
        return jax.nn.softmax(logits), value

    def perceive(
        self, key: Array, carry: Tree, obs: Tree, first: Array | bool
    ) -> tuple[Tree, Tree]:
        """Takes in a frame, and returns the carry and what the network is shown."""
        return carry, obs

    def decide(self, key: Array, view: Tree, *, greedy: bool | None = None) -> Array:
        """Picks an action from what `perceive` returned."""
        distribution = distrax.Categorical(self._outputs(view)[0])
        if self.greedy if greedy is None else greedy:
            return distribution.mode()
        return distribution.sample(seed=key)

    def remember(self, carry: Tree, action: Array) -> Tree:
        """Notes the action that was really taken."""
        return carry

    @property
    def network_weights(self) -> Tree:
        return self.weights

    def _outputs(self, view: Tree) -> tuple[Array, Array]:
        batch = jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], view)
        logits, value = self.network.run(self.network_weights, self.network.pool(batch))
        return logits[0], value[0]
