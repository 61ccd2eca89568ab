"""A policy that was learned in a dream."""

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcade_jax.envs.arrays import at
from arcade_jax.envs.env import ActionMask, Tree
from arcade_jax.rl.policy import Policy
from arcade_jax.world_model.dream_env import DreamEnv
from arcade_jax.world_model.fitted import FittedModel, ModelState
from arcade_jax.world_model.model import Latent


class DreamCarry(struct.PyTreeNode):
    """What the policy remembers of one game."""

    latent: Latent  # with a batch axis of 1
    action: Array  # int32 []; the last
    blank: Array  # bool []; no frame has been seen yet
    agent: Tree


class DreamPolicy(Policy):
    """Plays the real game through the model's posterior. `weights` holds `agent` and `model`."""

    dream: DreamEnv = struct.field(pytree_node=False)

    @property
    def agent(self) -> Policy:
        """The policy as it plays inside the dream."""
        return Policy(self.weights["agent"], None, self.dream, self.network, self.greedy, None)  # type: ignore[arg-type]

    @property
    def world_model(self) -> FittedModel:
        return FittedModel(self.weights["model"], self.params, self.dream.model)

    def initial_carry(self) -> DreamCarry:
        blank = self.dream.model.blank(1)
        return DreamCarry(blank, jnp.int32(0), jnp.bool_(True), self.agent.initial_carry())

    def perceive(
        self,
        key: Array,
        carry: DreamCarry,
        obs: Tree,
        first: Array | bool,
        action_mask: ActionMask = None,
    ) -> tuple[DreamCarry, Tree]:
        """Takes in a real frame, and returns the carry and what the agent is shown."""
        before, first = ModelState(at(carry.latent, 0)), carry.blank | first
        state = self.world_model.observe(
            key, obs, before, carry.action, first=first, action_mask=action_mask
        )
        latent = at(state.latent, None)
        return carry.replace(latent=latent, blank=jnp.bool_(False)), self.dream.view(latent)

    def think(
        self,
        key: Array,
        carry: DreamCarry,
        obs: Tree,
        first: Array | bool,
        action_mask: ActionMask = None,
    ) -> tuple[DreamCarry, Array, Array]:
        self.require_mask(action_mask)
        carry, view = self.perceive(jax.random.fold_in(key, 1), carry, obs, first, action_mask)
        agent, outputs, value = self.agent.think(key, carry.agent, view, first, action_mask)
        return carry.replace(agent=agent), outputs, value

    def remember(self, carry: DreamCarry, action: Array) -> DreamCarry:
        action = jnp.asarray(action, jnp.int32)
        return carry.replace(action=action, agent=self.agent.remember(carry.agent, action))

    def imagine(
        self, key: Array, latent: Latent, scene: Tree, action: Array
    ) -> tuple[Latent, Tree, tuple[Array, ...]]:
        """The next state and scene; the reward, and whether the game or a life has ended."""
        state, outcome = self.world_model.imagine(key, ModelState(at(latent, 0), scene), action)
        endings = outcome.terminated > 0.5, outcome.died > 0.5
        return at(state.latent, None), state.scene, (outcome.reward, *endings)
