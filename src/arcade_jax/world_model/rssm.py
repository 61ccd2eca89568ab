"""A recurrent state-space model with categorical latents (Hafner et al., 2023)."""

import dataclasses
import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcade_jax.config.schema import WorldConfig
from arcade_jax.envs.env import Spec, Tree
from arcade_jax.envs.game import GameEnv
from arcade_jax.nets.actor_critic import blank_observation
from arcade_jax.nets.torsos import flatten
from arcade_jax.world_model import likelihoods
from arcade_jax.world_model.frames import Frames
from arcade_jax.world_model.layers import Core, ImageDecoder, ImageEncoder, Stack

_UNIFORM_MIX = 0.01


class Latent(struct.PyTreeNode):
    """The model's state."""

    memory: Array  # float32 [..., H]; deterministic
    sample: Array  # float32 [..., V, K]; one-hot

    @property
    def features(self) -> Array:
        return jnp.concatenate([self.memory, jax.lax.collapse(self.sample, -2)], axis=-1)


class Outcome(struct.PyTreeNode):
    """Logits of what the transition into a state brought."""

    reward: Array  # [B, bins]
    terminated: Array  # [B]
    died: Array  # [B]


@dataclasses.dataclass(frozen=True)
class RSSM:
    """Functions of explicit weights. Arrays have one batch axis unless stated."""

    config: WorldConfig
    env: GameEnv
    dtype: Any = jnp.float32

    def init(self, key: Array) -> Tree:
        """Random weights, with an entry for each part."""
        latent, obs = self.blank(1), blank_observation(self.env)
        embedding = jnp.zeros((1, self.config.model_hidden))
        arguments = {
            "encoder": (obs,),
            "core": (latent.memory, self._core_inputs(latent, jnp.zeros(1, int))),
            "prior": (latent.memory,),
            "outcome": (latent.memory,),
            "posterior": (jnp.concatenate([latent.memory, embedding], axis=-1),),
        }
        keys = jax.random.split(key, len(self._parts))
        return {
            name: part.init(key, *arguments.get(name, (latent.features,)))["params"]
            for key, (name, part) in zip(keys, self._parts.items(), strict=True)
        }

    def blank(self, count: int) -> Latent:
        """The state before an episode's first frame."""
        config = self.config
        return Latent(
            memory=jnp.zeros((count, config.memory_size)),
            sample=jnp.zeros((count, config.latent_variables, config.latent_classes)),
        )

    def observe(
        self, weights: Tree, key: Array, latent: Latent, action: Array, obs: Tree, first: Array
    ) -> Latent:
        """Takes in a real frame, and the action that led to it."""
        noise = jax.random.gumbel(key, latent.sample.shape)
        inputs = (action, self._apply(weights, "encoder", obs), first, noise)
        return self._filter_step(weights, latent, inputs)[0]

    def filter(self, weights: Tree, key: Array, frames: Frames) -> tuple[Latent, Array]:
        """Observes `[T, B]` frames from a blank state; returns the states and their posteriors."""
        steps, count = frames.first.shape
        obs = jax.tree.map(lambda leaf: jax.lax.collapse(leaf, 0, 2), frames.obs)
        embeddings = self._apply(weights, "encoder", obs).reshape(steps, count, -1)
        blank = self.blank(count)
        noise = jax.random.gumbel(key, (steps, *blank.sample.shape))
        inputs = (frames.action, embeddings, frames.first.at[0].set(True), noise)
        return jax.lax.scan(functools.partial(self._filter_step, weights), blank, inputs)[1]

    def imagine(self, weights: Tree, key: Array, latent: Latent, action: Array) -> Latent:
        """Steps forward with no frame to go by."""
        memory = self._apply(weights, "core", latent.memory, self._core_inputs(latent, action))
        noise = jax.random.gumbel(key, latent.sample.shape)
        return Latent(memory, _sample(self.prior(weights, memory), noise))

    def prior(self, weights: Tree, memory: Array) -> Array:
        """Log-probabilities `[B, V, K]` of the next sample, before its frame is seen."""
        return self._distribution(self._apply(weights, "prior", memory))

    def outcome(self, weights: Tree, latent: Latent) -> Outcome:
        """Reads the memory alone, which holds the last state and the action.

        A death moves everything at once, so a sample that is drawn variable by variable almost
        never looks like one. Read from the sample, the dream would be a place where nobody dies.
        """
        logits = self._apply(weights, "outcome", latent.memory)
        return Outcome(logits[:, 2:], logits[:, 0], logits[:, 1])

    def decode(self, weights: Tree, part: str, latent: Latent) -> Tree:
        """Raw outputs for each leaf of the `obs` or the `scene`."""
        return self._apply(weights, part, latent.features)

    def picture(self, weights: Tree, part: str, latent: Latent) -> Tree:
        """The likeliest `obs` or `scene`."""
        outputs = self.decode(weights, part, latent)
        return jax.tree.map(likelihoods.likeliest, self.specs[part], outputs)

    @property
    def specs(self) -> dict[str, Tree]:
        """What the model decodes."""
        return {"obs": self.env.observation_spec, "scene": self.env.game.scene_spec}

    @functools.cached_property
    def _parts(self) -> dict[str, nn.Module]:
        config, dtype = self.config, self.dtype
        width, latents = config.model_hidden, config.latent_variables * config.latent_classes
        return {
            "encoder": Encoder(self.env, config, dtype),
            "core": Core(width, dtype),
            "prior": Stack((width, width), dtype, latents),
            "posterior": Stack((width,), dtype, latents),
            "outcome": Stack((width // 2,) * 2, dtype, 2 + config.reward_bins, gain=0.0),
            "obs": Decoder(self.env, config, dtype, "obs"),
            "scene": Decoder(self.env, config, dtype, "scene"),
        }

    def _apply(self, weights: Tree, part: str, *arguments: Tree) -> Any:
        return self._parts[part].apply({"params": weights[part]}, *arguments)

    def _core_inputs(self, latent: Latent, action: Array) -> Array:
        # Scaled, so that the one action is not lost among the many latents.
        chosen = 3 * jax.nn.one_hot(action, self.env.num_actions)
        return jnp.concatenate([jax.lax.collapse(latent.sample, 1), chosen], axis=-1)

    def _distribution(self, logits: Array) -> Array:
        classes = self.config.latent_classes
        probabilities = jax.nn.softmax(logits.reshape(len(logits), -1, classes))
        return jnp.log((1 - _UNIFORM_MIX) * probabilities + _UNIFORM_MIX / classes)

    def _filter_step(
        self, weights: Tree, latent: Latent, inputs: tuple[Array, ...]
    ) -> tuple[Latent, tuple[Latent, Array]]:
        action, embedding, first, noise = inputs
        memory = self._apply(weights, "core", latent.memory, self._core_inputs(latent, action))
        memory = jnp.where(first[:, None], 0, memory)
        joined = jnp.concatenate([memory, embedding], axis=-1)
        posterior = self._distribution(self._apply(weights, "posterior", joined))
        latent = Latent(memory, _sample(posterior, noise))
        return latent, (latent, posterior)


def _sample(log_probabilities: Array, gumbel_noise: Array) -> Array:
    """A one-hot sample whose gradient is that of the probabilities."""
    scores, probabilities = log_probabilities + gumbel_noise, jnp.exp(log_probabilities)
    chosen = jax.nn.one_hot(scores.argmax(axis=-1), scores.shape[-1])
    return chosen + (probabilities - jax.lax.stop_gradient(probabilities))


class Encoder(nn.Module):
    """A CNN for each image of an observation, then an MLP over those and its other leaves."""

    env: GameEnv
    config: WorldConfig
    dtype: Any

    @nn.compact
    def __call__(self, obs: Tree) -> Array:
        def encode(spec: Spec, leaf: Array) -> Array:
            inputs = likelihoods.to_input(spec, leaf)
            if not spec.is_image:
                return inputs
            return ImageEncoder(self.config.model_channels, self.dtype)(jax.lax.collapse(inputs, 3))

        features = flatten(jax.tree.map(encode, self.env.observation_spec, obs))
        return Stack((self.config.model_hidden,) * 2, self.dtype)(features)


class Decoder(nn.Module):
    """Outputs for each leaf of the observation or the scene, from one shared MLP."""

    env: GameEnv
    config: WorldConfig
    dtype: Any
    part: str

    @nn.compact
    def __call__(self, features: Array) -> Tree:
        hidden = Stack((self.config.model_hidden,) * 2, self.dtype)(features)

        def decode(spec: Spec) -> Array:
            if not spec.is_image:
                return Stack((), self.dtype, likelihoods.width(spec), gain=0.1)(hidden)
            shape = (*spec.shape[:2], likelihoods.width(spec) // (spec.shape[0] * spec.shape[1]))
            return ImageDecoder(self.config.model_channels, shape, self.dtype)(features)

        specs = self.env.observation_spec if self.part == "obs" else self.env.game.scene_spec
        return jax.tree.map(decode, specs)
