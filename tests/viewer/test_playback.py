"""Pacing and keys, with a scripted window and a clock that moves only when it waits."""

import itertools
import types

import numpy as np
import pytest

from arcade_jax.viewer import playback
from arcade_jax.viewer.keyboard import Keyboard
from arcade_jax.viewer.moment import Decision, Moment
from arcade_jax.viewer.panel import LEAST_HEIGHT, Panel

STEP_COST = 0.03  # seconds


class Script:
    """Stands in for the window and the clock. `taps` maps a time to a key."""

    def __init__(self, taps):
        self.taps, self.now, self.steps, self.started = sorted(taps.items()), 0.0, [], False

    def height(self, picture):
        return LEAST_HEIGHT

    def show(self, picture, side):
        pass

    def keys(self, timeout):
        if not self.started:
            return []
        if self.taps[0][0] > self.now + timeout:
            self.now += max(timeout, 0)
            return []
        time, key = self.taps.pop(0)
        self.now = max(time, self.now)
        return [(key, True), (key, False)]


@pytest.fixture
def run(monkeypatch):
    def run(taps, *, length=100, death=None, keyboard=None):
        """Returns the panel, and the time, episode, step and action of each moment."""
        script, count, panel = Script(taps), itertools.count(), Panel("test", [])
        monkeypatch.setattr(playback, "time", types.SimpleNamespace(monotonic=lambda: script.now))
        picture = np.zeros((4, 4, 3), np.uint8)

        def episode():
            number, script.started = next(count), True
            for step in range(length + 1):
                action = keyboard.action() if keyboard and step else None
                script.steps.append((round(script.now, 2), number, step, action))
                script.now += STEP_COST
                yield Moment(picture, 10 * number, step, step == length, number == 1, step == death)

        rehearsal = iter([Moment(picture, 0, 0)])
        playback.Playback(script, panel, episode, 10, keyboard).run(rehearsal)
        return panel, script.steps

    return run


def times(steps):
    return [step[0] for step in steps]


def test_the_time_that_a_step_takes_does_not_slow_the_game(run):
    assert times(run({0.45: "escape"})[1]) == [0, 0.1, 0.2, 0.3, 0.4]


def test_keys_pause_step_and_change_the_speed(run):
    taps = {0.15: "space", 1: "right", 2: "right", 2.5: "up", 3: "space", 3.2: "escape"}
    assert times(run(taps)[1]) == [0, 0.1, 1, 2, 3, 3.08, 3.13, 3.18]


def test_an_ending_stays_a_while_and_is_counted_but_a_skipped_episode_is_not(run):
    panel, steps = run({3.45: "r", 4: "escape"}, length=2)
    starts = [(time, episode) for time, episode, step, _ in steps if step == 0]
    assert starts == [(0, 0), (1.7, 1), (3.4, 2), (3.45, 3)]
    assert (panel.scores, panel.successes) == ([0, 10, 30], [False, True, False])


def test_a_person_starts_each_episode_and_each_life_with_a_key(run):
    taps = {1: "left", 1.05: "right", 3: "left", 3.05: "r", 4: "right", 4.05: "escape"}
    _, steps = run(taps, death=2, keyboard=Keyboard(("stay", "left", "right")))
    assert steps == [
        (0, 0, 0, None),
        (1, 0, 1, 1),
        (1.13, 0, 2, 2),
        (3, 0, 3, 1),
        (3.05, 1, 0, None),
        (4, 1, 1, 2),
    ]


@pytest.mark.parametrize(
    ("preferences", "action_values", "share"),
    [([0.25, 0.75], False, 0.25), ([-3, -5], True, 1), ([np.nan, np.nan], False, 0)],
)
def test_the_chosen_actions_bar_is_as_long_as_its_share(preferences, action_values, share):
    panel = Panel("test", [], ("zero", "one"), action_values)
    moment = Moment(np.zeros((4, 4, 3)), 0, 0, decision=Decision(0, np.array(preferences), 1.0))
    panel.note(moment)
    lit = (panel.draw(moment, "", LEAST_HEIGHT) == (0xFF, 0xD2, 0x3F)).all(axis=-1)
    assert lit.sum(axis=1).max() == pytest.approx(96 * share, abs=1)
