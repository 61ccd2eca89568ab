"""A world model as an env, and the policy that was learned in it."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcade_jax.envs.arrays import select
from arcade_jax.envs.env import Spec, TimeStep, Tree
from arcade_jax.rl.policy import Policy
from arcade_jax.world_model import likelihoods
from arcade_jax.world_model.frames import Frames
from arcade_jax.world_model.rssm import RSSM, Latent


class Starts(struct.PyTreeNode):
    """States filtered from real play, from which dreams set out."""

    memory: Array  # float16 [N, H]
    classes: Array  # uint8 [N, V]
    terminated: Array  # bool [N]


class DreamParams(struct.PyTreeNode):
    """All that a dream is made from."""

    weights: Tree
    starts: Starts


class DreamState(struct.PyTreeNode):
    """One dream."""

    latent: Latent  # with a batch axis of 1
    steps: Array  # int32 []


def find_starts(model: RSSM, weights: Tree, key: Array, frames: Frames) -> Starts:
    """Filters `[T, B]` frames, and keeps the later states, which have seen enough."""
    latents, _ = model.filter(weights, key, frames)
    starts = Starts(
        latents.memory.astype(jnp.float16),
        latents.sample.argmax(axis=-1).astype(jnp.uint8),
        frames.terminated,
    )
    return jax.tree.map(lambda leaf: jax.lax.collapse(leaf[len(leaf) // 3 :], 0, 2), starts)


@dataclasses.dataclass(frozen=True)
class DreamEnv:
    """An `Env` of short dreams. None terminates: `discount` is the chance of going on."""

    model: RSSM

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.model.env.action_names

    @property
    def num_actions(self) -> int:
        return self.model.env.num_actions

    @property
    def observation_spec(self) -> Tree:
        config = self.model.config
        if config.dream_view == "decoded":
            return self.model.env.observation_spec
        size = config.memory_size + config.latent_variables * config.latent_classes
        return Spec((size,), np.float32, -1, 1)

    @property
    def default_params(self) -> Tree:
        raise AttributeError("a dream has no default params: it needs a fitted model")

    def view(self, weights: Tree, latent: Latent) -> Tree:
        """What the agent sees of one state, be it dreamt or filtered from the real game."""
        decoded = self.model.config.dream_view == "decoded"
        batch = self.model.picture(weights, "obs", latent) if decoded else latent.features
        return jax.tree.map(lambda leaf: leaf[0], batch)

    def reset(self, key: Array, params: DreamParams) -> tuple[DreamState, TimeStep]:
        state, discount = self._start(key, params)
        return state, self._emit(state, jnp.float32(0), discount, params)

    def step(
        self, key: Array, state: DreamState, action: Array, params: DreamParams
    ) -> tuple[DreamState, TimeStep]:
        latent = self.model.imagine(params.weights, key, state.latent, action[None])
        outcome = self.model.outcome(params.weights, latent)
        reward = likelihoods.expected_reward(outcome.reward)[0]
        dreamt = DreamState(latent, state.steps + 1), jax.nn.sigmoid(-outcome.terminated[0])
        over = state.steps == self.model.config.horizon
        state, discount = select(over, self._start(key, params), dreamt)
        return state, self._emit(state, jnp.where(over, 0, reward), discount, params)

    def _start(self, key: Array, params: DreamParams) -> tuple[DreamState, Array]:
        index = jax.random.randint(key, (1,), 0, len(params.starts.terminated))
        start = jax.tree.map(lambda leaf: leaf[index], params.starts)
        sample = jax.nn.one_hot(start.classes, self.model.config.latent_classes)
        latent = Latent(start.memory.astype(jnp.float32), sample)
        return DreamState(latent, jnp.int32(0)), jnp.float32(~start.terminated[0])

    def _emit(
        self, state: DreamState, reward: Array, discount: Array, params: DreamParams
    ) -> TimeStep:
        return TimeStep(
            obs=self.view(params.weights, state.latent),
            reward=reward,
            discount=discount,
            first=state.steps == 0,
            terminated=jnp.bool_(False),
            truncated=state.steps == self.model.config.horizon,
            score=jnp.float32(0),
            success=jnp.bool_(False),
            progress=jnp.float32(0),
            info={},
        )


class DreamPolicy(Policy):
    """Plays the real game through the model's posterior. `weights` holds `agent` and `model`."""

    dream: DreamEnv = struct.field(pytree_node=False)

    def initial_carry(self) -> tuple[Latent, Array, Array]:
        """The model's state, the last action, and whether no frame has been seen yet."""
        return self.dream.model.blank(1), jnp.int32(0), jnp.bool_(True)

    def perceive(
        self, key: Array, carry: Tree, obs: Tree, first: Array | bool
    ) -> tuple[Tree, Tree]:
        latent, action, blank = carry
        batch = jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], (action, obs, blank | first))
        latent = self.dream.model.observe(self.weights["model"], key, latent, *batch)
        return (latent, action, jnp.bool_(False)), self.dream.view(self.weights["model"], latent)

    def remember(self, carry: Tree, action: Array) -> Tree:
        return carry[0], action, carry[2]

    @property
    def network_weights(self) -> Tree:
        return self.weights["agent"]
