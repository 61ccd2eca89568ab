"""What the fit and the dream ask of a world model."""

import abc
import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcade_jax.envs.arrays import at, merge_axes
from arcade_jax.envs.env import Observation, Spec, Tree, Weights, blank
from arcade_jax.envs.game import GameEnv
from arcade_jax.envs.jax_settings import in_32_bits, standard_promotion
from arcade_jax.errors import InputError
from arcade_jax.nets.torsos import flatten
from arcade_jax.rl.replay import Frames
from arcade_jax.world_model import likelihoods
from arcade_jax.world_model.coders import ChangeDecoder, Coder
from arcade_jax.world_model.recording import observed_spec, recorded_spec
from arcade_jax.world_model.settings import NEXT_FRAME_SETTINGS, SPRITE_SETTINGS, WorldConfig

_SCENE_STRIDE = 4  # the scene's decoder learns from one step in so many, to save time


class Latent(struct.PyTreeNode):
    """A model's state. It leaves as None any part that it has no use for."""

    deter: Tree  # float32 [..., memory_size]; the deterministic state
    stoch: Tree  # float32 [..., latent_variables, latent_classes]; the stochastic state, one-hot
    frame: Observation = None  # if the model `holds_frame`: real in a posterior, decoded in a dream


class Outcome(struct.PyTreeNode):
    """What the transition into a state brought."""

    reward: Array  # float32 [B]; as expected
    terminated: Array  # float32 [B]; the probability that the game ended
    died: Array  # float32 [B]; the probability that a life or the game was lost


class Windows(struct.PyTreeNode):
    """A batch to fit."""

    frames: Frames  # [T, B]; what really happened
    shown: Observation  # [T, B]; with scheduled sampling, what the model is given in their place
    deter: Tree  # [B, memory_size]; the states that the last batch ended with


class Losses(struct.PyTreeNode):
    """What a model makes of a batch. `N` counts the steps that it is scored on."""

    total: Array  # float32 [N]; what the fit minimises
    terms: dict[str, Array]  # float32 [N]; each is logged as loss/NAME
    mask: Array  # bool [N]; false for a step that does not count
    latents: Latent  # [T, B]; the posterior states
    guesses: Observation = None  # [T, B]; with scheduled sampling, what to show it next time


@dataclasses.dataclass(frozen=True)
class WorldModel(abc.ABC):
    """Pure functions of explicit weights. Arrays have one batch axis unless stated.

    An observation here is one that has been through `see`. In a game with an action mask, it is a
    dict of `obs` and `action_mask`.
    """

    config: WorldConfig
    env: GameEnv
    dtype: Any = jnp.float32
    torso: Any = None  # with the setting `pooled`, the one whose `pool` it sees frames through

    defaults: ClassVar[Mapping[str, Any]] = {}
    """Its own defaults for settings of `WorldConfig`."""
    holds_frame: ClassVar[bool] = False
    """Whether its state holds the last frame."""
    needs_scene: ClassVar[bool] = True
    """Whether `render` reads the scene, for which a decoder is then fitted beside the model."""
    ignores: ClassVar[tuple[str, ...]] = (*NEXT_FRAME_SETTINGS, *SPRITE_SETTINGS)
    """The settings of `WorldConfig` that it does not read."""

    # What a subclass gives.

    @abc.abstractmethod
    def initial_weights(self, key: Array) -> dict[str, Weights]:
        """Random weights, by part. The name `scene` is taken."""

    @abc.abstractmethod
    def observe(
        self,
        weights: Weights,
        key: Array,
        latent: Latent,
        action: Array,
        obs: Observation,
        first: Array,
    ) -> Latent:
        """The posterior: takes in a real frame, and the action that led to it unless `first`."""

    @abc.abstractmethod
    def imagine(self, weights: Weights, key: Array, latent: Latent, action: Array) -> Latent:
        """The prior: steps forward with no frame to go by."""

    @abc.abstractmethod
    def outcome(self, weights: Weights, latent: Latent) -> Outcome:
        """The reward and the endings that came with a state."""

    @abc.abstractmethod
    def decode(self, weights: Weights, latent: Latent) -> Observation:
        """The likeliest observation of a state."""

    @abc.abstractmethod
    def loss(self, weights: Weights, keys: Array, windows: Windows) -> Losses:
        """The loss of each step of a batch, given a key for each window."""

    # What it may replace.

    def filter(self, weights: Weights, keys: Array, frames: Frames, deter: Array) -> Latent:
        """Observes `[T, B]` frames with `[B]` keys. It may start from `deter` or from a blank."""

        def step(latent: Latent, inputs: tuple[Array, Frames]) -> tuple[Latent, Latent]:
            now = at(inputs[1], None)
            latent = self.observe(weights, inputs[0], latent, now.action, now.obs, now.first)
            return latent, at(latent, 0)

        def window(key: Array, frames: Frames) -> Latent:
            inputs = jax.random.split(key, len(frames.first)), frames
            return jax.lax.scan(step, self.blank(1), inputs)[1]

        frames = frames.replace(first=jnp.asarray(frames.first).at[0].set(True))
        return jax.vmap(window, (0, 1), 1)(keys, frames)

    def blank(self, count: int) -> Latent:
        """The state before an episode's first frame."""
        config = self.config
        return Latent(
            deter=jnp.zeros((count, config.memory_size), jnp.float32),
            stoch=jnp.zeros((count, config.latent_variables, config.latent_classes), jnp.float32),
            frame=blank(self.specs["obs"], count) if self.holds_frame else None,
        )

    def view(self, latent: Latent) -> Tree:
        """What the agent sees of a state."""
        return {"memory": latent.deter, "sample": flatten(latent.stoch), "frame": latent.frame}

    @property
    def view_spec(self) -> Tree:
        """A `Spec` for each leaf of that."""
        config = self.config
        return {
            "memory": Spec((config.memory_size,), np.float32, -1, 1),
            "sample": Spec((config.latent_variables * config.latent_classes,), np.float32, 0, 1),
            "frame": self.specs["obs"] if self.holds_frame else None,
        }

    def render(self, latent: Latent, scene: Tree) -> Array:
        """The picture of one game's state and scene, uint8 `[H, W, 3]`."""
        return self.env.game.draw_dream(scene)

    def scene_features(self, weights: Weights, latent: Latent) -> Array:
        """What a state's picture is decoded from, `[B, F]`."""
        return flatten([latent.deter, latent.stoch])

    # What all models share.

    @standard_promotion()
    def see(self, obs: Observation) -> Observation:
        """What it is shown of a batch of the env's observations: those, or their pooling."""
        if self.torso is None:
            return obs
        if self.env.masked:
            return obs | {"obs": self.torso.pool(obs["obs"])}
        return self.torso.pool(obs)

    @property
    def sees_whole_frames(self) -> bool:
        """Whether `see` changes nothing."""
        return self.torso is None

    @functools.cached_property
    def specs(self) -> dict[str, Tree]:
        """A `Spec` for each leaf of what is decoded: the `obs`, and the `scene` or None."""
        scene = self.env.game.scene_spec if self.config.draw_dreams and self.needs_scene else None
        raw = observed_spec(self.env)
        seen = jax.eval_shape(lambda: self.see(blank(raw, 1)))
        return {"obs": jax.tree.map(self._pooled_spec, raw, seen), "scene": scene}

    @property
    def frame_spec(self) -> Frames:
        """A `Spec` for each leaf of a frame that it is fitted to."""
        return recorded_spec(self.env).replace(**self.specs)

    def coder[Kind: Coder](self, kind: type[Kind], part: str) -> Kind:
        """An encoder or decoder of the `obs` or the `scene`, at this model's sizes."""
        specs, config = tuple(jax.tree.leaves(self.specs[part])), self.config
        return kind(
            specs, self.env.num_actions, config.model_hidden, config.model_channels, self.dtype
        )

    @in_32_bits
    def init(self, key: Array) -> Weights:
        """Its random weights, and those of the scene's decoder."""
        own_key, scene_key = jax.random.split(key)
        weights = self.initial_weights(own_key)
        if not self.needs_scene:
            return weights
        features = self.scene_features(weights, self.blank(1))
        last, action = blank(self.specs["scene"], 1), jnp.zeros(1, jnp.int32)
        scene = self.coder(ChangeDecoder, "scene").init(scene_key, features, last, action)
        return weights | {"scene": scene["params"]}

    @standard_promotion()
    def scene(self, weights: Weights, latent: Latent, last: Tree, action: Array) -> Tree:
        """The likeliest scene of a state, given the one before and the action between them."""
        outputs = self._decode_scene(weights, latent, last, action)
        return jax.tree.map(likelihoods.likeliest, self.specs["scene"], outputs)

    def scene_loss(self, weights: Weights, latents: Latent, frames: Frames) -> tuple[Array, Array]:
        """The loss `[N]` of some steps' scenes, and their mask. It trains their decoder alone."""
        last = merge_axes(at(frames.scene, np.s_[:-1:_SCENE_STRIDE]))
        latents, now = merge_axes(at((latents, frames), np.s_[1::_SCENE_STRIDE]))
        outputs = self._decode_scene(weights, latents, last, now.action)
        loss = functools.partial(likelihoods.loss, real_weight=self.config.real_weight)
        losses = jax.tree.map(loss, self.specs["scene"], outputs, now.scene)
        return likelihoods.total(losses), ~now.first

    def _decode_scene(self, weights: Weights, latent: Latent, last: Tree, action: Array) -> Any:
        if not self.specs["scene"]:
            return None
        features = jax.lax.stop_gradient(self.scene_features(weights, latent))
        decoder = self.coder(ChangeDecoder, "scene")
        return decoder.apply({"params": weights["scene"]}, features, last, action)

    def _pooled_spec(self, spec: Spec, pooled: jax.ShapeDtypeStruct) -> Spec:
        """Whole numbers keep their range. Real ones need a limit, or their dream can diverge."""
        if pooled.shape[1:] == spec.shape:
            return spec
        if not jnp.issubdtype(pooled.dtype, jnp.floating):
            return dataclasses.replace(spec, shape=pooled.shape[1:], frames=1)
        if (limit := getattr(self.torso, "pooled_limit", None)) is None:
            raise InputError("pooled needs the network's pooled_limit, which bounds what it pools")
        return Spec(pooled.shape[1:], np.float32, -limit, limit)
