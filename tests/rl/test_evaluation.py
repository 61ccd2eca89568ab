import jax
import numpy as np
import pytest
from probes import small_learner

from arcade_jax.evaluation.statistics import summarize
from arcade_jax.rl.evaluation import play_episodes


def untrained(**settings):
    learner, inputs = small_learner(**settings)
    return learner.export(jax.jit(learner.init)(jax.random.key(0), inputs), inputs)


def test_short_episodes_are_not_favoured():
    lengths = play_episodes(jax.random.key(0), untrained(env="uneven"), 2000)["length"]
    assert set(lengths.tolist()) == {2, 100}
    assert lengths.mean() == pytest.approx(51, abs=4)


def test_an_endless_game_ends_as_truncated():
    policy = untrained(params={"length": 10**9, "limit": 7, "step_reward": 2})
    summary = summarize(play_episodes(jax.random.key(0), policy, 5))
    assert (summary["truncated_rate"], summary["length_mean"], summary["return_mean"]) == (1, 7, 14)


def test_greedy_takes_the_likeliest_action_and_sampling_follows_the_probabilities():
    policy, obs = untrained(), np.float32([1, 1, 0])
    policy.weights["policy_head"]["bias"] += np.float32([0, 1])
    probabilities, _ = policy.predict(carry := policy.initial_carry(), obs)
    keys = jax.random.split(jax.random.key(0), 4000)
    sampled, greedy = (
        jax.vmap(lambda key, greedy=greedy: policy.act(key, carry, obs, greedy=greedy)[1])(keys)
        for greedy in (None, True)
    )
    assert sampled.mean() == pytest.approx(float(probabilities[1]), abs=0.03)
    assert 0.6 < probabilities[1] < 0.8
    assert greedy.all()
