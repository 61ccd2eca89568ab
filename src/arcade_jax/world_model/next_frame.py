"""An RSSM whose state also holds the last frame, and whose decoder says how that frame changes.

The latents then carry only what could not be foreseen, not every position in the game, and a small
model is enough. Every step of a dream decodes a frame, which the agent sees.
"""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.arrays import at, merge_axes
from arcade_jax.envs.env import Observation, Spec, Tree, Weights
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.nets.torsos import flatten
from arcade_jax.rl.replay import Frames
from arcade_jax.world_model import likelihoods
from arcade_jax.world_model.coders import ChangeDecoder, Choice
from arcade_jax.world_model.model import Latent, Losses, Windows
from arcade_jax.world_model.rssm import RSSM
from arcade_jax.world_model.settings import SPRITE_SETTINGS


@dataclasses.dataclass(frozen=True)
class NextFrame(RSSM):
    """The world model `next-frame`."""

    defaults: ClassVar = {}
    holds_frame: ClassVar = True
    ignores: ClassVar = SPRITE_SETTINGS

    @standard_promotion()
    def imagine(self, weights: Weights, key: Array, latent: Latent, action: Array) -> Latent:
        context = self._context(weights, latent.frame, action)
        guess = self._predict(weights, key, latent, context)
        outputs = self._decode_change(weights, guess, context, latent.frame, action)
        return guess.replace(frame=jax.tree.map(likelihoods.likeliest, self.specs["obs"], outputs))

    def decode(self, weights: Weights, latent: Latent) -> Observation:
        return latent.frame

    def view(self, latent: Latent) -> Tree:
        return super().view(latent) if self.config.remembers else latent.frame

    @property
    def view_spec(self) -> Tree:
        return super().view_spec if self.config.remembers else self.specs["obs"]

    def scene_features(self, weights: Weights, latent: Latent) -> Array:
        return flatten([latent.deter, latent.stoch, self._apply(weights, "encoder", latent.frame)])

    def loss(self, weights: Weights, keys: Array, windows: Windows) -> Losses:
        """Only transitions count, so not the first frame of a window or of an episode."""
        specs, real = self.specs["obs"], windows.frames
        filtered = self._filter(weights, keys, real.replace(obs=windows.shown), windows.deter)
        last = merge_axes(at(windows.shown, np.s_[:-1]))
        steps, frames = merge_axes(at((filtered, real), np.s_[1:]))
        outputs = self._decode_change(weights, steps.latents, steps.contexts, last, frames.action)
        obs_loss = likelihoods.total(jax.tree.map(self.leaf_loss, specs, outputs, frames.obs, last))
        total, terms = self._objective(weights, steps, frames, obs_loss)
        guesses = jax.tree.map(functools.partial(_guessed, real.first), specs, outputs, real.obs)
        return Losses(total, terms, ~frames.first, filtered.latents, guesses)

    def leaf_loss(self, spec: Spec, outputs: Array, value: Array, last: Array) -> Array:
        """The loss of each element of one leaf of the observation."""
        losses = likelihoods.loss(spec, outputs, value, real_weight=self.config.real_weight)
        if not (spec.is_image and spec.kind == "real"):
            return (
                losses  # weighted, a thing that may go either way would be decoded in both places
            )
        # The few pixels that move would otherwise drown among those that do not.
        return losses * (1 + self.config.motion_weight * (value != last))

    def _decode_change(
        self, weights: Weights, latent: Latent, context: Array, last: Observation, action: Array
    ) -> Tree:
        features = flatten([latent.deter, latent.stoch, context])
        return self._apply(weights, "obs", features, last, action)

    @property
    def _rewards(self) -> likelihoods.TwoHot:
        return likelihoods.TwoHot.of_rewards(self.config.reward_bins)

    def _recur(self, weights: Weights, deter: Array, stoch: Array, context: Array) -> Array:
        if not self.config.remembers:
            deter, stoch = jnp.zeros_like(deter), jnp.zeros_like(stoch)
        return super()._recur(weights, deter, stoch, context)

    def _resets(self, frames: Frames) -> Array:
        """A window goes on from the state that another one left.

        From a blank, the GRU would never be seen past a window's length, and could drift in a long
        game.
        """
        return frames.first

    def _context(
        self, weights: Weights, frame: Observation, action: Array, embedding: Array | None = None
    ) -> Array:
        embedding = self._apply(weights, "encoder", frame) if embedding is None else embedding
        return flatten([embedding, self._apply(weights, "choice", frame, action)])

    def _outcome_features(self, latent: Latent) -> Array:
        """The deterministic state alone, which holds the last state and the action.

        A death moves everything at once, so a sample that is drawn variable by variable almost
        never looks like one. Read from the sample, the dream would be a place where nobody dies.
        """
        return latent.deter

    def _decoder_example(self, latent: Latent, context: Array, action: Array) -> tuple[Tree, ...]:
        return flatten([latent.deter, latent.stoch, context]), latent.frame, action

    @property
    def _parts(self) -> dict[str, nn.Module]:
        own = {"choice": self.coder(Choice, "obs"), "obs": self.coder(ChangeDecoder, "obs")}
        return super()._parts | own

    def _example_inputs(self, weights: Weights) -> Iterator[tuple[Any, ...]]:
        yield "choice", self.blank(1).frame, jnp.zeros(1, jnp.int32)
        yield from super()._example_inputs(weights)


def _guessed(first: Array, spec: Spec, outputs: Array, real: Array) -> Array:
    """An image or real-valued leaf `[T, B]` as it was decoded, where a frame had one before it."""
    if spec.kind != "real" and not spec.is_image:
        return real
    guess = likelihoods.likeliest(spec, outputs).reshape(real[1:].shape)
    first = jnp.expand_dims(first[1:], range(2, real.ndim))
    return real.at[1:].set(jnp.where(first, real[1:], guess))
