"""What Atari wrappers ask of `env.unwrapped.ale`."""

from typing import Any

import numpy as np

from arcade_jax.adapters.gymnasium_vector import ArcadeVectorEnv
from arcade_jax.errors import InputError

_LUMA = np.array([0.2989, 0.587, 0.114])


class Emulator:
    """One game's lives and screen, under the Arcade Learning Environment's names."""

    def __init__(self, games: ArcadeVectorEnv) -> None:
        self._games = games
        self.info: dict[str, Any] = {}  # the latest

    def lives(self) -> int:
        """0 in a game that has none, as in ALE's Pong."""
        return self.info.get("lives", 0)

    def getScreenRGB(self, out: np.ndarray | None = None) -> np.ndarray:  # noqa: N802
        """The picture, uint8 `[H, W, 3]`."""
        return _into(out, self._games.pictures()[0])

    def getScreenGrayscale(self, out: np.ndarray | None = None) -> np.ndarray:  # noqa: N802
        """The picture, uint8 `[H, W]`."""
        return _into(out, (self.getScreenRGB() @ _LUMA).round().astype(np.uint8))


def _into(out: np.ndarray | None, screen: np.ndarray) -> np.ndarray:
    if out is None:
        return screen
    if out.shape != screen.shape:
        raise InputError(
            f"the screen is {screen.shape}, not {out.shape}; make the env with screen=True"
        )
    out[...] = screen
    return out
