"""How far a run has come, beyond its arrays."""

import dataclasses
import math
from collections.abc import Iterable

Sums = dict[str, list[float]]
"""The total and the weight of each of one seed's metrics."""


@dataclasses.dataclass
class Standing:
    """How one seed's training stands."""

    sums: Sums = dataclasses.field(default_factory=dict)  # since its last row of metrics
    best: dict[str, float] = dataclasses.field(default_factory=dict)  # its best evaluation
    top_score: float | None = None
    diverged_at: int | None = None  # the env steps at which it was stopped


def have_stopped(standings: Iterable[Standing], stop_at_score: float | None) -> bool:
    """Whether every seed has either diverged or had that score."""
    goal = math.inf if stop_at_score is None else stop_at_score
    going = (each.top_score for each in standings if each.diverged_at is None)
    return all(score is not None and score >= goal for score in going)
