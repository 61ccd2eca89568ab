"""DreamerV3's recurrent state-space model (Hafner et al., 2023).

    sequence model   h_t = f(h_t-1, z_t-1, a_t-1)
    encoder          z_t ~ q(z_t | h_t, x_t)
    dynamics         z_t ~ p(z_t | h_t)
    heads            x_t, r_t, c_t ~ p(. | h_t, z_t)

`h` is `deter` and `z` is `stoch`. Imagination runs the first and third lines, and decodes no frame.
"""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import Array

from arcade_jax.envs.arrays import merge_axes
from arcade_jax.envs.env import Observation, Tree, Weights, blank
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.nets.torsos import flatten
from arcade_jax.rl.replay import Frames
from arcade_jax.world_model import latents as categorical
from arcade_jax.world_model import likelihoods
from arcade_jax.world_model.coders import Decoder, Encoder, encode_action
from arcade_jax.world_model.layers import Core, Stack
from arcade_jax.world_model.model import Latent, Losses, Outcome, Windows, WorldModel


class Filtered(struct.PyTreeNode):
    """What the model makes of `[T, B]` real frames."""

    latents: Latent
    posteriors: Array  # float32 [T, B, V, K]; log q(z | h, x)
    contexts: Array  # float32 [T, B, F]; what the GRU read beside the stochastic state


@dataclasses.dataclass(frozen=True)
class RSSM(WorldModel):
    """The world model `rssm`."""

    defaults: ClassVar = dict(
        memory_size=256,
        latent_variables=16,
        latent_classes=16,
        model_hidden=256,
        reward_bins=255,
        window_length=32,
        window_count=16,
        real_weight=1.0,
        outcome_weight=1.0,
        representation_weight=0.1,
        free_nats=1.0,
    )

    def initial_weights(self, key: Array) -> dict[str, Weights]:
        weights: dict[str, Weights] = {}
        for index, (part, *inputs) in enumerate(self._example_inputs(weights)):
            variables = self._parts[part].init(jax.random.fold_in(key, index), *inputs)
            weights[part] = variables.get("params", {})
        return weights

    @standard_promotion()
    def observe(
        self,
        weights: Weights,
        key: Array,
        latent: Latent,
        action: Array,
        obs: Observation,
        first: Array,
    ) -> Latent:
        context = self._context(weights, latent.frame, action)
        noise = categorical.noise(key, latent.stoch.shape)
        inputs = (context, self._apply(weights, "encoder", obs), first, noise)
        deter, stoch = self._filter_step(weights, (latent.deter, latent.stoch), inputs)[0]
        return Latent(deter, stoch, obs if self.holds_frame else None)

    def filter(self, weights: Weights, keys: Array, frames: Frames, deter: Array) -> Latent:
        return self._filter(weights, keys, frames, deter).latents

    @standard_promotion()
    def imagine(self, weights: Weights, key: Array, latent: Latent, action: Array) -> Latent:
        return self._predict(weights, key, latent, self._context(weights, latent.frame, action))

    @standard_promotion()
    def outcome(self, weights: Weights, latent: Latent) -> Outcome:
        terminated, died, reward = self._outcome_logits(weights, latent)
        return Outcome(self._rewards.mean(reward), jax.nn.sigmoid(terminated), jax.nn.sigmoid(died))

    @standard_promotion()
    def decode(self, weights: Weights, latent: Latent) -> Observation:
        return jax.tree.map(likelihoods.likeliest, self.specs["obs"], self._decode(weights, latent))

    def loss(self, weights: Weights, keys: Array, windows: Windows) -> Losses:
        filtered = self._filter(weights, keys, windows.frames, windows.deter)
        steps, frames = merge_axes((filtered, windows.frames))
        loss = functools.partial(
            likelihoods.loss, real_weight=self.config.real_weight, real_loss=jnp.square
        )
        outputs = self._decode(weights, steps.latents)
        obs_loss = likelihoods.total(jax.tree.map(loss, self.specs["obs"], outputs, frames.obs))
        total, terms = self._objective(weights, steps, frames, obs_loss)
        return Losses(total, terms, jnp.ones_like(frames.first), filtered.latents)

    def prior(self, weights: Weights, deter: Array) -> Array:
        """Log p(z | h), `[B, V, K]`."""
        return categorical.unimix(self._apply(weights, "prior", deter), self.config.latent_classes)

    def _objective(
        self, weights: Weights, steps: Filtered, frames: Frames, obs_loss: Array
    ) -> tuple[Array, dict[str, Array]]:
        """The prediction, dynamics and representation losses of `[N]` steps, and their sum."""
        config = self.config
        terminated, died, reward = self._outcome_logits(weights, steps.latents)
        outcomes = {
            "reward": self._rewards.loss(reward, frames.reward),
            "terminated": optax.sigmoid_binary_cross_entropy(terminated, frames.terminated),
            "died": optax.sigmoid_binary_cross_entropy(died, frames.died),
        }
        priors = self.prior(weights, steps.latents.deter)
        dynamics, representation = categorical.kl_losses(steps.posteriors, priors, config.free_nats)
        prediction = obs_loss + config.outcome_weight * sum(outcomes.values())
        total = prediction + dynamics + config.representation_weight * representation
        return total, outcomes | dict(
            obs=obs_loss, dynamics=dynamics, representation=representation
        )

    @standard_promotion()
    def _filter(self, weights: Weights, keys: Array, frames: Frames, deter: Array) -> Filtered:
        (steps, count), start = frames.first.shape, self.blank(len(keys))
        obs, action = merge_axes((frames.obs, frames.action))
        embeddings = self._apply(weights, "encoder", obs)
        # The first frame stands in for the one before it.
        before = jax.tree.map(lambda x: jnp.concatenate([x[:count], x[:-count]]), (obs, embeddings))
        contexts = self._context(weights, before[0], action, before[1]).reshape(steps, count, -1)
        draw = functools.partial(categorical.noise, shape=(steps, *start.stoch.shape[1:]))
        noise = jax.vmap(draw, out_axes=1)(keys)
        deters, stochs, posteriors = jax.lax.scan(
            functools.partial(self._filter_step, weights),
            (deter, start.stoch),
            (contexts, embeddings.reshape(steps, count, -1), self._resets(frames), noise),
        )[1]
        latents = Latent(deters, stochs, frames.obs if self.holds_frame else None)
        return Filtered(latents, posteriors, contexts)

    def _filter_step(
        self, weights: Weights, carry: tuple[Array, Array], inputs: tuple[Array, ...]
    ) -> tuple[tuple[Array, Array], tuple[Array, Array, Array]]:
        (deter, stoch), (context, embedding, first, noise) = carry, inputs
        deter = self._recur(weights, deter, stoch, context)
        deter = jnp.where(first[:, None], 0, deter)
        logits = self._apply(weights, "posterior", flatten([deter, embedding]))
        posterior = categorical.unimix(logits, self.config.latent_classes)
        stoch = categorical.straight_through(posterior, noise)
        return (deter, stoch), (deter, stoch, posterior)

    def _predict(self, weights: Weights, key: Array, latent: Latent, context: Array) -> Latent:
        deter = self._recur(weights, latent.deter, latent.stoch, context)
        noise = categorical.noise(key, latent.stoch.shape)
        return Latent(deter, categorical.straight_through(self.prior(weights, deter), noise))

    def _outcome_logits(self, weights: Weights, latent: Latent) -> tuple[Array, Array, Array]:
        """Of the game's ending `[B]`, of a death `[B]`, and of the reward `[B, bins]`."""
        logits = self._apply(weights, "outcome", self._outcome_features(latent))
        return logits[:, 0], logits[:, 1], logits[:, 2:]

    def _decode(self, weights: Weights, latent: Latent) -> Tree:
        outputs = self._apply(weights, "obs", flatten([latent.deter, latent.stoch]))
        return jax.tree.unflatten(jax.tree.structure(self.specs["obs"]), outputs)

    def _apply(self, weights: Weights, part: str, *inputs: Tree) -> Any:
        return self._parts[part].apply({"params": weights[part]}, *inputs)

    # Where `NextFrame` differs.

    @property
    def _rewards(self) -> likelihoods.TwoHot:
        return likelihoods.TwoHot(self.config.reward_bins, limit=20, mixes_symlogs=True)

    def _recur(self, weights: Weights, deter: Array, stoch: Array, context: Array) -> Array:
        """The next deterministic state."""
        return self._apply(weights, "core", deter, flatten([stoch, context]))

    def _resets(self, frames: Frames) -> Array:
        """Where the state is cleared, bool `[T, B]`: as an episode or a window starts."""
        return jnp.asarray(frames.first).at[0].set(True)

    def _context(
        self, weights: Weights, frame: Observation, action: Array, embedding: Array | None = None
    ) -> Array:
        """What the GRU is told of an action, and of the frame that it was taken in."""
        return encode_action(action, self.env.num_actions)

    def _outcome_features(self, latent: Latent) -> Array:
        return flatten([latent.deter, latent.stoch])

    def _decoder_example(self, latent: Latent, context: Array, action: Array) -> tuple[Tree, ...]:
        return (flatten([latent.deter, latent.stoch]),)

    @property
    def _parts(self) -> dict[str, nn.Module]:
        config, dtype = self.config, self.dtype
        width, latents = config.model_hidden, config.latent_variables * config.latent_classes
        return {
            "encoder": self.coder(Encoder, "obs"),
            "core": Core(width, dtype),
            "prior": Stack((width,), dtype, latents),
            "posterior": Stack((width,), dtype, latents),
            "outcome": Stack((width // 2,) * 2, dtype, 2 + config.reward_bins, gain=0.0),
            "obs": self.coder(Decoder, "obs"),
        }

    def _example_inputs(self, weights: Weights) -> Iterator[tuple[Any, ...]]:
        """Each part's name and inputs. By then, `weights` holds those of the parts before it."""
        latent, obs, action = self.blank(1), blank(self.specs["obs"], 1), jnp.zeros(1, jnp.int32)
        yield "encoder", obs
        context = self._context(weights, obs, action)
        yield "core", latent.deter, flatten([latent.stoch, context])
        yield "prior", latent.deter
        yield "posterior", flatten([latent.deter, self._apply(weights, "encoder", obs)])
        yield "outcome", self._outcome_features(latent)
        yield "obs", *self._decoder_example(latent, context, action)
