"""The window: under SDL's dummy driver, and for real under Xvfb."""

import contextlib
import dataclasses
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import probes
import pytest
from PIL import ImageGrab
from probes import blank_policy

import arcade_jax
from arcade_jax.cli.main import main
from arcade_jax.config import overrides
from arcade_jax.viewer import panel
from arcade_jax.viewer.window import Window, pygame

PATIENCE = 30  # seconds; reached only by a test that fails


@dataclasses.dataclass(frozen=True)
class Walk(probes.Corridor):
    """A corridor in which the walker can stand still."""

    action_names = ("left", "stay", "right")

    def step(self, key, state, action, params):
        return state + action - 1, 0.0

    def time_limit(self, state, params):
        return 10**9


arcade_jax.register("walk", Walk)


def cell(row):
    """Where the corridor's walker is, in a row of the picture as the window enlarges it."""
    lit = np.flatnonzero(np.asarray(row)[:900, 0] == 255)
    return int(lit[0]) // 150 if len(lit) == 75 else None


@pytest.fixture
def xvfb(monkeypatch):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    command = "Xvfb -displayfd 1 -nolisten tcp -noreset -screen 0 1400x800x24"
    with subprocess.Popen(command.split(), stdout=subprocess.PIPE, text=True) as server:
        try:
            monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
            monkeypatch.setenv("SDL_VIDEODRIVER", "x11")
            monkeypatch.setenv("SDL_VIDEO_WINDOW_POS", "0,0")
            yield
        finally:
            server.terminate()


def test_a_person_plays_a_registered_game_in_a_real_window(xvfb):
    def press(key):
        subprocess.run(["xdotool", "mousemove", "50", "50", "key", key], check=True)

    def screen():
        return np.asarray(ImageGrab.grab(xdisplay=os.environ["DISPLAY"]))

    def wait_for(condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def person():
        try:
            wait_for(lambda: cell(screen()[300]) == 1)
            for key, expected in [("Right", 2), ("d", 3), ("Left", 2), ("r", 1)]:
                press(key)
                wait_for(lambda expected=expected: cell(screen()[300]) == expected)
            return screen()
        finally:
            press("Escape")

    with ThreadPoolExecutor(1) as pool:
        screenshot = pool.submit(person)
        assert main(["play", "walk"]) == 0
    side = screenshot.result()[: panel.LEAST_HEIGHT, 900 : 900 + panel.WIDTH]
    assert "#{:02x}{:02x}{:02x}".format(*side[-1, -1]) == panel.BACKGROUND
    assert (side > 200).all(axis=-1).sum() > 500  # lettering


@pytest.fixture
def dummy(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


def test_watch_shows_the_policys_play_until_the_close_button(dummy, monkeypatch):
    policy = blank_policy(overrides.from_settings(probes.SMALL | {"env": "corridor"}))
    weights = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), policy.weights)
    weights["policy_head"]["bias"][:] = np.log([1, 3])
    cells, decisions = [], []

    def look():
        cells.append(cell(pygame.surfarray.array3d(pygame.display.get_surface())[:, 300]))
        if len(decisions) >= 5:
            pygame.event.post(pygame.Event(pygame.QUIT))

    monkeypatch.setattr(pygame.display, "flip", look)
    monkeypatch.setattr(pygame.display, "get_desktop_sizes", lambda: [(1400, 800)])
    monkeypatch.setattr(panel.Panel, "note", lambda _, moment: decisions.append(moment.decision))
    arcade_jax.watch(policy.replace(weights=weights), greedy=True)
    assert list(dict.fromkeys(cells)) == [1, 2, 3, 4, 5]
    np.testing.assert_allclose(decisions[0].preferences, [0.25, 0.75], rtol=1e-5)


def test_a_wide_picture_is_fitted_to_the_desktop(dummy):
    picture = np.zeros((400, 700, 3), np.uint8)
    with contextlib.closing(Window("test", "")) as window:
        window.show(picture, np.zeros((window.height(picture), panel.WIDTH, 3), np.uint8))
        assert pygame.display.get_surface().width < pygame.display.get_desktop_sizes()[0][0]


@pytest.mark.parametrize(
    ("line", "advice"), [("watch pacman-ppo", "--out"), ("play pong", "screen")]
)
def test_with_no_display_the_error_says_so(monkeypatch, capsys, line, advice):
    monkeypatch.delenv("SDL_VIDEODRIVER", raising=False)
    monkeypatch.setattr(pygame.display, "init", lambda: None)
    monkeypatch.setattr(pygame.display, "get_driver", lambda: "offscreen")
    assert main(line.split()) == 2
    error = capsys.readouterr().err
    assert "no display" in error
    assert advice in error


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("play", "GAME --dream is required"),
        ("play pong --dream pong-dream", "not allowed with"),
        ("play pacmen", "did you mean 'pacman'"),
        ("play pacman --difficulty 9", "difficulty must be"),
        ("play snake --levels 1-1", "Snake has none"),
        ("play cue", "Cue has no picture"),
        ("play --dream snake-dqn", "trained in a world model"),
        ("play --dream pong-dream --mode 1", "a dream cannot change mode"),
    ],
)
def test_bad_input_to_play_gets_one_line(dummy, capsys, line, message):
    assert main(line.split()) == 2
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error
