import jax
import jax.numpy as jnp
import numpy as np
import pytest

from arcade_jax.rl.metrics import Mean
from arcade_jax.rl.minibatches import minibatch_indices, run_epochs


@pytest.mark.parametrize(
    ("steps", "envs", "count"), [(1, 1, 1), (3, 4, 4), (8, 8, 64), (5, 7, 5), (6, 10, 4)]
)
def test_each_index_is_in_one_minibatch(steps, envs, count):
    indices, size = minibatch_indices(jax.random.key(0), steps, envs, count), steps * envs
    assert indices.shape == (count, size // count)
    assert sorted(indices.ravel().tolist()) == list(range(size))


def test_a_minibatch_draws_evenly_on_all_envs():
    envs = np.asarray(minibatch_indices(jax.random.key(0), 4000, 8, 4))[0] % 8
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
