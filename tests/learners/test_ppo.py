import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from probes import small_learner

from arcade_jax.config import overrides, presets
from arcade_jax.learners.ppo import Decision, Sample
from arcade_jax.rl.metrics import combine
from arcade_jax.run.assembly import build_learner

KEY = jax.random.key(0)


def fit(updates=200, **settings):
    learner, inputs = small_learner(total_steps=128 * updates, **settings)

    def run(inputs):
        state = learner.init(KEY, inputs)
        return jax.lax.scan(lambda state, _: learner.update(state, inputs), state, length=updates)

    state, metrics = jax.jit(run)(inputs)
    return learner.export(state, inputs), metrics


def late(metrics, name):
    return combine(jax.tree.map(lambda leaf: leaf[-10:], metrics))[name].value


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_it_learns_a_delayed_prize_and_its_discounted_value(optimizer):
    policy, _ = fit(params={"length": 2}, gamma=0.5, reward_scaling="none", optimizer=optimizer)
    for cue in (0, 1):
        probabilities, value = policy.predict((), np.float32([cue, 0, 0]))
        assert probabilities[cue] > 0.95
        assert value == pytest.approx(0.5, abs=0.05)


def test_a_time_limit_does_not_cut_the_value_short():
    params = {"length": 10**9, "limit": 3, "step_reward": 1}
    policy, _ = fit(params=params, gamma=0.8, reward_scaling="none", learning_rate=0.03)
    assert policy.predict((), np.float32([0, 0, 0]))[1] == pytest.approx(5, abs=0.2)


@pytest.mark.parametrize("preset", ["pacman-ppo-reference", "pong-ppo-reference"])
def test_a_reference_recipe_learns_a_small_image_game(preset):
    config = presets.resolve(preset, accelerator=False)
    recipe = {
        name: getattr(config.ppo, name) for name in ("reward_scaling", "curiosity_weight", "clip")
    }
    cnn = dict(network="cnn", channels=(4, 4), kernels=(3, 3), strides=(1, 2), padding=1)
    _, metrics = fit(obs="image", frame_stack=4, curiosity_layers=(8, 4), **cnn, **recipe)
    assert late(metrics, "train/success") > 0.95


def test_muon_trains_convolutions():
    cnn = dict(network="cnn", channels=(8, 4), kernels=(2, 2), strides=(2, 1))
    _, metrics = fit(obs="image", optimizer="muon", subtract_background=True, **cnn)
    assert late(metrics, "train/success") > 0.95


@pytest.mark.parametrize("minibatches", [1, 4])
def test_schedules_follow_the_share_of_the_run(minibatches):
    learner, inputs = small_learner(
        minibatches=minibatches,
        total_steps=128 * 10,
        entropy_weight=0.15,
        final_entropy_weight=0.01,
        entropy_anneal=0.7,
    )
    update, state = jax.jit(learner.update), jax.jit(learner.init)(KEY, inputs)
    for done, rate, entropy in [(0, 0.01, 0.15), (5, 0.005, 0.05), (10, 0, 0.01), (12, 0, 0.01)]:
        _, metrics = update(state.replace(updates=jnp.int32(done)), inputs)
        assert metrics["schedule/learning_rate"].value == pytest.approx(rate, abs=1e-7)
        assert metrics["schedule/entropy_weight"].value == pytest.approx(entropy, abs=1e-6)
        if minibatches == 1:  # so the weights have not moved, and every ratio is 1
            assert metrics["policy/kl"].value == pytest.approx(0, abs=1e-7)


def test_reset_steps_leave_the_gradient_alone():
    learner, _ = small_learner()
    weights = learner.network.initial_weights(KEY, learner.env)
    weight = np.float32([1, 0, 1, 1, 0, 1])

    def gradient(junk):
        noise = np.float32(np.random.default_rng(0).normal(size=(6, 6))) + junk * (1 - weight)
        decision = Decision(noise[:3].T, -abs(noise[3]), noise[4])
        batch = Sample(decision, np.int32([0, 1, 1, 0, 0, 1]), noise[5], weight)
        return jax.grad(learner.loss, has_aux=True)(weights, batch, 0.01)[0]

    chex.assert_trees_all_equal(gradient(0), gradient(3))
    assert abs(gradient(0)["policy_head"]["kernel"]).max() > 0


@pytest.mark.parametrize("preset", [name for name in presets.PRESETS if "dream" not in name])
def test_each_preset_updates_to_a_state_of_the_same_types(preset):
    build_learner(presets.resolve(preset, accelerator=True))
    learner, inputs = build_learner(presets.resolve(preset, accelerator=False))
    state = jax.eval_shape(learner.init, KEY, inputs)
    assert jax.eval_shape(learner.update, state, inputs)[0] == state


@pytest.mark.parametrize(
    ("preset", "millions"), [("pacman-ppo-reference", 4.2), ("pong-ppo-reference", 1.7)]
)
def test_reference_networks_have_the_published_size(preset, millions):
    config = overrides.override(presets.resolve(preset, accelerator=False), {"num_envs": 8})
    learner, inputs = build_learner(config)
    weights = jax.eval_shape(learner.init, KEY, inputs).weights
    assert round(sum(leaf.size for leaf in jax.tree.leaves(weights)) / 1e6, 1) == millions
