import itertools

import chex
import jax
import numpy as np
import pytest
from probes import small_learner

from arcade_jax.rl.rollout import Trajectory


def play(updates, **settings):
    learner, inputs = small_learner(total_steps=128 * updates, **settings)
    chex.clear_trace_counter()
    update = jax.jit(chex.assert_max_traces(learner.update, 1))
    state, rows = jax.jit(learner.init)(jax.random.key(0), inputs), []
    for _ in range(updates):
        state, metrics = update(state, inputs)
        rows.append({name: float(mean.value) for name, mean in metrics.items()})
    return rows


def test_a_schedule_reaches_the_game_on_time_with_one_trace():
    rows = play(
        10, curriculum="schedule", stages=(0, 1, 3), stage_starts=(0, 0.3, 0.7), difficulty=3
    )
    assert [row["curriculum/difficulty"] for row in rows] == [0] * 3 + [1] * 4 + [3] * 3
    assert [row["curriculum/on_target"] for row in rows] == [0] * 7 + [1] * 3
    assert [rows[index]["train/difficulty"] for index in (2, 6, 9)] == [0, 1, 3]


def test_mixed_shares_the_envs_among_the_stages():
    (row,) = play(1, curriculum="mixed", stages=(0, 1, 2, 3))
    assert (row["train/difficulty"], row["curriculum/on_target"]) == (1.5, 0.25)


def test_adaptive_waits_until_the_game_is_learned():
    settings = dict(stage_threshold=0.9, stage_check_steps=1)
    rows = play(80, curriculum="adaptive", stages=(0, 2), **settings)
    moved = [row["curriculum/difficulty"] for row in rows].index(2)
    passed = [row["train/score"] > 0.9 for row in rows[:moved]]
    assert passed[-2:] == [True, True]
    assert not any(map(all, itertools.pairwise(passed[:-1])))


def stages(scores, *, straddling=(), **settings):
    """One env, 10 steps an update, and an episode in each update whose score is not None."""
    base = dict(stage_threshold=15, stage_check_steps=10, stage_check_episodes=1)
    sizes = dict(num_envs=1, rollout_steps=10, curriculum="adaptive", stages=(0, 1, 2))
    curriculum = small_learner(**sizes | base | settings)[0].curriculum
    state, seen = curriculum.init(), []
    for index, score in enumerate(scores):
        first, last = np.array([[index not in straddling]]), np.array([[score is not None]])
        outcome = {"score": np.float32([[score or 0]])}
        state = curriculum.advance(
            state, Trajectory(None, None, None, None, first, last, outcome, None), 0
        )
        seen.append(int(state.stage))
    return seen


@pytest.mark.parametrize(
    ("scores", "settings", "expected"),
    [
        ([16, 15, 16, 16, 16, 16, 16, 16], {}, [0, 0, 0, 1, 1, 2, 2, 2]),
        ([16, None, None, 16], {}, [0, 0, 0, 1]),
        ([None, None, None], {"stage_threshold": -1}, [0, 0, 0]),
        ([16, 16, 16, 16], {"stage_min_steps": 40}, [0, 0, 0, 1]),
        ([0, 0, 0, 0, 0, 0], {"stage_max_steps": 30}, [0, 0, 1, 1, 1, 2]),
        ([20, 12, 20, 12], {"stage_check_episodes": 2}, [0, 0, 0, 1]),
        ([16, 16, 16, 16], {"stage_check_steps": 20}, [0, 0, 0, 1]),
        ([16, 16, 16, 16, 16], {"straddling": [2]}, [0, 1, 1, 1, 2]),
    ],
    ids=["streak", "gaps", "nothing ends", "least", "most", "episodes", "steps", "old episode"],
)
def test_adaptive_rules(scores, settings, expected):
    assert stages(scores, **settings) == expected
