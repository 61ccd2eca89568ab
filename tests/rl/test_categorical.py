import jax
import jax.numpy as jnp
import numpy as np
from scipy import special, stats

from arcade_jax.rl import categorical

LOGITS = np.array([[0, 1, -2], [50, -90, 3], [1, -np.inf, 2]], np.float32)


def test_it_agrees_with_scipy():
    found = categorical.log_probability(LOGITS, jnp.array([2, 1, 0]))
    wanted = special.log_softmax(LOGITS, axis=1)[[0, 1, 2], [2, 1, 0]]
    np.testing.assert_allclose(found, wanted, rtol=1e-6)
    wanted = stats.entropy(special.softmax(LOGITS, axis=1), axis=1)
    np.testing.assert_allclose(categorical.entropy(LOGITS), wanted, atol=1e-6)


def test_a_masked_action_leaves_gradients_finite():
    def total(logits):
        chosen = categorical.log_probability(logits, jnp.zeros(3, int))
        return jnp.sum(chosen + categorical.entropy(logits))

    assert np.isfinite(jax.grad(total)(LOGITS)).all()
