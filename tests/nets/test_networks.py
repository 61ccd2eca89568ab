import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import arcade_jax
from arcade_jax.config.schema import ModelConfig
from arcade_jax.nets.actor_critic import blank_observation, build_network
from arcade_jax.nets.conv import Conv
from arcade_jax.nets.torsos import Lines

KEY = jax.random.key(0)


@pytest.mark.parametrize(
    ("kernel", "stride", "padding"), [(3, 1, 1), (3, 2, 1), (8, 4, 0), (4, 2, 0)]
)
def test_conv_and_its_gradient_equal_flaxs(kernel, stride, padding):
    image = jax.random.normal(KEY, (2, 21, 18, 3))
    ours, theirs = Conv(5, kernel, stride, padding), nn.Conv(5, (kernel,) * 2, stride, padding)
    weights = ours.init(KEY, image)

    def with_gradients(layer):
        def loss(weights, image):
            return jnp.sin(layer.apply(weights, image)).sum()

        return jax.jit(jax.value_and_grad(loss, (0, 1)))(weights, image)

    chex.assert_trees_all_close(with_gradients(ours), with_gradients(theirs), atol=1e-3)


@pytest.mark.parametrize(("platform", "native"), [("cpu", False), ("cuda", True)])
def test_conv_is_native_only_on_an_accelerator(platform, native):
    layer, image = Conv(4, 3), jnp.ones((1, 8, 8, 2))
    traced = jax.jit(jax.grad(lambda w: layer.apply(w, image).sum())).trace(layer.init(KEY, image))
    text = traced.lower(lowering_platforms=(platform,)).as_text()
    assert ("stablehlo.convolution" in text) == native


def test_per_action_treats_all_actions_alike():
    env = arcade_jax.make("pacman")
    network = build_network(ModelConfig(network="per_action", hidden=(8, 8), head_hidden=(8,)), env)
    weights = {"params": network.initial_weights(KEY, env)}
    obs = jax.tree.map(lambda spec: jax.random.uniform(KEY, (3, *spec.shape)), env.observation_spec)
    order = np.array([2, 0, 3, 1])
    logits, value = network.apply(weights, obs)
    shuffled = network.apply(weights, obs | {"moves": obs["moves"][:, order]})
    chex.assert_trees_all_close(shuffled, (logits[:, order], value), atol=1e-6)
    assert np.ptp(logits, axis=1).min() > 1e-5


@pytest.mark.parametrize(("width", "frames"), [(12, 4), (10, 1), (84, 3)])
def test_lines_equal_a_plain_numpy_pooling(width, frames):
    image = np.random.default_rng(0).integers(256, size=(2, 20, width, frames), dtype=np.uint8)
    kept = image[:, 5:15]
    lines = np.hstack([kept.max(1), *(part.max(2) for part in np.array_split(kept, 3, axis=2))])
    expected = (lines - lines.min(1, keepdims=True)).reshape(2, -1)
    np.testing.assert_array_equal(Lines((8,), (0.25, 0.75)).pool(image), expected)


def test_bfloat16_keeps_float32_weights_and_outputs():
    env = arcade_jax.make("pong", obs="pixels")
    network = build_network(ModelConfig(network="cnn", hidden=8, compute_dtype="bfloat16"), env)
    outputs, weights = jax.eval_shape(network.init_with_output, KEY, blank_observation(env))
    chex.assert_type(jax.tree.leaves((outputs, weights)), jnp.float32)
    chex.assert_shape(outputs, [(1, 6), (1,)])


def test_a_registered_torso_gets_the_settings_that_it_names():
    class Wide(nn.Module):
        hidden: tuple

        @nn.compact
        def __call__(self, obs):
            return nn.Dense(2 * self.hidden[0])(obs)

    arcade_jax.register("wide", Wide)
    env = arcade_jax.make("pong")
    weights = build_network(ModelConfig(network="wide", hidden=5), env).initial_weights(KEY, env)
    assert weights["policy_head"]["kernel"].shape == (10, 6)
