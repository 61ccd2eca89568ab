"""A trained agent."""

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcade_jax.config.schema import Config
from arcade_jax.envs.env import ActionMask, EnvParams, Observation, Tree, Weights
from arcade_jax.envs.game import GameEnv
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.errors import InputError
from arcade_jax.nets.actor_critic import ActorCritic


class Policy(struct.PyTreeNode):
    """A network, its weights and the env it plays. It is a pytree, so `jit` takes it as data."""

    weights: Weights
    params: EnvParams  # the env's, as the policy was evaluated in training
    env: GameEnv = struct.field(pytree_node=False)
    network: ActorCritic = struct.field(pytree_node=False)
    greedy: bool = struct.field(pytree_node=False)
    config: Config | None = struct.field(pytree_node=False)  # of its learner, for `save_policy`

    @property
    def action_mode(self) -> str:
        return "greedy" if self.greedy else "sample"

    def initial_carry(self) -> Tree:
        """The memory to start with. A feed-forward network's is empty."""
        return self.network.blank_memory(1)

    def act(
        self,
        key: Array,
        carry: Tree,
        obs: Observation,
        *,
        first: Array | bool = False,
        action_mask: ActionMask = None,
        greedy: bool | None = None,
    ) -> tuple[Tree, Array]:
        """Returns the next carry and an action, for one env.

        Args:
            key: For sampling.
            carry: From `initial_carry` or the last call.
            obs: The env's observation.
            first: Whether an episode starts here, which clears the memory.
            action_mask: The time step's, in a game that has one.
            greedy: Overrides whether the likeliest action is taken.
        """
        carry, outputs, _ = self.think(key, carry, obs, first, action_mask)
        action = self.choose(key, outputs, greedy=greedy)
        return self.remember(carry, action), action

    def predict(
        self,
        carry: Tree,
        obs: Observation,
        *,
        first: Array | bool = False,
        action_mask: ActionMask = None,
    ) -> tuple[Array, Array]:
        """Returns the action probabilities `[A]` and the value, for one env."""
        key = jax.random.key(0, impl="threefry2x32")  # a world model's posterior draws with it
        _, outputs, value = self.think(key, carry, obs, first, action_mask)
        return jax.nn.softmax(outputs), value

    def think(
        self,
        key: Array,
        carry: Tree,
        obs: Observation,
        first: Array | bool,
        action_mask: ActionMask = None,
    ) -> tuple[Tree, Array, Array]:
        """Takes in a frame. Returns the carry, logits or action values `[A]`, and the value."""
        self.require_mask(action_mask)
        given = (obs, first, action_mask)
        obs, starts, action_mask = jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], given)
        pooled = self.network.pool(obs)
        outputs, value, carry = self.network.step(self.weights, pooled, carry, starts, action_mask)
        return carry, outputs[0], value[0]

    def require_mask(self, action_mask: ActionMask) -> None:
        """A policy that was trained under a mask has not learned to avoid what it forbids."""
        if self.env.masked and action_mask is None:
            raise InputError("this game has an action mask: pass action_mask=timestep.action_mask")

    @standard_promotion()
    def choose(self, key: Array, outputs: Array, *, greedy: bool | None = None) -> Array:
        """Picks an action from what `think` returned."""
        if self.greedy if greedy is None else greedy:
            return jnp.argmax(outputs, axis=-1).astype(jnp.int32)
        return jax.random.categorical(key, outputs).astype(jnp.int32)

    def remember(self, carry: Tree, action: Array) -> Tree:
        """Notes the action that was really taken."""
        return carry.after(jnp.asarray(action)[None])
