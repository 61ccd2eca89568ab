import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import rlax
import scipy.special
from probes import build_learner, fit, late, small_learner

from arcade_jax import InputError
from arcade_jax.config import overrides, presets
from arcade_jax.learners.ppo import Batch
from arcade_jax.nets.memory import Memory
from arcade_jax.rl.evaluation import play_episodes

KEY = jax.random.key(0)


@pytest.mark.parametrize("optimizer", ["adam", "muon", "scaled-muon"])
def test_it_learns_a_delayed_prize_and_its_discounted_value(optimizer):
    [(policy, _)] = fit(
        params=[{"length": 2}], gamma=0.5, reward_scaling="none", optimizer=optimizer
    )
    for cue in (0, 1):
        probabilities, value = policy.predict(policy.initial_carry(), np.float32([cue, 0, 0]))
        assert probabilities[cue] > 0.95
        assert value == pytest.approx(0.5, abs=0.05)


def test_a_time_limit_does_not_cut_the_value_short():
    params = {"length": 10**9, "limit": 3, "step_reward": 1}
    [(policy, _)] = fit(params=[params], gamma=0.8, reward_scaling="none", learning_rate=0.03)
    assert policy.predict(policy.initial_carry(), np.float32([0, 0, 0]))[1] == pytest.approx(
        5, abs=0.2
    )


@pytest.mark.parametrize("preset", ["pacman-ppo-reference", "pong-ppo-reference"])
def test_a_reference_recipe_learns_a_small_image_game(preset):
    config = presets.resolve(preset, accelerator=False)
    settings = config.settings()
    recipe = {name: settings[name] for name in ("reward_scaling", "curiosity_weight", "clip")}
    cnn = dict(network="cnn", channels=(4, 4), kernels=(3, 3), strides=(1, 2), padding=1)
    [(_, metrics)] = fit(obs="image", frame_stack=4, curiosity_layers=(8, 4), **cnn, **recipe)
    assert late(metrics, "train/success") > 0.95


@pytest.mark.parametrize("optimizer", ["muon", "scaled-muon"])
def test_muon_trains_convolutions(optimizer):
    cnn = dict(network="cnn", channels=(8, 4), kernels=(2, 2), strides=(2, 1))
    [(_, metrics)] = fit(obs="image", optimizer=optimizer, subtract_background=True, **cnn)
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


def random_batch(size, seed=0):
    draw = np.random.default_rng(seed)
    obs, old = np.float32(draw.normal(size=(size, 3))), np.float32(draw.normal(size=(size, 2)))
    action = np.int32(draw.integers(2, size=size))
    value, advantage, target = np.float32(draw.normal(size=(3, size)))
    log_probability = scipy.special.log_softmax(old, axis=1)[np.arange(size), action]
    return Batch(obs, Memory(), None, None, action, old, log_probability, value, advantage, target)


def test_the_loss_and_its_gradient_equal_rlaxs():
    learner, _ = small_learner(
        clip=0.3, value_weight=0.7, entropy_weight=0.2, final_entropy_weight=0
    )
    weights = jax.tree.map(lambda leaf: 20 * leaf, learner.initial_weights(KEY))
    batch, ones = random_batch(64), np.ones(64, np.float32)

    def ours(weights):
        return learner.loss(weights, batch, 0.25)[0].mean()

    def theirs(weights):
        logits, value = learner.network.run(weights, batch.obs)
        ratios = (jax.nn.softmax(logits) / jax.nn.softmax(batch.logits))[
            np.arange(64), batch.action
        ]
        policy_loss = rlax.clipped_surrogate_pg_loss(ratios, batch.advantage, 0.3)
        value_loss = 2 * rlax.l2_loss(value, batch.target).mean()
        return policy_loss + 0.7 * value_loss + 0.15 * rlax.entropy_loss(logits, ones)

    assert 0.2 < learner.loss(weights, batch, 0)[1]["policy/clipped"].mean() < 0.9
    both = (jax.jit(jax.value_and_grad(loss))(weights) for loss in (ours, theirs))
    chex.assert_trees_all_close(*both, rtol=1e-4, atol=1e-4)


def test_reset_steps_leave_the_gradient_alone():
    learner, _ = small_learner()
    network, mask = (
        learner.optimizer.init(learner.initial_weights(KEY)),
        np.float32([1, 0, 1, 1, 0, 1]),
    )
    loss = functools.partial(learner.loss, progress=0)

    @jax.jit
    def step(junk):
        batch = jax.tree.map(lambda a, b: jnp.where(mask, a.T, b.T).T, random_batch(6), junk)
        return learner.optimizer.apply_gradients(loss, network, batch, rate=1, mask=mask)

    chex.assert_trees_all_equal(step(random_batch(6, seed=1)), step(random_batch(6, seed=2)))
    moved = step(random_batch(6))[0].weights["policy_head"]["kernel"]
    assert (moved != network.weights["policy_head"]["kernel"]).any()


def test_a_loss_that_was_broadcast_by_mistake_is_refused():
    learner, _ = small_learner()
    network = learner.optimizer.init({"w": jnp.ones(4)})
    with pytest.raises(InputError, match=r"the loss must have a value for each sample, \(4,\)"):
        learner.optimizer.apply_gradients(
            lambda w, _: (w["w"] - w["w"][:, None], {}), network, None, rate=1, mask=jnp.ones(4)
        )


@pytest.mark.parametrize(
    ("memory", "least", "most"),
    [
        ({}, 0.35, 0.65),
        ({"recurrent": 8}, 0.95, 1),
        ({"previous_actions": 2}, 0.95, 1),
        ({"previous_actions": 2, "previous_actions_hidden": 8}, 0.95, 1),
    ],
)
def test_only_a_network_with_a_memory_recalls_a_cue(memory, least, most):
    [(policy, _)] = fit(400, [{"length": 3}], env="recall", **memory)
    assert least <= play_episodes(KEY, policy, 500)["success"].mean() <= most


def test_with_a_memory_and_episodes_that_end_the_first_ratios_are_1():
    memory = dict(recurrent=8, previous_actions=3)
    learner, inputs = small_learner(params={"length": 4}, learning_rate=0, **memory)
    state = jax.jit(learner.init)(KEY, inputs)
    state.weights["policy_head"]["kernel"] *= 1000  # so that any slip in the memory shows
    for _ in range(3):
        state, metrics = jax.jit(learner.update)(state, inputs)
        assert metrics["policy/kl"].value == pytest.approx(0, abs=1e-6)
        assert metrics["train/length"].weight > 0


@pytest.mark.parametrize(
    ("preset", "millions"),
    [
        ("pacman-ppo-reference", 4.2),
        ("pong-ppo-reference", 1.7),
        ("platformer-ppo-reference", 2.34),
    ],
)
def test_reference_networks_have_the_published_size(preset, millions):
    config = overrides.override(presets.resolve(preset, accelerator=False), {"num_envs": 16})
    learner, inputs = build_learner(config)
    weights = jax.eval_shape(learner.init, KEY, inputs).weights
    size = sum(leaf.size for leaf in jax.tree.leaves(weights)) / 1e6
    assert size == pytest.approx(millions, abs=0.05)


def test_two_seeds_differ_in_exploration_and_in_their_second_episodes():
    learner, inputs = small_learner(learning_rate=0, rollout_steps=2)

    @jax.jit
    def play(key):
        state = learner.init(key, inputs)
        state = state.replace(network=learner.init(jax.random.key(9), inputs).network)
        acted = learner.update(state, inputs)[0]  # one episode, and the start of the next
        return (
            state.games.state.game["cue"],
            acted.games.state.game["cue"],
            acted.scaler.moments.mean,
        )

    (first, second, paid), (other_first, other_second, other_paid) = map(
        play, jax.random.split(jax.random.key(0))
    )
    assert (first != second).any()
    assert (first != other_first).any()
    assert (second != other_second).any()
    assert paid != other_paid
