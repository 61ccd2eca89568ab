import jax
import jax.numpy as jnp
import numpy as np
import pytest

from arcade_jax.rl.metrics import Mean
from arcade_jax.rl.minibatches import deal, run_epochs


@pytest.mark.parametrize(("size", "hands"), [(1, 1), (12, 4), (64, 64), (35, 5)])
def test_each_index_is_dealt_once(size, hands):
    dealt = deal(jax.random.key(0), size, hands)
    assert dealt.shape == (hands, size // hands)
    assert sorted(dealt.ravel().tolist()) == list(range(size))


def test_a_minibatch_draws_evenly_on_all_envs():
    envs = np.asarray(deal(jax.random.key(0), 4000 * 8, 4))[0] % 8
    np.testing.assert_allclose(np.bincount(envs), 1000, rtol=0.1)


def test_epochs_see_every_sample_in_different_company():
    def learn(state, minibatch):
        seen, step = state
        return (seen.at[step].set(minibatch), step + 1), {"mean": Mean.of(minibatch)}

    (seen, _), metrics = run_epochs(
        jax.random.key(0),
        learn,
        (jnp.zeros((8, 16), int), 0),
        jnp.arange(64).reshape(8, 8),
        epochs=2,
        minibatches=4,
    )
    first, second = np.reshape(seen, (2, 64)).tolist()
    assert sorted(first) == sorted(second) == list(range(64))
    assert first != second
    assert metrics["mean"].value == 31.5
