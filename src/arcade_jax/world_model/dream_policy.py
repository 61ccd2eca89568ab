"""A policy that was learned in a dream."""

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcade_jax.envs.arrays import at
from arcade_jax.envs.env import ActionMask, Tree
from arcade_jax.rl.policy import Policy
from arcade_jax.world_model import likelihoods
from arcade_jax.world_model.dream_env import DreamEnv
from arcade_jax.world_model.recording import observed
from arcade_jax.world_model.rssm import Latent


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
        model, weights, first = self.dream.model, self.weights["model"], carry.blank | first
        batch = jax.tree.map(
            lambda leaf: jnp.asarray(leaf)[None], (carry.action, observed(obs, action_mask), first)
        )
        latent = model.observe(weights, key, carry.latent, *batch)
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
        model, weights, actions = (
            self.dream.model,
            self.weights["model"],
            jnp.full(1, action, jnp.int32),
        )
        latent = model.imagine(weights, key, latent, actions)
        scene = at(model.scene(weights, latent, at(scene, None), actions), 0)
        outcome = model.outcome(weights, latent)
        reward = likelihoods.expected_reward(outcome.reward)
        return latent, scene, (reward, outcome.terminated > 0, outcome.died > 0)
