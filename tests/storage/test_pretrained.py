import jax
import pytest

import arcade_jax
from arcade_jax import pretrained
from arcade_jax.storage import checkpoints

SHIPPED = pretrained.policies()


@pytest.mark.parametrize(
    ("name", "params", "measure", "least"),
    [
        ("pacman-ppo", {}, "success_rate", 0.98),
        ("pacman-ppo-arcade", {}, "levels_cleared_mean", 9),
        ("pong-ppo", {"difficulty": 3}, "score_mean", 18.5),
        ("pong-ppo-pixels", {}, "score_mean", 19),
        ("pacman-dream", {}, "progress_mean", 220 / 244),
        ("pong-dream", {}, "score_mean", 10),
        ("pong-dqn", {}, "score_mean", 9.5),
        ("snake-dqn", {}, "score_mean", 20.3),
        ("snake-ppo", {}, "success_rate", 0.85),
        ("platformer-ppo", {}, "success_rate", 0.9),
    ],
)
def test_a_shipped_policy_still_plays_well(name, params, measure, least):
    assert arcade_jax.evaluate(name, episodes=50, **params)[measure] >= least


@pytest.mark.parametrize("name", ["pong-ppo", "pong-ppo-pixels"])
def test_a_pong_policy_wins_the_real_game(name):
    scores = arcade_jax.evaluate_in_ale(name, episodes=3)
    assert (scores["success_rate"], scores["episodes"]) == (1, 3)
    assert scores["score_mean"] > 15


def test_a_policy_plays_through_the_public_names():
    policy = arcade_jax.load_policy("pacman-ppo")
    key, env, carry = jax.random.key(0), policy.env, policy.initial_carry()
    state, timestep = env.reset(key, env.default_params)
    act, step = jax.jit(policy.act), jax.jit(env.step)
    for _ in range(10):
        carry, action = act(key, carry, timestep.obs, first=timestep.first)
        state, timestep = step(key, state, action, env.default_params)
    assert timestep.score >= 50


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_policy_says_how_it_was_trained(name):
    record = checkpoints.read_record(SHIPPED[name])
    assert record["command"].split()[:3] == ["arcade-jax", "train", name]
    assert record["device"]
    assert record["seed"] == record["config"]["run"]["seed"]


def test_all_shipped_policies_stay_under_15_mb():
    files = [file for folder in SHIPPED.values() for file in folder.rglob("*") if file.is_file()]
    assert 0 < sum(file.stat().st_size for file in files) < 15e6
