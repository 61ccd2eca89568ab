import jax
import numpy as np
import pytest
from scipy import stats

from arcade_jax.envs.randomness import random_word

COUNT = 2**16


@pytest.fixture(scope="module", params=["split", "consecutive seeds"])
def words(request):
    if request.param == "split":
        keys = jax.random.split(jax.random.key(0), COUNT)
    else:
        keys = jax.vmap(jax.random.key)(np.arange(COUNT))
    return np.asarray(jax.jit(jax.vmap(random_word))(keys))


def assert_uniform(byte):
    assert stats.chisquare(np.bincount(byte, minlength=256)).pvalue > 1e-4


def test_bytes_are_uniform_and_independent(words):
    assert words.dtype == np.uint32
    for shift in range(0, 25, 4):
        assert_uniform(words >> shift & 255)
    assert_uniform(words & 15 | words >> 28 << 4)


def test_neighbouring_keys_give_unrelated_words(words):
    assert_uniform(words[1:] & 15 | (words[:-1] & 15) << 4)
    assert len(np.unique(words)) > COUNT - 8
