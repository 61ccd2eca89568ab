"""One step of an episode, as windows and videos are given it."""

import dataclasses

import numpy as np


@dataclasses.dataclass(frozen=True)
class Decision:
    """What a policy makes of a frame."""

    action: int
    preferences: np.ndarray  # float32 [A]; probabilities, or a Q learner's action values
    value: float


@dataclasses.dataclass(frozen=True)
class Moment:
    """A picture, and how the episode stands in it."""

    picture: np.ndarray  # uint8 [H, W, 3]
    score: float
    steps: int
    last: bool = False
    success: bool = False
    died: bool = False  # a life has just been lost
    level: str = ""
    decision: Decision | None = None
