import jax
import jax.numpy as jnp
import numpy as np
import pytest

from arcade_jax import Spec
from arcade_jax.world_model import NextFrame, latents, likelihoods
from arcade_jax.world_model.settings import WorldConfig


@pytest.mark.parametrize("spec", [Spec((), np.uint8, 0, 255), Spec((), np.int8, -127, 127)])
@pytest.mark.parametrize("error", [-0.002, 0.002])
def test_a_whole_number_survives_a_small_error_either_way(spec, error):
    values = np.arange(spec.low, spec.high + 1).astype(spec.dtype)
    outputs = likelihoods.to_input(spec, values) + error
    np.testing.assert_array_equal(likelihoods.likeliest(spec, outputs), values)


def test_a_cell_that_seldom_changes_is_best_decoded_as_unchanged():
    spec, logits = Spec((1, 1, 1), np.uint8, 0, 1, "binary"), np.linspace(-3, 3, 61)
    last, value = np.zeros((10, 1, 1, 1), np.uint8), np.arange(10).reshape(-1, 1, 1, 1) < 3

    def total(logit):
        model = NextFrame(WorldConfig(), env=None)
        return model.leaf_loss(spec, jnp.full(last.shape, logit), value, last).sum()

    best = logits[jax.vmap(total)(logits).argmin()]
    assert jax.nn.sigmoid(best) == pytest.approx(0.3, abs=0.02)


def test_a_latent_keeps_one_percent_of_the_uniform():
    logits = jnp.array([[99.0, 0, 0, 0, 0, 0, 0, 0]])
    expected = [[[0.9925, 0.0025, 0.0025, 0.0025], [0.25] * 4]]
    np.testing.assert_allclose(np.exp(latents.unimix(logits, 4)), expected, rtol=1e-5)


# Each variable's KL is 0.9 ln(0.9 / 0.2) + 0.1 ln(0.1 / 0.8) = 1.35367 - 0.20794 = 1.14573.
POSTERIOR, PRIOR = np.log([[[0.9, 0.1]] * 2]), np.log([[[0.2, 0.8]] * 2])


@pytest.mark.parametrize(("free_nats", "expected"), [(0, 2.29145), (2, 2.29145), (3, 3)])
def test_the_kl_is_summed_over_the_variables_and_then_floored(free_nats, expected):
    losses = latents.kl_losses(POSTERIOR, PRIOR, free_nats)
    np.testing.assert_allclose(losses, [[expected]] * 2, rtol=1e-5)


def test_dynamics_trains_the_prior_and_representation_the_posterior_above_the_floor():
    def gradients(term, free_nats):
        def loss(*logits):
            return latents.kl_losses(*map(jax.nn.log_softmax, logits), free_nats)[term][0]

        return np.array(jax.grad(loss, (0, 1))(POSTERIOR, PRIOR))[:, 0, 0]

    # For the prior's logits it is q - p. For the posterior's it is p (ln(p / q) - KL).
    np.testing.assert_allclose(gradients(0, 1), [[0, 0], [-0.7, 0.7]], atol=1e-5)
    np.testing.assert_allclose(gradients(1, 1), [[0.32252, -0.32252], [0, 0]], atol=1e-5)
    assert not gradients(0, 3).any()
    assert not gradients(1, 3).any()


def test_a_sample_is_one_hot_with_the_gradient_of_its_probabilities():
    def sample(log_probabilities):
        return latents.straight_through(log_probabilities, jnp.array([0.0, 5.0]))

    value, slope = jax.jvp(sample, (jnp.log(jnp.array([0.9, 0.1])),), (jnp.ones(2),))
    np.testing.assert_allclose([value, slope], [[0, 1], [0.9, 0.1]], rtol=1e-6)


@pytest.mark.parametrize(
    ("mixes_symlogs", "value", "loss"),
    [
        # symlog(2.49034) = 1.25, so the target is 0.75 on bin 1 and 0.25 on bin 2.
        (True, 2.49034, 0.75 * 0.91629 + 0.25 * 1.60944),
        (True, -2.49034, 0.75 * 2.30259 + 0.25 * 2.99573),
        (True, 0, 1.38629),
        (True, 1e9, 1.60944),
        # The bins are then 0, 1.71828 and 6.38906, and 2.88598 lies a quarter of the way along.
        (False, 2.88598, 0.75 * 0.91629 + 0.25 * 1.60944),
    ],
)
def test_the_two_hot_loss(mixes_symlogs, value, loss):
    logits = np.log([[0.05, 0.1, 0.25, 0.4, 0.2]])
    found = likelihoods.TwoHot(5, 2, mixes_symlogs).loss(logits, jnp.float32([value]))
    assert found[0] == pytest.approx(loss, rel=1e-4)


@pytest.mark.parametrize(("mixes_symlogs", "mean"), [(True, 2.49034), (False, 2.88598)])
def test_the_two_hot_mean_undoes_the_target(mixes_symlogs, mean):
    logits = np.log([[1e-20, 1e-20, 1e-20, 0.75, 0.25]])
    assert likelihoods.TwoHot(5, 2, mixes_symlogs).mean(logits)[0] == pytest.approx(mean, rel=1e-4)
