"""Starting from a policy, keeping one's own, and hearing of a run as it goes."""

import shutil

import chex
import jax
import numpy as np
import pytest
from probes import SMALL, SMALL_MODEL, contents, rows, train_small

import arcade_jax
from arcade_jax import InputError, pretrained
from arcade_jax.learners.base import learner_of
from arcade_jax.storage import checkpoints
from arcade_jax.training import choosing, fine_tuning
from arcade_jax.viewer import following


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train_small(tmp_path_factory.mktemp("trained"), hidden=(8, 12))


def fine_tune(path, source, preset="pacman-ppo", **settings):
    given = {name: value for name, value in SMALL.items() if name != "hidden"}
    given |= dict(init_from=source, total_steps=128, quiet=True)
    return arcade_jax.train(preset, run_dir=path, **given | settings)


def test_a_run_starts_from_a_policy_and_does_not_depend_on_it(trained, tmp_path):
    source = shutil.copytree(trained.run_dir, tmp_path / "source")
    result = fine_tune(tmp_path / "run", source, learning_rate=0, seeds=2)
    assert result.config.model.hidden == (8, 12)
    for policy in result.policies:
        chex.assert_trees_all_equal(policy.weights, trained.policies[0].weights)

    shutil.rmtree(source)
    for name in ("checkpoints", "seed-0", "seed-1"):  # as if it had been killed before any save
        shutil.rmtree(tmp_path / "run" / name)
    again = fine_tune(tmp_path / "run", source, learning_rate=0, seeds=2, resume=True)
    chex.assert_trees_all_equal(again.policies[1].weights, trained.policies[0].weights)


def test_a_policy_that_does_not_fit_is_refused_with_the_difference(trained, tmp_path):
    for settings, message in [
        (dict(hidden=(8, 8)), r"kernel is \(12, 2\), where it needs \(8, 2\)|is \(12,\)"),
        (dict(learner="pqn"), "its head is policy, not q"),
        (dict(obs="image"), r"is \(3, 8\), where it needs \(36, 8\)"),
    ]:
        with pytest.raises(InputError, match=message):
            fine_tune(tmp_path / "run", trained.run_dir, **settings)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", pretrained.policies())
def test_each_shipped_policy_fits_its_preset_on_any_device(name):
    for sizes in ("cpu", "accelerator"):
        config = choosing.new_config(name, {"init_from": name}, sizes=sizes)
        fine_tuning.require_fit(learner_of(config))
        assert config.run.init_from == name


def test_dqns_target_network_starts_from_the_policy_too():
    learner, inputs = arcade_jax.make_learner("snake-dqn", replay_capacity=4096)
    weights = arcade_jax.load_policy("snake-dqn").weights
    state = jax.jit(lambda key: learner.with_weights(learner.init(key, inputs), weights))(
        jax.random.key(0)
    )
    chex.assert_trees_all_equal(state.weights, state.algorithm.target.weights, weights)


@pytest.mark.slow
def test_a_shipped_policy_is_fine_tuned_on_other_levels_and_params(tmp_path):
    settings = dict(levels="generated:count=8:seed=3", sticky=0.1, curriculum="none")
    settings |= dict(total_steps=40_000, learning_rate=1e-4, eval_episodes=64, final_episodes=64)
    result = arcade_jax.train(
        "platformer-ppo-level", run_dir=tmp_path, init_from="platformer-ppo", quiet=True, **settings
    )
    assert result.evaluations[0]["success_rate"] > 0.7


@pytest.mark.slow
def test_a_dream_starts_from_both_its_agent_and_its_model(trained, tmp_path):
    settings = SMALL | SMALL_MODEL | dict(teacher=trained.run_dir, model_updates=2, total_steps=128)
    settings |= dict(params={"length": 4}, quiet=True)
    first = arcade_jax.train("pacman-dream", run_dir=tmp_path / "a", **settings)
    still = dict(init_from=first.run_dir, learning_rate=0, model_learning_rate=0, seed=1)
    second = arcade_jax.train("pacman-dream", run_dir=tmp_path / "b", **settings | still)
    chex.assert_trees_all_equal(second.policies[0].weights, first.policies[0].weights)


def test_a_policy_from_ones_own_loop_is_saved_and_loaded(tmp_path):
    learner, inputs = arcade_jax.make_learner("pacman-ppo", **SMALL)

    def run(key):
        state = learner.init(key, inputs)
        state, _ = jax.lax.scan(lambda s, _: learner.update(s, inputs), state, length=60)
        return learner.export(state, inputs)

    both = jax.jit(jax.vmap(run))(jax.random.split(jax.random.key(0)))
    policy = jax.tree.map(lambda leaf: leaf[0], both)
    policy = policy.replace(params=policy.params.replace(length=3), greedy=False)
    for _ in range(2):  # it replaces what it wrote itself
        loaded = arcade_jax.load_policy(arcade_jax.save_policy(policy, tmp_path / "mine"))
    chex.assert_trees_all_equal((loaded.weights, loaded.params), (policy.weights, policy.params))
    scores = arcade_jax.evaluate(tmp_path / "mine", episodes=32)
    assert (scores["length_mean"], scores["action_mode"]) == (3, "sample")
    assert arcade_jax.evaluate(loaded, episodes=32, length=1, greedy=True)["success_rate"] == 1
    assert "env_steps" not in checkpoints.read_record(tmp_path / "mine")
    with pytest.raises(InputError, match="not the weights of one ppo policy"):
        arcade_jax.save_policy(both, tmp_path / "both")


def test_save_policy_replaces_no_run_and_no_policy_of_one(trained):
    before = contents(trained.run_dir)
    for name in ("", "policy", "config.yaml"):
        with pytest.raises(InputError, match="already exists"):
            arcade_jax.save_policy(trained.policies[0], trained.run_dir / name)
    assert contents(trained.run_dir) == before


def test_a_callback_gets_every_row_and_its_error_loses_nothing(trained, tmp_path):
    heard = []

    def hear(row):
        heard.append({name: value for name, value in row.items() if "time/" not in name})
        if len(heard) == 3:
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        train_small(tmp_path, hidden=(8, 12), callback=hear)
    arcade_jax.resume(tmp_path, callback=hear, quiet=True)
    assert heard == [row | {"seed": 0} for row in rows(trained.run_dir)]


def test_a_follower_has_a_policy_from_the_first_evaluation_on(tmp_path, monkeypatch):
    monkeypatch.setattr(following, "_LOOK_SECONDS", 0)
    seen, policies = [], []

    def follow(row):
        follower = following.Follower(tmp_path)
        if follower.wait(lambda _: False):
            policies.append(follower.newer(arcade_jax.load_policy(tmp_path)))
            assert follower.newer(policies[-1]) is None
        seen.append(follower.env_steps)

    train_small(tmp_path, hidden=(8, 12), callback=follow)
    assert seen[:6] == [0] * 5 + [2560]
    follow(None)
    assert seen[-1] == 7680
    first, last = (policy.weights["value_head"]["bias"] for policy in (policies[0], policies[-1]))
    assert np.all(first != last)
