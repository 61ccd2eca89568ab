"""A window that shows a picture beside a panel, and reports keys."""

import os

import numpy as np

from arcade_jax.errors import InputError, require_extra
from arcade_jax.viewer import panel

_LEAST_HEIGHT = 600
_MOST_OF_DESKTOP = 0.92

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
with require_extra("window"):
    import pygame


class Window:
    """Make it before the slow work, so that a missing display is reported at once.

    It appears with the first picture.

    Args:
        title: For the title bar.
        advice: What to tell a person who has no display.
    """

    def __init__(self, title: str, advice: str) -> None:
        try:
            pygame.display.init()
        except pygame.error as error:
            raise InputError(f"there is no display ({error}); {advice}") from error
        # With no display, SDL falls back to a driver that draws nowhere.
        unseen = pygame.display.get_driver() in ("offscreen", "dummy")
        if unseen and "SDL_VIDEODRIVER" not in os.environ:
            self.close()
            raise InputError(f"there is no display; {advice}")
        if pygame.display.get_driver() == "x11":
            # Through OpenGL, a frame takes several times as long where there is no graphics card.
            os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
        pygame.display.set_caption(title)
        self._desktop = pygame.display.get_desktop_sizes()[0]

    def height(self, picture: np.ndarray) -> int:
        """How tall the panel beside this picture must be."""
        return max(round(len(picture) * self._zoom(picture)), panel.LEAST_HEIGHT)

    def show(self, picture: np.ndarray, side: np.ndarray) -> None:
        """Shows two uint8 `[H, W, 3]` pictures: the game's, enlarged, and the panel's."""
        zoom = self._zoom(picture)
        width, height = (round(zoom * length) for length in picture.shape[1::-1])
        size = (width + side.shape[1], len(side))
        screen = pygame.display.get_surface() or pygame.display.set_mode(size)
        game = pygame.transform.scale_by(_surface(picture).convert(32), np.ceil(zoom))
        if zoom % 1:
            game = pygame.transform.smoothscale(game, (width, height))
        screen.blit(game, (0, (len(side) - height) // 2))
        screen.blit(_surface(side), (width, 0))
        pygame.display.flip()

    def keys(self, timeout: float) -> list[tuple[str, bool]]:
        """Waits up to `timeout` seconds for events, and returns each key and whether it went down.

        The close button counts as the escape key.
        """
        milliseconds = int(np.ceil(1000 * timeout))
        first = [pygame.event.wait(milliseconds)] if milliseconds > 0 else []
        keys = []
        for event in first + pygame.event.get():
            if event.type == pygame.QUIT:
                keys.append(("escape", True))
            elif event.type in (pygame.KEYDOWN, pygame.KEYUP):
                keys.append((pygame.key.name(event.key), event.type == pygame.KEYDOWN))
        return keys

    def close(self) -> None:
        pygame.display.quit()

    def _zoom(self, picture: np.ndarray) -> float:
        """A whole number, which keeps pixels sharp, unless the desktop is too small for it."""
        height, width = picture.shape[:2]
        across, down = (_MOST_OF_DESKTOP * side for side in self._desktop)
        return min(-(-_LEAST_HEIGHT // height), down / height, (across - panel.WIDTH) / width)


def _surface(picture: np.ndarray) -> pygame.Surface:
    return pygame.image.frombytes(picture.tobytes(), picture.shape[1::-1], "RGB")
