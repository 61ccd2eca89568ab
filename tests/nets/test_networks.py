import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import arcade_jax
from arcade_jax.config.overrides import from_settings
from arcade_jax.envs.env import blank
from arcade_jax.nets import conv
from arcade_jax.nets.actor_critic import build_network
from arcade_jax.nets.conv import Conv
from arcade_jax.nets.torsos import Centroids

KEY = jax.random.key(0)


def config(**settings):
    return from_settings(settings).model


@pytest.mark.parametrize(
    ("kernel", "stride", "padding"), [(3, 1, 1), (3, 2, 1), (8, 4, 0), (4, 2, 0)]
)
@pytest.mark.parametrize("count", [2, 34], ids=["whole", "in chunks"])
def test_conv_and_its_gradient_equal_flaxs(monkeypatch, kernel, stride, padding, count):
    monkeypatch.setattr(conv, "_CACHED_VALUES", 12_000)
    image = jax.random.normal(KEY, (count, 21, 18, 3))
    ours, theirs = Conv(5, kernel, stride, padding), nn.Conv(5, (kernel,) * 2, stride, padding)
    weights = ours.init(KEY, image)

    def with_gradients(layer):
        def loss(weights, image):
            return jnp.sin(layer.apply(weights, image)).sum()

        return jax.jit(jax.value_and_grad(loss, (0, 1)))(weights, image)

    tolerance = 1e-3 * count / 2  # the gradient is a sum over the images
    chex.assert_trees_all_close(with_gradients(ours), with_gradients(theirs), atol=tolerance)
    assert ("scan" in str(jax.make_jaxpr(ours.apply)(weights, image))) == (count > 2)


@pytest.mark.parametrize(("platform", "native"), [("cpu", False), ("cuda", True)])
def test_conv_is_native_only_on_an_accelerator(platform, native):
    layer, image = Conv(4, 3), jnp.ones((1, 8, 8, 2))
    traced = jax.jit(jax.grad(lambda w: layer.apply(w, image).sum())).trace(layer.init(KEY, image))
    text = traced.lower(lowering_platforms=(platform,)).as_text()
    assert ("stablehlo.convolution" in text) == native


def test_per_action_treats_all_actions_alike():
    env = arcade_jax.make("pacman")
    network = build_network(config(network="per_action", hidden=(8, 8), head_hidden=(8,)), env)
    weights = network.initial_weights(KEY, env)
    obs = jax.tree.map(lambda spec: jax.random.uniform(KEY, (3, *spec.shape)), env.observation_spec)
    order = np.array([2, 0, 3, 1])
    logits, value = network.run(weights, obs)
    shuffled = network.run(weights, obs | {"moves": obs["moves"][:, order]})
    chex.assert_trees_all_close(shuffled, (logits[:, order], value), atol=1e-6)
    assert np.ptp(logits, axis=1).min() > 1e-5


def test_centroids_find_things_on_a_striped_background():
    image = np.tile(np.uint8(40 + np.arange(20))[:, None, None], (1, 1, 10, 2))
    image[0, 0, 2] = 255  # cropped away
    image[0, 6:8, 1, 0] += 51
    image[0, 12, 7:9, 1] += np.uint8([51, 153])
    moments = Centroids((8,), crop=(0.25, 0.75), strips=(0.5,)).moments(image)[0]
    expected = np.zeros((3, 2, 2))
    expected[:, 0, 0] = 0.4 / 1.4, 2 * 1.5 / 10 - 1, 2 * 1.5 / 10 - 1
    expected[:, 1, 1] = 0.8 / 1.8, 2 * 7 / 10 - 1, 2 * 8.25 / 10 - 1
    np.testing.assert_allclose(moments, expected, atol=0.005)


def test_bfloat16_keeps_float32_weights_and_outputs():
    env = arcade_jax.make("pong", obs="pixels")
    network = build_network(config(network="cnn", hidden=8, compute_dtype="bfloat16"), env)
    weights = jax.eval_shape(lambda: network.initial_weights(KEY, env))
    outputs = jax.eval_shape(network.run, weights, blank(env.observation_spec, 1))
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
    weights = build_network(config(network="wide", hidden=5), env).initial_weights(KEY, env)
    assert weights["policy_head"]["kernel"].shape == (10, 6)


def test_a_registered_torsos_own_settings_are_read_from_text_and_stored():
    class Tapered(nn.Module):
        widths: tuple[int, ...] = (4,)
        squash: bool = True

        @nn.compact
        def __call__(self, obs):
            for width in self.widths:
                obs = nn.Dense(width)(obs)
            return nn.tanh(obs) if self.squash else obs

    arcade_jax.register("tapered", Tapered)
    given = dict(network="tapered", widths=["6", "3"], squash="false")
    learner, _ = arcade_jax.make_learner("pong-ppo", **given)
    assert (learner.network.torso.widths, learner.network.torso.squash) == ((6, 3), False)
    assert from_settings(learner.run.settings("json")) == learner.run
    with pytest.raises(arcade_jax.InputError, match=r"hidden.*network"):
        arcade_jax.make_learner("pong-ppo", **given, hidden=8)
    with pytest.raises(arcade_jax.InputError, match=r"squash.*network tapered"):
        arcade_jax.make_learner("pong-ppo", squash=False)
