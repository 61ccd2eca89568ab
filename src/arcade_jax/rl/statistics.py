"""Summaries of episodes and of seeds, on the host."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_Z = 1.96


def summarize(episodes: Mapping[str, Any]) -> dict[str, Any]:
    """Means of all that was recorded of each episode, with spread and 95% intervals."""
    values = {name: np.asarray(value, np.float64) for name, value in episodes.items()}
    score, count = values.pop("score"), len(episodes["score"])
    won = values.pop("success") > 0
    if "length" in values and won.any():
        values["length_of_a_success"] = values["length"][won]
    success, truncated = won.mean(), values.pop("truncated").mean()
    deviation = score.std(ddof=1) if count > 1 else 0.0
    margin = _Z * deviation / np.sqrt(count)
    return {
        "episodes": count,
        "score_mean": float(score.mean()),
        "score_ci95": [float(score.mean() - margin), float(score.mean() + margin)],
        "score_std": float(deviation),
        "score_min": float(score.min()),
        "score_max": float(score.max()),
        "success_rate": float(success),
        "success_ci95": wilson_interval(success, count),
        "truncated_rate": float(truncated),
        **{f"{name}_mean": float(value.mean()) for name, value in values.items()},
    }


def wilson_interval(rate: float, count: int) -> list[float]:
    """A 95% interval for a proportion, which stays honest near 0 and 1 (Wilson, 1927)."""
    spread = _Z**2 / count
    margin = np.sqrt(spread * rate * (1 - rate) + spread**2 / 4)
    ends = (rate + spread / 2 + np.array([-margin, margin])) / (1 + spread)
    return ends.clip(0, 1).tolist()


def bootstrap_interval(samples: ArrayLike) -> np.ndarray:
    """A 95% percentile bootstrap interval, `[2, ...]`, for the mean over the first axis."""
    return np.percentile(_resampled_means(samples, seed=0), [2.5, 97.5], axis=0)


def bootstrap_difference(samples: ArrayLike, baseline: ArrayLike) -> np.ndarray:
    """The same for the difference between the means of two independent groups."""
    differences = _resampled_means(samples, seed=0) - _resampled_means(baseline, seed=1)
    return np.percentile(differences, [2.5, 97.5], axis=0)


def _resampled_means(samples: ArrayLike, *, seed: int) -> np.ndarray:
    samples = np.asarray(samples, np.float64)
    count = len(samples)
    draws = np.random.default_rng(seed).multinomial(count, [1 / count] * count, size=10_000)
    return np.tensordot(draws / count, samples, axes=1)
