"""The world model's loss."""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from arcade_jax.config.schema import WorldConfig
from arcade_jax.envs.arrays import at, merge_axes
from arcade_jax.envs.env import Spec, Tree
from arcade_jax.rl.metrics import Mean, Metrics
from arcade_jax.rl.replay import Frames
from arcade_jax.world_model import likelihoods
from arcade_jax.world_model.rssm import RSSM, Latent

_SCENE_STRIDE = 4  # the scene's decoder learns from one step in so many, to save time


def model_loss(
    weights: Tree, model: RSSM, key: Array, frames: Frames, memory: Array
) -> tuple[Array, tuple[Metrics, Array]]:
    """DreamerV3's loss on `[T, B]` frames, plus a scene decoder that cannot shape the latents.

    The windows start with `memory`, and the memory that they end with is returned with the metrics.
    """
    config, stop = model.config, jax.lax.stop_gradient
    blur_key, filter_key = jax.random.split(key)
    blurred = _blur(blur_key, model.specs["obs"], frames.obs, config.frame_noise)
    filtered = model.filter(weights, filter_key, frames.replace(obs=blurred), memory)
    memory = filtered.latents.memory[-1]
    # A window's first state has no past, so nothing of the transition into it could be known.
    last = {"obs": at(blurred, np.s_[:-1]), "scene": at(frames.scene, np.s_[:-1])}
    filtered, frames = at((filtered, frames), np.s_[1:])

    def decoding_loss(part: str, latents: Latent, clues: Array, stride: int) -> Mean:
        steps = (latents, clues, last[part], frames)
        latents, clues, before, now = merge_axes(at(steps, np.s_[::stride]))
        outputs = model.decode(weights, part, latents, clues, before, now.action)
        leaf_loss = functools.partial(_leaf_loss, config)
        losses = jax.tree.map(leaf_loss, model.specs[part], outputs, getattr(now, part), before)
        return Mean.of(_total(losses), ~now.first)

    losses = {
        "obs": decoding_loss("obs", filtered.latents, filtered.causes, 1),
        "scene": decoding_loss(
            "scene", stop(filtered.latents), stop(filtered.embeddings), _SCENE_STRIDE
        ),
    }
    latents, posteriors, now = merge_axes((filtered.latents, filtered.posteriors, frames))
    outcome, priors = model.outcome(weights, latents), model.prior(weights, latents.memory)
    binary = optax.sigmoid_binary_cross_entropy
    each_step = {
        "reward": likelihoods.reward_loss(outcome.reward, now.reward),
        "terminated": binary(outcome.terminated, now.terminated),
        "died": binary(outcome.died, now.died),
        "dynamics": jnp.maximum(_divergence(stop(posteriors), priors), config.free_nats),
        "representation": jnp.maximum(_divergence(posteriors, stop(priors)), config.free_nats),
    }
    losses |= {name: Mean.of(values, ~now.first) for name, values in each_step.items()}
    scales = dict.fromkeys(("reward", "terminated", "died"), config.outcome_weight)
    scales["representation"] = config.representation_weight
    total = jnp.array([scales.get(name, 1) * mean.value for name, mean in losses.items()]).sum()
    return total, ({f"loss/{name}": mean for name, mean in losses.items()}, memory)


def _blur(key: Array, specs: Tree, obs: Tree, noise: float) -> Tree:
    """Adds noise to floating-point leaves, so that a dream learns to mend its own small errors."""

    def add(spec: Spec, leaf: Array, key: Array) -> Array:
        if not jnp.issubdtype(leaf.dtype, jnp.floating) or math.isinf(spec.high - spec.low):
            return leaf
        reach = noise * (spec.high - spec.low)
        return leaf + jax.random.uniform(key, leaf.shape, minval=-reach, maxval=reach)

    return jax.tree.map(add, specs, obs, optax.tree.split_key_like(key, obs))


def _leaf_loss(config: WorldConfig, spec: Spec, outputs: Array, value: Array, last: Array) -> Array:
    losses = likelihoods.loss(spec, outputs, value, real_weight=config.real_weight)
    # In an image, the few cells that move would otherwise drown among those that do not.
    return losses * (1 + config.motion_weight * (value != last)) if spec.is_image else losses


def _total(losses: Tree) -> Array:
    """Sums all leaves' elements, for each sample."""
    sums = (leaf.reshape(len(leaf), -1).sum(axis=1) for leaf in jax.tree.leaves(losses))
    return sum(sums, start=jnp.float32(0))


def _divergence(log_p: Array, log_q: Array) -> Array:
    return jnp.sum(jnp.exp(log_p) * (log_p - log_q), axis=(1, 2))
