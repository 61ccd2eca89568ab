"""A fitted world model, as pure functions of one game's state."""

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from jax.typing import ArrayLike

from arcade_jax.envs.arrays import at
from arcade_jax.envs.env import ActionMask, EnvParams, Observation, Tree, Weights
from arcade_jax.envs.game import GameEnv
from arcade_jax.errors import InputError
from arcade_jax.world_model.dreamt_game import DreamtGame
from arcade_jax.world_model.model import Latent, Outcome, WorldModel
from arcade_jax.world_model.recording import observed


class ModelState(struct.PyTreeNode):
    """What a model believes of one game."""

    latent: Latent
    scene: Tree = None  # what `render` draws, once `observe` has been given one


class FittedModel(struct.PyTreeNode):
    """A model with its weights. It is a pytree, so `jit` takes it as data; `vmap` for a batch."""

    weights: Weights
    params: EnvParams  # of the real game, as the model was trained
    model: WorldModel = struct.field(pytree_node=False)

    @property
    def env(self) -> GameEnv:
        """The real game."""
        return self.model.env

    @property
    def can_render(self) -> bool:
        lacks_scene = self.model.needs_scene and not self.model.specs["scene"]
        return self.env.game.has_picture and not lacks_scene

    def observe(
        self,
        key: Array,
        obs: Observation,
        state: ModelState | None = None,
        action: ArrayLike = 0,
        *,
        first: ArrayLike = False,
        action_mask: ActionMask = None,
        scene: Tree = None,
    ) -> ModelState:
        """Takes in a real frame, and returns the posterior state.

        Args:
            key: For the stochastic state.
            obs: The env's observation.
            state: The state before, or None as an episode starts.
            action: The action that led from that state to this frame.
            first: Whether an episode starts here, which clears the state.
            action_mask: The time step's, in a game that has one.
            scene: `env.game.scene(env_state.game)`, for `render`. Give it as an episode starts.
        """
        if self.env.masked and action_mask is None:
            raise InputError("this game has an action mask: pass action_mask=timestep.action_mask")
        if state is None:
            state, first = ModelState(at(self.model.blank(1), 0)), True
        seen = at(self.model.see(_batched(observed(obs, action_mask))), 0)
        given = (state.latent, self._action(action), seen, first)
        latent = self.model.observe(self.weights, key, *_batched(given))
        if scene is None:
            return self._after(state, latent, action)
        return ModelState(at(latent, 0), scene if self.model.specs["scene"] else None)

    def imagine(
        self, key: Array, state: ModelState, action: ArrayLike
    ) -> tuple[ModelState, Outcome]:
        """Dreams one step. Returns the next state, and the reward and endings that came with it."""
        given = _batched((state.latent, self._action(action)))
        latent = self.model.imagine(self.weights, key, *given)
        return self._after(state, latent, action), at(self.model.outcome(self.weights, latent), 0)

    def decode(self, state: ModelState) -> Observation:
        """The likeliest observation, as the real env would give it and the model would `see` it."""
        decoded = self._decode(state)
        return decoded["obs"] if self.env.masked else decoded

    def action_mask(self, state: ModelState) -> ActionMask:
        """The likeliest action mask, in a game that has one."""
        return self._decode(state)["action_mask"] if self.env.masked else None

    def render(self, state: ModelState) -> Array:
        """The picture, uint8 `[H, W, 3]`."""
        if not self.can_render:
            raise InputError("this model was fitted to no scenes, so it cannot draw; use decode")
        if self.model.needs_scene and state.scene is None:
            raise InputError("to render, give observe the scene: scene=env.game.scene(state.game)")
        return self.model.render(state.latent, state.scene)

    def as_env(self) -> GameEnv:
        """The model as an env with the real one's observations. Only its first frames are real."""
        return GameEnv(DreamtGame(self))

    def _decode(self, state: ModelState) -> Tree:
        return at(self.model.decode(self.weights, _batched(state.latent)), 0)

    def _action(self, action: ArrayLike) -> Array:
        """As in the real env, one that is out of range counts as the nearest."""
        return jnp.asarray(action, jnp.int32).clip(0, self.env.num_actions - 1)

    def _after(self, state: ModelState, latent: Latent, action: ArrayLike) -> ModelState:
        if state.scene is None:
            return ModelState(at(latent, 0))
        given = _batched((state.scene, self._action(action)))
        return at(ModelState(latent, self.model.scene(self.weights, latent, *given)), 0)


def _batched(tree: Tree) -> Tree:
    return jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], tree)
