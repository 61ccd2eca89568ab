import jax
import pytest

import arcade_jax
from arcade_jax import pretrained
from arcade_jax.storage import checkpoints

SHIPPED = pretrained.policies()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "params", "episodes", "measure", "reported"),
    [
        ("pacman-ppo", {}, 1000, "success", 0.9992),
        ("pacman-ppo-grid", {}, 300, "success", 0.978),
        ("pacman-ppo-masked", {}, 100, "success", 1),
        ("pong-ppo-cnn", {}, 30, "score", 19.25),
        ("snake-ppo-pixels", {}, 100, "score", 93.7),
        ("platformer-ppo-pixels", {}, 320, "success", 0.965),
        ("pacman-ppo-arcade", {}, 100, "score", 39_087),
        ("pong-ppo", {"difficulty": 3}, 100, "score", 20.6),
        ("pong-ppo-pixels", {}, 50, "score", 19.8),
        ("pacman-dream", {}, 200, "success", 0.715),
        ("pacman-dream-grid", {}, 200, "success", 0.57),
        ("pacman-dream-rssm", {}, 100, "score", 2494),
        ("snake-dream", {}, 100, "score", 87.2),
        ("pong-dream-100k", {}, 10, "score", 18.6),
        ("pong-dream", {}, 50, "score", 18.3),
        ("pong-dqn", {}, 1000, "score", 9.77),
        ("snake-dqn", {}, 1000, "score", 23.6),
        ("snake-ppo", {}, 400, "success", 0.917),
    ],
)
def test_a_shipped_policy_scores_what_the_results_say(name, params, episodes, measure, reported):
    """The reported figure is a sample's too, so the interval is widened by half."""
    low, high = arcade_jax.evaluate(name, episodes=episodes, **params)[f"{measure}_ci95"]
    assert low - (high - low) / 4 <= reported <= high + (high - low) / 4


def test_the_shipped_platformer_policy_clears_every_level():
    assert arcade_jax.evaluate("platformer-ppo", episodes=640)["levels_cleared"] == 32


@pytest.mark.parametrize(
    "name",
    [
        "pong-ppo",
        pytest.param("pong-ppo-pixels", marks=pytest.mark.slow),
        pytest.param("pong-ppo-cnn", marks=pytest.mark.slow),
    ],
)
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


def test_all_shipped_policies_stay_under_25_mb():
    files = [file for folder in SHIPPED.values() for file in folder.rglob("*") if file.is_file()]
    assert 0 < sum(file.stat().st_size for file in files) < 25e6
