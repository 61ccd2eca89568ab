"""A recurrent state-space model with categorical latents (Hafner et al., 2023).

Its state also holds the last frame, which the GRU and the decoder read. The latents then carry only
what could not be foreseen, not every position in the game, and a small model dreams exactly.
"""

import dataclasses
import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcade_jax.config.schema import WorldConfig
from arcade_jax.envs.arrays import merge_axes
from arcade_jax.envs.env import Tree, blank
from arcade_jax.envs.game import GameEnv
from arcade_jax.nets.torsos import flatten
from arcade_jax.rl.replay import Frames
from arcade_jax.world_model import likelihoods
from arcade_jax.world_model.coders import Decoder, Encoder
from arcade_jax.world_model.layers import Core, Stack

_UNIFORM_MIX = 0.01


class Latent(struct.PyTreeNode):
    """The model's state."""

    memory: Array  # float32 [..., H]; deterministic
    sample: Array  # float32 [..., V, K]; one-hot
    frame: Tree  # the observation: the real one in a posterior, the decoded one in a dream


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
        latent, embedding = self.blank(1), jnp.zeros((1, self.config.model_hidden))
        features = _join(latent.memory, latent.sample, embedding)
        arguments = {
            "encoder": (latent.frame,),
            "core": (latent.memory, self._core_inputs(latent.sample, embedding, jnp.zeros(1, int))),
            "prior": (latent.memory,),
            "outcome": (latent.memory,),
            "posterior": (_join(latent.memory, embedding),),
            **{part: (features, blank(specs, 1)) for part, specs in self.specs.items()},
        }
        keys = jax.random.split(key, len(self._parts))
        return {
            name: part.init(key, *arguments[name])["params"]
            for key, (name, part) in zip(keys, self._parts.items(), strict=True)
        }

    def blank(self, count: int) -> Latent:
        """The state before an episode's first frame."""
        config = self.config
        return Latent(
            memory=jnp.zeros((count, config.memory_size)),
            sample=jnp.zeros((count, config.latent_variables, config.latent_classes)),
            frame=blank(self.env.observation_spec, count),
        )

    def embed(self, weights: Tree, frame: Tree) -> Array:
        """Encodes an observation as `[B, model_hidden]`."""
        return self._apply(weights, "encoder", frame)

    def observe(
        self, weights: Tree, key: Array, latent: Latent, action: Array, obs: Tree, first: Array
    ) -> Latent:
        """Takes in a real frame, and the action that led to it."""
        embeddings = self.embed(weights, latent.frame), self.embed(weights, obs)
        inputs = (action, *embeddings, first, jax.random.gumbel(key, latent.sample.shape))
        return Latent(*self._filter_step(weights, (latent.memory, latent.sample), inputs)[0], obs)

    def filter(
        self, weights: Tree, key: Array, frames: Frames, memory: Array | None = None
    ) -> tuple[Latent, Array, Array]:
        """Observes `[T, B]` frames, starting with a blank memory or the one given.

        Returns:
            The states, the log-probabilities of their posteriors, and their frames' embeddings.
        """
        steps, count = frames.first.shape
        embeddings = self.embed(weights, merge_axes(frames.obs)).reshape(steps, count, -1)
        blank = self.blank(count)
        noise = jax.random.gumbel(key, (steps, *blank.sample.shape))
        before = jnp.concatenate([embeddings[:1], embeddings[:-1]])
        memories, samples, posteriors = jax.lax.scan(
            functools.partial(self._filter_step, weights),
            (blank.memory if memory is None else memory, blank.sample),
            (frames.action, before, embeddings, frames.first, noise),
        )[1]
        return Latent(memories, samples, frames.obs), posteriors, embeddings

    def imagine(self, weights: Tree, key: Array, latent: Latent, action: Array) -> Latent:
        """Steps forward with no frame to go by."""
        embedding = self.embed(weights, latent.frame)
        inputs = self._core_inputs(latent.sample, embedding, action)
        memory = self._apply(weights, "core", latent.memory, inputs)
        sample = _sample(self.prior(weights, memory), jax.random.gumbel(key, latent.sample.shape))
        guess = Latent(memory, sample, None)
        return guess.replace(frame=self._likeliest(weights, "obs", guess, embedding, latent.frame))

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

    def decode(
        self, weights: Tree, part: str, latent: Latent, embedding: Array, *frames: Tree
    ) -> Tree:
        """Raw outputs for each leaf of the `obs` or the `scene` (see `Decoder` for `frames`).

        `embedding` is the last frame's for the `obs`, and the state's own for the `scene`.
        """
        return self._apply(weights, part, _join(latent.memory, latent.sample, embedding), *frames)

    def scene(self, weights: Tree, latent: Latent, last: Tree) -> Tree:
        """The likeliest scene, from the state and the scene before."""
        return self._likeliest(weights, "scene", latent, self.embed(weights, latent.frame), last)

    @property
    def specs(self) -> dict[str, Tree]:
        """What the model decodes."""
        return {"obs": self.env.observation_spec, "scene": self.env.game.scene_spec}

    @functools.cached_property
    def _parts(self) -> dict[str, nn.Module]:
        config, dtype = self.config, self.dtype
        width, latents = config.model_hidden, config.latent_variables * config.latent_classes
        sizes = {
            part: (tuple(jax.tree.leaves(specs)), width, config.model_channels, dtype)
            for part, specs in self.specs.items()
        }
        return {
            "encoder": Encoder(*sizes["obs"]),
            "core": Core(width, dtype),
            "prior": Stack((width,), dtype, latents),
            "posterior": Stack((width,), dtype, latents),
            "outcome": Stack((width // 2,) * 2, dtype, 2 + config.reward_bins, gain=0.0),
            "obs": Decoder(*sizes["obs"]),
            "scene": Decoder(*sizes["scene"]),
        }

    def _apply(self, weights: Tree, part: str, *arguments: Tree) -> Any:
        return self._parts[part].apply({"params": weights[part]}, *arguments)

    def _likeliest(self, weights: Tree, part: str, *inputs: Tree) -> Tree:
        outputs = self.decode(weights, part, *inputs)
        return jax.tree.map(likelihoods.likeliest, self.specs[part], outputs)

    def _core_inputs(self, sample: Array, embedding: Array, action: Array) -> Array:
        # Scaled, so that the one action is not lost among the many other inputs.
        return _join(sample, embedding, 5 * jax.nn.one_hot(action, self.env.num_actions))

    def _distribution(self, logits: Array) -> Array:
        classes = self.config.latent_classes
        probabilities = jax.nn.softmax(logits.reshape(len(logits), -1, classes))
        return jnp.log((1 - _UNIFORM_MIX) * probabilities + _UNIFORM_MIX / classes)

    def _filter_step(
        self, weights: Tree, carry: tuple[Array, Array], inputs: tuple[Array, ...]
    ) -> tuple[tuple[Array, Array], tuple[Array, Array, Array]]:
        (memory, sample), (action, before, embedding, first, noise) = carry, inputs
        memory = self._apply(weights, "core", memory, self._core_inputs(sample, before, action))
        memory = jnp.where(first[:, None], 0, memory)
        posterior = self._distribution(self._apply(weights, "posterior", _join(memory, embedding)))
        sample = _sample(posterior, noise)
        return (memory, sample), (memory, sample, posterior)


def _join(*arrays: Array) -> Array:
    return flatten(arrays)


def _sample(log_probabilities: Array, gumbel_noise: Array) -> Array:
    """A one-hot sample whose gradient is that of the probabilities."""
    scores, probabilities = log_probabilities + gumbel_noise, jnp.exp(log_probabilities)
    chosen = jax.nn.one_hot(scores.argmax(axis=-1), scores.shape[-1])
    return chosen + (probabilities - jax.lax.stop_gradient(probabilities))
