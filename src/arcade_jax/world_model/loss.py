"""The world model's loss."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import struct
from jax import Array

from arcade_jax.envs.arrays import at, merge_axes
from arcade_jax.envs.env import Spec, Tree
from arcade_jax.rl import shards
from arcade_jax.rl.metrics import Mean, Metrics
from arcade_jax.rl.replay import Frames
from arcade_jax.world_model import likelihoods
from arcade_jax.world_model.rssm import RSSM, Latent
from arcade_jax.world_model.settings import WorldConfig

_SCENE_STRIDE = 4  # the scene's decoder learns from one step in so many, to save time


class Windows(struct.PyTreeNode):
    """A batch to fit."""

    frames: Frames  # [T, B]; what really happened
    shown: Tree  # [T, B]; the observations that the model is given in their place
    deter: Array  # [B, H]; what the GRU starts with


def model_loss(
    weights: Tree, model: RSSM, key: Array, windows: Windows
) -> tuple[Array, tuple[Metrics, Windows]]:
    """DreamerV3's loss, plus a scene decoder that cannot shape the latents.

    With the metrics come the same windows again, now with the model's own guesses for the images
    and real values that are shown, and with the deterministic state that they ended with.
    """
    config, stop = model.config, jax.lax.stop_gradient
    keys = shards.keys(key, len(windows.deter))
    filtered = model.filter(weights, keys, windows.frames.replace(obs=windows.shown), windows.deter)
    # A window's first state has no past, so nothing of the transition into it could be known.
    last = at({"obs": windows.shown, "scene": windows.frames.scene}, np.s_[:-1])
    filtered, frames = at((filtered, windows.frames), np.s_[1:])

    def decode(part: str, latents: Latent, contexts: Array, stride: int) -> tuple[Tree, Mean]:
        steps = (latents, contexts, last[part], frames)
        latents, contexts, before, now = merge_axes(at(steps, np.s_[::stride]))
        outputs = model.decode(weights, part, latents, contexts, before, now.action)
        leaf_loss = functools.partial(_leaf_loss, config)
        losses = jax.tree.map(leaf_loss, model.specs[part], outputs, getattr(now, part), before)
        return outputs, Mean.of(_total(losses), ~now.first)

    outputs, obs_loss = decode("obs", filtered.latents, filtered.contexts, 1)
    _, scene_loss = decode("scene", *stop((filtered.latents, filtered.embeddings)), _SCENE_STRIDE)
    latents, posteriors, now = merge_axes((filtered.latents, filtered.posteriors, frames))
    outcome, priors = model.outcome(weights, latents), model.prior(weights, latents.deter)
    binary = optax.sigmoid_binary_cross_entropy
    each_step = {
        "reward": likelihoods.reward_loss(outcome.reward, now.reward),
        "terminated": binary(outcome.terminated, now.terminated),
        "died": binary(outcome.died, now.died),
        "dynamics": jnp.maximum(_kl(stop(posteriors), priors), config.free_nats),
        "representation": jnp.maximum(_kl(posteriors, stop(priors)), config.free_nats),
    }
    losses = {name: Mean.of(values, ~now.first) for name, values in each_step.items()}
    losses |= {"obs": obs_loss, "scene": scene_loss}
    scales = dict.fromkeys(("reward", "terminated", "died"), config.outcome_weight)
    scales["representation"] = config.representation_weight
    total = jnp.array([scales.get(name, 1) * mean.share for name, mean in losses.items()]).sum()

    guess = functools.partial(_guessed, frames.first)
    guessed = jax.tree.map(guess, model.specs["obs"], outputs, windows.frames.obs)
    again = Windows(windows.frames, guessed, filtered.latents.deter[-1])
    return total, ({f"loss/{name}": mean for name, mean in losses.items()}, again)


def _guessed(first: Array, spec: Spec, outputs: Array, real: Array) -> Array:
    """An image or real-valued leaf `[T, B]` as it was decoded, where a frame had one before it."""
    if spec.kind != "real" and not spec.is_image:
        return real
    guess = likelihoods.likeliest(spec, outputs).reshape(real[1:].shape)
    first = jnp.expand_dims(first, range(2, real.ndim))
    return real.at[1:].set(jnp.where(first, real[1:], guess))


def _leaf_loss(config: WorldConfig, spec: Spec, outputs: Array, value: Array, last: Array) -> Array:
    losses = likelihoods.loss(spec, outputs, value, real_weight=config.real_weight)
    if not (spec.is_image and spec.kind == "real"):
        return losses  # weighted, a thing that may go either way would be decoded in both places
    # The few pixels that move would otherwise drown among those that do not.
    return losses * (1 + config.motion_weight * (value != last))


def _total(losses: Tree) -> Array:
    """Sums all leaves' elements, for each sample."""
    sums = (leaf.reshape(len(leaf), -1).sum(axis=1) for leaf in jax.tree.leaves(losses))
    return sum(sums, start=jnp.float32(0))


def _kl(log_p: Array, log_q: Array) -> Array:
    return jnp.sum(jnp.exp(log_p) * (log_p - log_q), axis=(1, 2))
