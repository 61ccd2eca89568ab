"""The world model's loss."""

import jax
import jax.numpy as jnp
import optax
from jax import Array

from arcade_jax.envs.env import Spec, Tree
from arcade_jax.rl.metrics import Mean, Metrics
from arcade_jax.world_model import likelihoods
from arcade_jax.world_model.frames import Frames
from arcade_jax.world_model.rssm import RSSM

_FREE_NATS = 1.0
_SCENE_STRIDE = 3  # the scene's decoder learns from one step in so many, to save time


def model_loss(weights: Tree, model: RSSM, key: Array, frames: Frames) -> tuple[Array, Metrics]:
    """DreamerV3's loss on `[T, B]` frames, plus a scene decoder that cannot shape the latents."""
    config = model.config
    latents, posteriors = model.filter(weights, key, frames)
    changed = jax.tree.map(lambda leaf: leaf != jnp.roll(leaf, 1, axis=0), frames.obs)
    shown = _flat(jax.tree.map(lambda leaf: leaf[1::_SCENE_STRIDE], (latents, frames.scene)))
    # A window's first state has no past, so nothing of the transition into it could be known.
    has_past = _flat(~frames.first.at[0].set(True))
    latents, posteriors, frames, changed = _flat((latents, posteriors, frames, changed))

    def obs_loss(spec: Spec, outputs: Array, value: Array, changed: Array) -> Array:
        losses = likelihoods.loss(spec, outputs, value, real_weight=config.real_weight)
        # In an image, the few cells that move would otherwise drown among those that do not.
        return losses * (1 + config.motion_weight * changed) if spec.is_image else losses

    def scene_loss(spec: Spec, outputs: Array, value: Array) -> Array:
        return likelihoods.loss(spec, outputs, value, real_weight=config.real_weight)

    obs = model.decode(weights, "obs", latents)
    scene = model.decode(weights, "scene", jax.lax.stop_gradient(shown[0]))
    outcome, priors = model.outcome(weights, latents), model.prior(weights, latents.memory)
    stop, binary = jax.lax.stop_gradient, optax.sigmoid_binary_cross_entropy
    losses = {
        "obs": Mean.of(
            _total(jax.tree.map(obs_loss, model.specs["obs"], obs, frames.obs, changed))
        ),
        "scene": Mean.of(_total(jax.tree.map(scene_loss, model.specs["scene"], scene, shown[1]))),
        "reward": Mean.of(likelihoods.reward_loss(outcome.reward, frames.reward), has_past),
        "terminated": Mean.of(binary(outcome.terminated, frames.terminated), has_past),
        "died": Mean.of(binary(outcome.died, frames.died), has_past),
        "dynamics": Mean.of(_divergence(stop(posteriors), priors), has_past),
        "representation": Mean.of(_divergence(posteriors, stop(priors)), has_past),
    }
    scales = dict.fromkeys(("reward", "terminated", "died"), config.outcome_weight)
    scales["representation"] = config.representation_weight
    total = jnp.array([scales.get(name, 1) * mean.value for name, mean in losses.items()]).sum()
    return total, {f"loss/{name}": mean for name, mean in losses.items()}


def _flat(tree: Tree) -> Tree:
    return jax.tree.map(lambda leaf: jax.lax.collapse(leaf, 0, 2), tree)


def _total(losses: Tree) -> Array:
    """Sums all leaves' elements, for each sample."""
    sums = (leaf.reshape(len(leaf), -1).sum(axis=1) for leaf in jax.tree.leaves(losses))
    return sum(sums, start=jnp.float32(0))


def _divergence(log_p: Array, log_q: Array) -> Array:
    return jnp.maximum(jnp.sum(jnp.exp(log_p) * (log_p - log_q), axis=(1, 2)), _FREE_NATS)
