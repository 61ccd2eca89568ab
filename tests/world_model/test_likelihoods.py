import jax
import jax.numpy as jnp
import numpy as np
import pytest

from arcade_jax import Spec
from arcade_jax.world_model import likelihoods
from arcade_jax.world_model.loss import _leaf_loss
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
        return _leaf_loss(WorldConfig(), spec, jnp.full(last.shape, logit), value, last).sum()

    best = logits[jax.vmap(total)(logits).argmin()]
    assert jax.nn.sigmoid(best) == pytest.approx(0.3, abs=0.02)
