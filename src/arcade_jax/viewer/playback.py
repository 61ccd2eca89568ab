"""Showing episodes in a window at the game's speed, under the control of keys."""

from __future__ import annotations

import dataclasses
import itertools
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TYPE_CHECKING

from arcade_jax.viewer.keyboard import Keyboard
from arcade_jax.viewer.moment import Moment
from arcade_jax.viewer.panel import Panel

if TYPE_CHECKING:
    from arcade_jax.viewer.window import Window

WATCHING_KEYS = [
    ("space", "pause"),
    ("right", "one step"),
    ("up, down", "speed"),
    ("r", "next episode"),
    ("escape", "close"),
]
PLAYING_KEYS = [("p", "pause"), ("+, -", "speed"), ("r", "restart"), ("escape", "close")]

_SPEED_KEYS = {"up": 2, "+": 2, "=": 2, "[+]": 2, "down": 0.5, "-": 0.5, "[-]": 0.5}
_SLOWEST, _FASTEST = 0.125, 16.0
_INTERVAL = 1.5  # seconds for which an episode's final frame stays
_IDLE = 0.1  # seconds between redraws while nothing moves


@dataclasses.dataclass
class Playback:
    """Shows one episode after another. With a `keyboard`, a person plays them."""

    window: Window
    panel: Panel
    next_episode: Callable[[], Iterator[Moment]]
    rate: float  # steps a second
    keyboard: Keyboard | None = None

    def __post_init__(self) -> None:
        self._open, self._paused, self._speed = True, False, 1.0
        self._waiting = False  # for a person's first key
        self._due = 0.0  # the time of the next step

    def run(self, rehearsal: Iterator[Moment]) -> None:
        """Returns when the window is closed.

        Args:
            rehearsal: An episode to throw away. Its first frame is shown while its first steps
                compile, so that no step of a real episode has to.
        """
        early_keys = self._rehearse(rehearsal)
        self._begin()
        self._obey(early_keys)
        while self._open:
            self._show(self._moment, self._status())
            self._listen()
            if self._moving and time.monotonic() >= self._due:
                self._advance()

    @property
    def _moving(self) -> bool:
        return self._open and not (self._paused or self._waiting)

    def _rehearse(self, episode: Iterator[Moment]) -> list[tuple[str, bool]]:
        """Keeps the window alive during the first steps, and returns the keys that came."""
        opening, keys = next(episode), []
        self._show(opening, "Compiling...")
        with ThreadPoolExecutor(1) as pool:
            # The second step compiles again if the first changed the type of any array.
            steps = pool.submit(list, itertools.islice(episode, 2))
            while wait([steps], _IDLE).not_done:
                keys += self.window.keys(0)
                self._show(opening, "Compiling...")
            steps.result()
        return keys

    def _begin(self) -> None:
        self._episode = self.next_episode()
        self._take(next(self._episode))

    def _advance(self) -> None:
        if self._moment.last:
            self._begin()
        else:
            self._take(next(self._episode))

    def _take(self, moment: Moment) -> None:
        self._moment = moment
        self.panel.note(moment)
        self._waiting = False
        if self.keyboard and not moment.last and (moment.steps == 0 or moment.died):
            self.keyboard.reset()
            self._waiting = True
        # Counted from when the step was due, so that the time it took does not slow the game.
        now, stay = time.monotonic(), (_INTERVAL if moment.last else 1 / self.rate) / self._speed
        on_time = abs(now - self._due) < stay
        self._due = (self._due if on_time else now) + stay

    def _listen(self) -> None:
        """Obeys keys until the next step is due, or until there is something new to show."""
        end = self._due if self._moving else time.monotonic() + _IDLE
        before = self._moment, self._status()
        while self._open and self._moment is before[0] and self._status() == before[1]:
            self._obey(self.window.keys(min(end - time.monotonic(), _IDLE)))
            if time.monotonic() >= end:
                return

    def _obey(self, keys: list[tuple[str, bool]]) -> None:
        for key, down in keys:
            if down:
                self._press(key)
            elif self.keyboard:
                self.keyboard.release(key)

    def _press(self, key: str) -> None:
        if self.keyboard and self.keyboard.press(key):
            self._paused = self._waiting = False
        elif key == "escape":
            self._open = False
        elif key in ("p", "space"):
            self._paused = not self._paused
        elif key == "right" and not self.keyboard:
            self._paused = True
            self._advance()
        elif key == "r":
            self._begin()
        elif key in _SPEED_KEYS:
            self._speed = min(max(self._speed * _SPEED_KEYS[key], _SLOWEST), _FASTEST)

    def _status(self) -> str:
        if self._moment.last:
            state = "Won" if self._moment.success else "Game over"
        elif self._waiting:
            state = "Move to start"
        else:
            state = "Paused" if self._paused else "Playing"
        return state if self._speed == 1 else f"{state}, speed {self._speed:g}x"

    def _show(self, moment: Moment, status: str) -> None:
        height = self.window.height(moment.picture)
        self.window.show(moment.picture, self.panel.draw(moment, status, height))
