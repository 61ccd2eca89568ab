import jax
import numpy as np
import pytest

from arcade_jax.envs.arrays import once


@pytest.mark.parametrize("value", [np.True_, np.int32(-3), np.float32(-0.5), np.uint8([0, 255])])
def test_once_keeps_a_value(value):
    np.testing.assert_array_equal(jax.jit(once)(value), value, strict=True)


@pytest.mark.parametrize("shape", [(), (8,)])
def test_once_is_computed_once_with_or_without_a_batch(shape):
    def three_uses(number):
        shared = once(number * number ^ 77)
        return shared + 1, shared * number, shared - number

    program = jax.jit(jax.numpy.vectorize(three_uses)).lower(np.zeros(shape, np.int32)).compile()
    assert program.as_text().count(" xor(") == 1
