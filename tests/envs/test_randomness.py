import jax
import numpy as np
import pytest
from scipy import stats

from arcade_jax.envs.randomness import random_word, uniform

COUNT = 2**16


@pytest.fixture(scope="module", params=["split", "consecutive seeds"])
def keys(request):
    if request.param == "split":
        return jax.random.split(jax.random.key(0), COUNT)
    return jax.vmap(jax.random.key)(np.arange(COUNT))


@pytest.fixture(scope="module")
def words(keys):
    return draw(random_word, keys)


def draw(function, keys, stream=0):
    return np.asarray(jax.jit(jax.vmap(function, (0, None)), static_argnums=1)(keys, stream))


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


def test_streams_of_one_key_are_independent(keys, words):
    other = draw(random_word, keys, stream=1)
    for shift in (0, 14, 28):
        assert_uniform(words >> shift & 15 | (other >> shift & 15) << 4)


def test_uniform_fills_the_unit_interval_evenly(keys):
    numbers = draw(uniform, keys, stream=2)
    assert numbers.dtype == np.float32
    assert 0 <= numbers.min() < numbers.max() < 1
    assert_uniform((numbers * 256).astype(int))
