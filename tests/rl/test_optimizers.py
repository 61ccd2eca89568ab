import chex
import jax
import numpy as np
import optax
import pytest

from arcade_jax.rl import muon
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


def test_muon_steps_as_optax_does_whatever_the_shapes_that_share_a_batch():
    shapes = [(200, 16), (12, 40), (16, 16), (3, 3, 2, 9), (1, 5), (7, 7)]
    rng = np.random.default_rng(0)
    # The columns' sizes span nine orders of magnitude, and the last matrix is all zeros.
    gradients = [(rng.normal(size=s) * np.logspace(0, -9, s[-1])).astype("f4") for s in shapes]
    gradients[-1] *= 0
    plain = optax.contrib.muon(
        1.0, beta=0.9, consistent_rms=muon.RMS, muon_weight_dimension_numbers=muon.as_matrices
    )
    (theirs, their_state), (ours, our_state) = (
        jax.jit(rule.update)(gradients, rule.init(gradients), gradients)
        for rule in (plain, muon.muon())
    )
    chex.assert_trees_all_close(ours, theirs, atol=0.01)
    chex.assert_trees_all_equal(our_state, their_state)  # which stored runs hold
