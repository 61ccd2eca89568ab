"""A recurrent state-space model with categorical latents (Hafner et al., 2023).

Its state also holds the last frame, which the GRU and the decoder read. The latents then carry only
what could not be foreseen, not every position in the game, and a small model is enough.
"""

import dataclasses
import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcade_jax.envs.arrays import merge_axes
from arcade_jax.envs.env import Tree, blank
from arcade_jax.envs.game import GameEnv
from arcade_jax.envs.jax_settings import in_32_bits, standard_promotion
from arcade_jax.nets.torsos import flatten
from arcade_jax.rl.replay import Frames
from arcade_jax.world_model import likelihoods
from arcade_jax.world_model.coders import Choice, Decoder, Encoder
from arcade_jax.world_model.layers import Core, Stack
from arcade_jax.world_model.recording import observed_spec
from arcade_jax.world_model.settings import WorldConfig

_UNIFORM_MIX = 0.01


class Latent(struct.PyTreeNode):
    """The model's state."""

    deter: Array  # float32 [..., H]; the deterministic state
    stoch: Array  # float32 [..., V, K]; the stochastic state, one-hot
    frame: Tree  # the observation: the real one in a posterior, the decoded one in a dream


class Filtered(struct.PyTreeNode):
    """What the model makes of `[T, B]` real frames."""

    latents: Latent
    posteriors: Array  # log-probabilities of the samples
    contexts: Array  # each step's action and the frame before it, encoded
    embeddings: Array  # each frame, encoded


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

    @in_32_bits
    def init(self, key: Array) -> Tree:
        """Random weights, with an entry for each part."""
        keys, weights = iter(jax.random.split(key, len(self._parts))), {}

        def start(part: str, *arguments: Tree) -> Any:
            output, variables = self._parts[part].init_with_output(next(keys), *arguments)
            weights[part] = variables.get("params", {})
            return output

        latent, action = self.blank(1), jnp.zeros(1, int)
        embedding = start("encoder", latent.frame)
        context = _join(embedding, start("choice", latent.frame, action))
        start("core", latent.deter, _join(latent.stoch, context))
        start("prior", latent.deter)
        start("outcome", latent.deter)
        start("posterior", _join(latent.deter, embedding))
        for part, given in [("obs", context), ("scene", embedding)]:
            start(
                part, _join(latent.deter, latent.stoch, given), blank(self.specs[part], 1), action
            )
        return weights

    def blank(self, count: int) -> Latent:
        """The state before an episode's first frame."""
        config = self.config
        return Latent(
            deter=jnp.zeros((count, config.memory_size), jnp.float32),
            stoch=jnp.zeros((count, config.latent_variables, config.latent_classes), jnp.float32),
            frame=blank(self.specs["obs"], count),
        )

    def embed(self, weights: Tree, frame: Tree) -> Array:
        """Encodes an observation as `[B, model_hidden]`."""
        return self._apply(weights, "encoder", frame)

    @standard_promotion()
    def observe(
        self, weights: Tree, key: Array, latent: Latent, action: Array, obs: Tree, first: Array
    ) -> Latent:
        """Takes in a real frame, and the action that led to it."""
        context = self._context(weights, self.embed(weights, latent.frame), latent.frame, action)
        noise = _noise(key, latent.stoch.shape)
        inputs = (context, self.embed(weights, obs), first, noise)
        return Latent(*self._filter_step(weights, (latent.deter, latent.stoch), inputs)[0], obs)

    @standard_promotion()
    def filter(
        self, weights: Tree, keys: Array, frames: Frames, deter: Array | None = None
    ) -> Filtered:
        """Observes `[T, B]` frames with `[B]` keys, from a blank state or from `deter`."""
        (steps, count), (obs, action) = frames.first.shape, merge_axes((frames.obs, frames.action))
        embeddings, start = self.embed(weights, obs), self.blank(count)
        # The first frame stands in for the one before it.
        before = jax.tree.map(lambda x: jnp.concatenate([x[:count], x[:-count]]), (embeddings, obs))
        contexts = self._context(weights, before[0], before[1], action).reshape(steps, count, -1)
        embeddings = embeddings.reshape(steps, count, -1)
        draw = functools.partial(_noise, shape=(steps, *start.stoch.shape[1:]))
        noise = jax.vmap(draw, out_axes=1)(keys)
        deters, stochs, posteriors = jax.lax.scan(
            functools.partial(self._filter_step, weights),
            (start.deter if deter is None else deter, start.stoch),
            (contexts, embeddings, frames.first, noise),
        )[1]
        return Filtered(Latent(deters, stochs, frames.obs), posteriors, contexts, embeddings)

    @standard_promotion()
    def imagine(self, weights: Tree, key: Array, latent: Latent, action: Array) -> Latent:
        """Steps forward with no frame to go by."""
        context = self._context(weights, self.embed(weights, latent.frame), latent.frame, action)
        deter = self._apply(weights, "core", latent.deter, _join(latent.stoch, context))
        stoch = _sample(self.prior(weights, deter), _noise(key, latent.stoch.shape))
        guess = Latent(deter, stoch, None)
        frame = self._likeliest(weights, "obs", guess, context, latent.frame, action)
        return guess.replace(frame=frame)

    def prior(self, weights: Tree, deter: Array) -> Array:
        """Log-probabilities `[B, V, K]` of the next sample, before its frame is seen."""
        return self._distribution(self._apply(weights, "prior", deter))

    @standard_promotion()
    def outcome(self, weights: Tree, latent: Latent) -> Outcome:
        """Reads the deterministic state alone, which holds the last state and the action.

        A death moves everything at once, so a sample that is drawn variable by variable almost
        never looks like one. Read from the sample, the dream would be a place where nobody dies.
        """
        logits = self._apply(weights, "outcome", latent.deter)
        return Outcome(logits[:, 2:], logits[:, 0], logits[:, 1])

    def decode(
        self, weights: Tree, part: str, latent: Latent, context: Array, last: Tree, action: Array
    ) -> Tree:
        """Raw outputs for each leaf of the `obs` or the `scene` that `action` leads to from `last`.

        `context` is the step's own for the `obs`, and the embedding of its frame for the `scene`.
        """
        return self._apply(weights, part, _join(latent.deter, latent.stoch, context), last, action)

    @standard_promotion()
    def scene(self, weights: Tree, latent: Latent, last: Tree, action: Array) -> Tree:
        """The likeliest scene of a state, given the one before."""
        embedding = self.embed(weights, latent.frame)
        return self._likeliest(weights, "scene", latent, embedding, last, action)

    @property
    def specs(self) -> dict[str, Tree]:
        """What the model decodes."""
        return {"obs": observed_spec(self.env), "scene": self.env.game.scene_spec}

    @functools.cached_property
    def _parts(self) -> dict[str, nn.Module]:
        config, dtype = self.config, self.dtype
        width, latents = config.model_hidden, config.latent_variables * config.latent_classes
        shared = (self.env.num_actions, width, config.model_channels, dtype)
        sizes = {part: (tuple(jax.tree.leaves(s)), *shared) for part, s in self.specs.items()}
        return {
            "encoder": Encoder(*sizes["obs"]),
            "choice": Choice(*sizes["obs"]),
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

    def _context(self, weights: Tree, embedding: Array, frame: Tree, action: Array) -> Array:
        return _join(embedding, self._apply(weights, "choice", frame, action))

    def _distribution(self, logits: Array) -> Array:
        classes = self.config.latent_classes
        probabilities = jax.nn.softmax(logits.reshape(len(logits), -1, classes))
        return jnp.log((1 - _UNIFORM_MIX) * probabilities + _UNIFORM_MIX / classes)

    def _filter_step(
        self, weights: Tree, carry: tuple[Array, Array], inputs: tuple[Array, ...]
    ) -> tuple[tuple[Array, Array], tuple[Array, Array, Array]]:
        (deter, stoch), (context, embedding, first, noise) = carry, inputs
        deter = self._apply(weights, "core", deter, _join(stoch, context))
        deter = jnp.where(first[:, None], 0, deter)
        posterior = self._distribution(self._apply(weights, "posterior", _join(deter, embedding)))
        stoch = _sample(posterior, noise)
        return (deter, stoch), (deter, stoch, posterior)


def _join(*arrays: Array) -> Array:
    return flatten(arrays)


def _noise(key: Array, shape: tuple[int, ...]) -> Array:
    return jax.random.gumbel(key, shape, jnp.float32)


def _sample(log_probabilities: Array, gumbel_noise: Array) -> Array:
    """A one-hot sample whose gradient is that of the probabilities."""
    scores, probabilities = log_probabilities + gumbel_noise, jnp.exp(log_probabilities)
    chosen = jax.nn.one_hot(scores.argmax(axis=-1), scores.shape[-1], dtype=scores.dtype)
    return chosen + (probabilities - jax.lax.stop_gradient(probabilities))
