"""DreamerV3's stochastic state: `V` categorical variables of `K` classes each."""

import jax
import jax.numpy as jnp
from jax import Array

_UNIFORM_MIX = 0.01


def unimix(logits: Array, classes: int) -> Array:
    """Log-probabilities `[B, V, K]` of logits `[B, V * K]`, mixed with 1% of the uniform."""
    probabilities = jax.nn.softmax(logits.reshape(len(logits), -1, classes))
    return jnp.log((1 - _UNIFORM_MIX) * probabilities + _UNIFORM_MIX / classes)


def noise(key: Array, shape: tuple[int, ...]) -> Array:
    """What `straight_through` samples with. A scan draws it for all its steps at once."""
    return jax.random.gumbel(key, shape, jnp.float32)


def straight_through(log_probabilities: Array, gumbel_noise: Array) -> Array:
    """A one-hot sample whose gradient is that of the probabilities."""
    scores, probabilities = log_probabilities + gumbel_noise, jnp.exp(log_probabilities)
    chosen = jax.nn.one_hot(scores.argmax(axis=-1), scores.shape[-1], dtype=scores.dtype)
    return chosen + (probabilities - jax.lax.stop_gradient(probabilities))


def kl_losses(posterior: Array, prior: Array, free_nats: float) -> tuple[Array, Array]:
    """The dynamics and the representation loss, each `[B]`, from log-probabilities `[B, V, K]`.

    Both are max(free_nats, KL[posterior || prior]), with the KL summed over the variables. The
    first trains only the prior, and the second only the posterior.
    """

    def clipped_kl(log_p: Array, log_q: Array) -> Array:
        return jnp.maximum(jnp.sum(jnp.exp(log_p) * (log_p - log_q), axis=(1, 2)), free_nats)

    stop = jax.lax.stop_gradient
    return clipped_kl(stop(posterior), prior), clipped_kl(posterior, stop(prior))
