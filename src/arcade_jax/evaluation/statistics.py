"""Summaries of episodes and of seeds, on the host.

An interval is `[low, high]`, or `[None, None]` if the samples cannot give one.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy  # it loads `stats`, which is slow, on first use
from numpy.typing import ArrayLike

type Interval = list[float | None]

_ALPHA = 0.05
_ROUNDING = 1e-12  # samples whose relative range is within this are identical


def summarize(episodes: Mapping[str, Any]) -> dict[str, Any]:
    """Means of all that was recorded of each episode, with spread and 95% intervals."""
    values = {name: np.asarray(value, np.float64) for name, value in episodes.items()}
    score = values.pop("score")
    summary = {
        "episodes": len(score),
        "score_mean": float(score.mean()),
        "score_ci95": mean_interval(score),
        "score_std": float(score.std(ddof=1)) if len(score) > 1 else None,
        "score_min": float(score.min()),
        "score_max": float(score.max()),
    }
    if "success" in values:
        won = values.pop("success") > 0
        summary["success_rate"] = float(won.mean())
        summary["success_ci95"] = rate_interval(int(won.sum()), len(won))
        if "length" in values and won.any():
            values["length_of_a_success"] = values["length"][won]
    summary["truncated_rate"] = float(values.pop("truncated").mean())
    return summary | {f"{name}_mean": float(value.mean()) for name, value in values.items()}


def rate_interval(successes: int, count: int) -> Interval:
    """Clopper and Pearson's 95% interval for a proportion, which covers at every true rate."""
    if count < 2:
        return [None, None]
    return list(map(float, scipy.stats.binomtest(successes, count).proportion_ci(1 - _ALPHA)))


def mean_interval(samples: ArrayLike, low: float = -np.inf, high: float = np.inf) -> Interval:
    """Student's 95% interval for a mean that is known to lie from `low` to `high`."""
    if np.size(samples) < 2:
        return [None, None]
    return _around(np.asarray(samples).mean(), margin(samples), low, high)


def difference_interval(samples: ArrayLike, baseline: ArrayLike, comparisons: int = 1) -> Interval:
    """Banerjee's interval for the difference between the means of two independent groups.

    It covers whatever the groups' sizes and variances. Welch's does not: with 2 samples against
    10, it misses in up to 11% of trials. Samples may tie by chance, so a group of identical ones
    is given the other group's deviation.

    Args:
        samples: `[N]`.
        baseline: `[M]`, whose mean is subtracted.
        comparisons: How many such intervals must hold together at 95%, by Bonferroni's bound.
    """
    groups = np.asarray(samples), np.asarray(baseline)
    if min(map(len, groups)) < 2:
        return [None, None]
    deviations = [_deviation(group) for group in groups]
    margins = [
        _margin(own or max(deviations), len(group), _ALPHA / comparisons)
        for group, own in zip(groups, deviations, strict=True)
    ]
    return _around(groups[0].mean() - groups[1].mean(), np.hypot(*margins))


def margin(samples: ArrayLike) -> np.ndarray:
    """Half the width of Student's interval, `[...]`, for `[N >= 2, ...]`; 0 if all are the same."""
    samples = np.asarray(samples)
    return _margin(_deviation(samples), len(samples), _ALPHA)


def _deviation(samples: np.ndarray) -> np.ndarray:
    identical = np.ptp(samples, axis=0) <= _ROUNDING * np.abs(samples).max(0)
    return np.where(identical, 0, samples.std(0, ddof=1))


def _margin(deviation: np.ndarray, count: int, alpha: float) -> np.ndarray:
    quantile = scipy.special.stdtrit(count - 1, 1 - alpha / 2)  # of Student's t
    return quantile * deviation / np.sqrt(count)


def _around(mean: float, half: np.ndarray, low: float = -np.inf, high: float = np.inf) -> Interval:
    """Identical samples say nothing of the spread, so a width of 0 is no interval."""
    return np.clip([mean - half, mean + half], low, high).tolist() if half > 0 else [None, None]
