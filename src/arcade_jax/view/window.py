"""A window that plays frames at a game's speed."""

import os
from collections.abc import Iterator

import numpy as np

from arcade_jax.errors import InputError, require_extra

_LEAST_HEIGHT = 600
_KEYS = "space: pause   right: step   up, down: speed   escape: close"
_SPEEDS = (0.125, 8.0)

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
with require_extra("window"):
    import pygame


class Window:
    """Open it before the slow work, so that a missing display is reported at once."""

    def __init__(self, title: str) -> None:
        self.title, self.paused, self.speed, self.open = title, False, 1.0, True
        pygame.display.init()
        # With no display, SDL falls back to a driver that draws nowhere.
        unseen = pygame.display.get_driver() in ("offscreen", "dummy")
        if unseen and "SDL_VIDEODRIVER" not in os.environ:
            self.close()
            raise InputError("there is no display; write a video with --out FILE.mp4 instead")

    def play(self, frames: Iterator[np.ndarray], rate: float) -> None:
        """Shows uint8 `[H, W, 3]` frames, `rate` a second, until they end or it is closed."""
        clock, stepping = pygame.time.Clock(), True
        while self.open:
            if stepping or not self.paused:
                if (frame := next(frames, None)) is None:
                    return
                self._draw(frame)
            pygame.display.flip()
            clock.tick(rate * self.speed)
            stepping = self._listen()

    def close(self) -> None:
        pygame.display.quit()

    def _draw(self, frame: np.ndarray) -> None:
        picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
        picture = pygame.transform.scale_by(picture, -(-_LEAST_HEIGHT // len(frame)))
        screen = pygame.display.get_surface() or pygame.display.set_mode(picture.get_size())
        screen.blit(picture, (0, 0))
        pygame.display.set_caption(f"{self.title}   {self.speed:g}x   {_KEYS}")

    def _listen(self) -> bool:
        """Obeys the keys, and returns whether a single step was asked for."""
        events = pygame.event.get()
        pressed = [event.key for event in events if event.type == pygame.KEYDOWN]
        self.open = pygame.K_ESCAPE not in pressed and all(e.type != pygame.QUIT for e in events)
        self.paused ^= pressed.count(pygame.K_SPACE) % 2 == 1
        faster = pressed.count(pygame.K_UP) - pressed.count(pygame.K_DOWN)
        self.speed = float(np.clip(self.speed * 2.0**faster, *_SPEEDS))
        return pygame.K_RIGHT in pressed
