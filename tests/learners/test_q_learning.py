import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from probes import SMALL, fit, late, small_learner

import arcade_jax
from arcade_jax.config.presets import PRESETS
from arcade_jax.rl.replay import Frames, Replay

KEY = jax.random.key(0)
Q = dict(reward_scaling="none", final_epsilon=0.3, batch_size=64, warm_up_steps=0, target_period=10)
LEARNERS = {
    "dqn": dict(learner="dqn"),
    "rainbow": dict(learner="dqn", double=True, dueling=True, n_step=3),
    "pqn": dict(learner="pqn", layer_norm=True, q_lambda=0.3),
}


def action_values(policy, obs):
    return policy.think(KEY, policy.initial_carry(), np.float32(obs), False)[1]


@pytest.mark.parametrize("settings", LEARNERS.values(), ids=LEARNERS)
def test_it_learns_the_discounted_value_of_each_action_and_past_a_time_limit(settings):
    params = [{"length": 2}, {"length": 10**9, "limit": 4, "step_reward": 1}]
    (prized, _), (endless, _) = fit(400, params, gamma=0.5, **Q, **settings)
    for cue in (0, 1):
        expected = 0.5 * np.eye(2)[cue]
        np.testing.assert_allclose(action_values(prized, [cue, 0, 0]), expected, atol=0.05)
        np.testing.assert_allclose(action_values(endless, [cue, 0, 0]), 2, atol=0.1)


@pytest.mark.parametrize(("preset", "obs"), [("snake", "vector"), ("pong", "image")])
def test_a_reference_recipe_learns_a_small_game(preset, obs):
    settings = PRESETS[f"{preset}-dqn-reference"].settings
    names = ("learner", "optimizer", "network", "max_gradient_norm", "gamma", "reward_scaling")
    recipe = {name: settings[name] for name in names if name in settings}
    cnn = dict(channels=4, kernels=3, strides=2, padding=1, frame_stack=4 if obs == "image" else 1)
    [(_, metrics)] = fit(obs=obs, target_period=1, **recipe, **cnn)
    assert late(metrics, "train/success") > 0.95


@pytest.mark.parametrize("double", [False, True])
def test_n_step_targets_and_stacks_equal_a_python_loop(double):
    depth, steps, gamma, count = 3, 4, 0.9, 200
    learner, _ = small_learner(
        learner="dqn", obs="image", frame_stack=depth, n_step=steps, gamma=gamma, double=double
    )
    rng, shape = np.random.default_rng(0), (depth + steps, count)
    first = rng.random(shape) < 0.25
    terminated = np.roll(first, -1, axis=0) & (rng.random(shape) < 0.5)
    obs = rng.integers(256, size=(*shape, 6, 6, 1), dtype=np.uint8)
    window = Frames(obs, rng.integers(2, size=shape), rng.normal(size=shape), first, terminated)
    online, target = (
        jax.tree.map(lambda leaf: 5 * leaf, learner.network.initial_weights(key, learner.env))
        for key in jax.random.split(KEY)
    )
    replay = Replay.empty(learner.buffer.specs, rows=shape[0], envs=count).insert(
        window, learner.buffer.specs
    )
    places = np.arange(first.size).reshape(count, -1)
    samples = jax.jit(learner.buffer.read)(replay, places)
    returns = jax.jit(learner.target)(online, target, samples)

    def stack(run, step):
        began = max(i for i in range(step + 1) if i == 0 or first[i, run])
        return np.dstack([obs[max(i, began), run] for i in range(step - depth + 1, step + 1)])

    rewards, discounts, following = np.zeros(count), np.ones(count), []
    for run in range(count):
        for step in range(depth, depth + steps):
            rewards[run] += discounts[run] * window.reward[step, run]
            discounts[run] *= gamma * (not terminated[step, run])
            if step + 1 == depth + steps or first[step + 1, run]:
                break
        following.append(stack(run, step))
    values, choices = (learner.network.run(w, np.array(following))[0] for w in (target, online))
    value = values[np.arange(count), (choices if double else values).argmax(axis=1)]
    np.testing.assert_allclose(returns, rewards + discounts * value, atol=1e-4)
    np.testing.assert_array_equal(samples.obs, [stack(run, depth - 1) for run in range(count)])
    np.testing.assert_array_equal(samples.mask, ~first[depth])
    np.testing.assert_array_equal(samples.action, window.action[depth])


@pytest.mark.parametrize("envs", [1, 7, 1024])
def test_the_target_is_synced_by_gradient_steps_whatever_the_env_count(envs):
    settings = Q | dict(learner="dqn", num_envs=envs, minibatches=3, target_period=7)
    [(_, metrics)] = fit(10, **settings)
    assert metrics["value/target_syncs"].total.sum() == 30 // 7


def test_nothing_is_learned_during_the_warm_up_and_epsilon_follows_the_run():
    settings = dict(warm_up_steps=128 * 4, final_epsilon=0.2, epsilon_anneal=0.4)
    [(_, metrics)] = fit(10, learner="dqn", **settings)
    assert (metrics["loss/value"].weight > 0).tolist() == [False] * 3 + [True] * 7
    expected = jnp.array([1, 0.8, 0.6, 0.4] + [0.2] * 6)
    np.testing.assert_allclose(metrics["schedule/epsilon"].total, expected, atol=1e-6)


def test_a_replay_that_would_not_fit_is_refused_with_its_size(tmp_path):
    with pytest.raises(arcade_jax.InputError, match=r"replay_capacity .* takes 1607\.0 GB"):
        arcade_jax.train("pong-dqn", run_dir=tmp_path / "run", replay_capacity=10**9)
    with pytest.raises(arcade_jax.InputError, match="replay_capacity must be at least"):
        arcade_jax.train("pong-dqn", run_dir=tmp_path / "run", replay_capacity=10)
    assert not (tmp_path / "run").exists()


def test_a_resume_brings_back_the_replay_and_ends_bit_for_bit(tmp_path):
    # With nothing annealed, a short run that is extended must equal a long one.
    steady = dict(learning_rate_anneal=0, epsilon_anneal=0, replay_capacity=512, quiet=True)
    settings = SMALL | Q | LEARNERS["rainbow"] | steady
    for name, updates in [("whole", 12), ("halves", 6)]:
        arcade_jax.train(
            "pacman-ppo", run_dir=tmp_path / name, **settings | {"total_steps": 128 * updates}
        )
    arcade_jax.resume(tmp_path / "halves", total_steps=128 * 12, quiet=True)
    whole, halves = (arcade_jax.load_policy(tmp_path / n, final=True) for n in ("whole", "halves"))
    chex.assert_trees_all_equal(whole.weights, halves.weights)
