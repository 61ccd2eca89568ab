import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from arcade_jax.evaluation.statistics import (
    difference_interval,
    mean_interval,
    rate_interval,
    summarize,
)

TRIALS = 1500
SEEDS = (2, 3, 5, 10)
NONE = [None, None]


def share_excluding_0(intervals):
    return np.mean([low is not None and not low <= 0 <= high for low, high in intervals])


def share_declared(samples, baselines):
    return share_excluding_0(map(difference_interval, samples, baselines))


@pytest.mark.parametrize("seeds", SEEDS)
def test_the_interval_of_a_mean_covers_95_per_cent(seeds):
    samples = np.random.default_rng(seeds).normal(size=(TRIALS, seeds))
    assert 0.03 <= share_excluding_0(map(mean_interval, samples)) <= 0.07


@pytest.mark.parametrize(
    ("seeds", "others", "spread"),
    [*((n, n, spread) for n in SEEDS for spread in (1, 10)), (2, 5, 3), (2, 10, 3), (10, 3, 0.3)],
)
def test_a_false_difference_is_rare(seeds, others, spread):
    rng = np.random.default_rng(0)
    samples, baselines = rng.normal(0, spread, (TRIALS, seeds)), rng.normal(size=(TRIALS, others))
    assert share_declared(samples, baselines) <= 0.07


@pytest.mark.parametrize("seeds", SEEDS)
def test_a_false_difference_is_rare_when_most_seeds_reach_the_top_score(seeds):
    scores = np.minimum(np.random.default_rng(0).normal(21.5, 2, (2, TRIALS, seeds)), 21)
    assert share_declared(*scores) <= 0.07


@pytest.mark.parametrize(("seeds", "gap"), [(2, 20), (3, 5.5), (5, 2.6), (10, 1.6)])
def test_a_real_difference_is_found(seeds, gap):
    samples, baselines = np.random.default_rng(0).normal(size=(2, 300, seeds))
    assert share_declared(samples + gap, baselines) >= 0.8


@pytest.mark.parametrize("count", [2, 10, 100])
def test_the_interval_of_a_rate_covers_at_every_true_rate(count):
    wins, rates = np.arange(count + 1), np.linspace(0, 1, 2001)[:, None]
    low, high = np.transpose([rate_interval(int(each), count) for each in wins])
    coverage = (stats.binom.pmf(wins, count, rates) * ((low <= rates) & (rates <= high))).sum(1)
    assert 0.95 <= coverage.min() < 0.98


def test_one_sample_or_identical_samples_give_no_interval():
    assert mean_interval([]) == mean_interval([3]) == mean_interval([0, 0]) == NONE
    assert mean_interval([0.1] * 3) == mean_interval([0.1 + 0.2, 0.3]) == NONE
    assert difference_interval([3], [1, 2, 3]) == difference_interval([1, 2, 3], [3]) == NONE
    assert difference_interval([0.1] * 3, [0.7] * 3) == NONE


def test_an_interval_stays_within_what_is_possible():
    assert mean_interval([0.2, 0.9], low=0, high=1) == [0, 1]


def test_few_episodes_get_students_interval():
    summary = summarize({"score": [1, 2, 6], "success": [0, 0, 1], "truncated": [0, 0, 0]})
    assert summary["score_ci95"] == pytest.approx([-3.5724, 9.5724], abs=1e-4)
    assert summary["success_ci95"] == pytest.approx([0.0084, 0.9057], abs=1e-4)


def test_one_episode_has_no_interval_and_no_deviation():
    summary = summarize({"score": [4], "success": [1], "truncated": [0]})
    assert summary["score_ci95"] == summary["success_ci95"] == NONE
    assert (summary["score_mean"], summary["score_std"]) == (4, None)
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary


def test_a_game_without_a_goal_has_no_success():
    summary = summarize({"score": [4, 5], "length": [4, 5], "truncated": [0, 1]})
    assert not [name for name in summary if "success" in name or "progress" in name]
    assert (summary["length_mean"], summary["truncated_rate"]) == (4.5, 0.5)


def test_scipys_statistics_load_only_when_they_are_used():
    code = "import sys, arcade_jax.evaluation.statistics; sys.exit('scipy.stats' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(("seeds", "others"), [(2, 5), (2, 10), (3, 10)])
def test_seeds_that_tie_by_chance_are_not_taken_as_certain(seeds, others):
    scores = np.random.default_rng(0).binomial(4, 0.85, (TRIALS, seeds + others))
    assert share_declared(scores[:, :seeds], scores[:, seeds:]) <= 0.07


def test_seeds_that_are_all_perfect_can_still_be_told_from_poor_ones():
    assert share_declared([[1, 1, 1]], [[0.48, 0.5, 0.53]]) == 1
