import contextlib

import numpy as np

from arcade_jax.cli.main import main
from arcade_jax.view.window import Window, pygame


def test_keys_pause_step_and_close(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    keys = iter([None, "SPACE", None, "RIGHT", "UP", "SPACE", "ESCAPE"])
    shown = []

    def look_and_press():
        shown.append(pygame.display.get_surface().get_at((0, 0)).r)
        if name := next(keys):
            pygame.event.post(pygame.Event(pygame.KEYDOWN, key=getattr(pygame, f"K_{name}")))

    monkeypatch.setattr(pygame.display, "flip", look_and_press)
    with contextlib.closing(Window("test")) as window:
        window.play((np.full((30, 20, 3), step, np.uint8) for step in range(100)), 1000)
    assert shown == [0, 1, 1, 1, 2, 2, 3]
    assert window.speed == 2


def test_with_no_display_the_error_names_the_flag_for_a_file(monkeypatch, capsys):
    monkeypatch.delenv("SDL_VIDEODRIVER", raising=False)
    monkeypatch.setattr(pygame.display, "init", lambda: None)
    monkeypatch.setattr(pygame.display, "get_driver", lambda: "offscreen")
    assert main(["watch", "pacman-ppo"]) != 0
    assert "--out" in capsys.readouterr().err
