import numpy as np
import pytest

from arcade_jax import Spec
from arcade_jax.world_model import likelihoods


@pytest.mark.parametrize("spec", [Spec((), np.uint8, 0, 255), Spec((), np.int8, -127, 127)])
@pytest.mark.parametrize("error", [-0.002, 0.002])
def test_a_whole_number_survives_a_small_error_either_way(spec, error):
    values = np.arange(spec.low, spec.high + 1).astype(spec.dtype)
    outputs = likelihoods.to_input(spec, values) + error
    np.testing.assert_array_equal(likelihoods.likeliest(spec, outputs), values)
