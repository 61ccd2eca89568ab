import jax
import numpy as np
import pytest

from arcade_jax.rl.optimizers import Optimizer


@pytest.mark.parametrize(("name", "low", "high"), [("muon", 0.08, 0.12), ("scaled-muon", 0.7, 1)])
def test_only_scaled_muon_moves_a_faint_input_nearly_as_far_as_the_others(name, low, high):
    strengths = np.repeat(np.float32([0.1, 1]), 100)[:, None]
    gradient = np.random.default_rng(0).normal(size=(200, 4)).astype("f4") * strengths

    def layer(kernel):
        return {"layer": {"kernel": kernel, "bias": kernel[0]}}

    optimizer = Optimizer(name, 1e9)
    first = optimizer.init(layer(0 * gradient))
    moved = jax.jit(optimizer.step)(first, layer(gradient), 1.0).weights["layer"]["kernel"]
    faint, strong = np.linalg.norm(moved.reshape(2, -1), axis=1)
    assert low < faint / strong < high
