"""From the keys that a person presses to a game's actions, by the actions' names.

An action's name lists its buttons, joined by `+`. A button with a well-known name has its usual
keys, and the others take the digits and then letters.
"""

import collections
from collections.abc import Sequence

from arcade_jax.errors import InputError

_KEYS = {
    "up": ("up", "w"),
    "down": ("down", "s"),
    "left": ("left", "a"),
    "right": ("right", "d"),
    "jump": ("space", "z"),
    "run": ("left shift", "x", "right shift"),
    "fire": ("space", "f"),
}
_SPARE_KEYS = "1234567890qetyuioghjklcvbnm"
_IDLE = {"noop", "stay", "straight", "wait"}
_SYNONYMS = {"turn_left": "left", "turn_right": "right"}
_OPPOSITES = [{"left", "right"}, {"up", "down"}]
_MOST_WAITING = 3  # presses; playing older ones would feel like lag


class Keyboard:
    """Turns key presses into one action a step.

    Every press counts for a step of its own, however short it was, unless one action combines it
    with the press before. With no key down, the game's idle action is played; if it has none, the
    last action goes on.

    Args:
        action_names: The game's, in order.
        heading: For a game in which turning back is fatal, the action that it starts out with.
            A key that would reverse the last action is then ignored.
    """

    def __init__(self, action_names: Sequence[str], *, heading: str | None = None) -> None:
        self._actions = [set(_buttons(name)) for name in action_names]
        self._keys = _bind([button for name in action_names for button in _buttons(name)])
        self._buttons = {key: button for button, keys in self._keys.items() for key in keys}
        self._one_way = heading is not None
        self._opening = action_names.index(heading) if heading else 0
        self._held: list[str] = []  # keys, oldest first
        self._waiting: collections.deque[str] = collections.deque(maxlen=_MOST_WAITING)
        self.reset()

    @property
    def legend(self) -> list[tuple[str, str]]:
        """Each button's first two keys, and its name."""
        return [(", ".join(keys[:2]), button) for button, keys in self._keys.items()]

    def reset(self) -> None:
        """Forgets the presses that have not been played, and the last action."""
        self._waiting.clear()
        self._last = self._opening

    def press(self, key: str) -> bool:
        """Notes that a key went down, and returns whether it is one of the game's."""
        if key in self._buttons:
            self._held.append(key)
            self._waiting.append(self._buttons[key])
        return key in self._buttons

    def release(self, key: str) -> None:
        self._held = [held for held in self._held if held != key]

    def action(self) -> int:
        """The action for this step: the one with the newest button, and most of the others."""
        tapped = self._take_presses()
        held = [self._buttons[key] for key in self._held]
        held = [button for button in held if button not in self._waiting and self._allowed(button)]
        # Each button outweighs all older ones together.
        weights = {button: 2**age for age, button in enumerate(held + tapped)}
        fitting = [index for index, buttons in enumerate(self._actions) if buttons <= set(weights)]
        self._last = max(
            fitting,
            key=lambda index: sum(weights[button] for button in self._actions[index]),
            default=self._last,
        )
        return self._last

    def _take_presses(self) -> list[str]:
        """The oldest waiting presses that one action can hold."""
        taken: list[str] = []
        while self._waiting:
            button = self._waiting[0]
            combines = any({*taken, button} <= buttons for buttons in self._actions)
            if button in taken or not combines:
                break
            self._waiting.popleft()
            if self._allowed(button):
                taken.append(button)
        return taken

    def _allowed(self, button: str) -> bool:
        return not (self._one_way and self._actions[self._last] | {button} in _OPPOSITES)


def _buttons(action_name: str) -> list[str]:
    return [
        _SYNONYMS.get(word, word) for word in action_name.lower().split("+") if word not in _IDLE
    ]


def _bind(buttons: list[str]) -> dict[str, tuple[str, ...]]:
    """Each button's keys. One that two buttons would share goes to the first in `_KEYS`."""
    bound: dict[str, tuple[str, ...]] = {}
    for button, keys in _KEYS.items():
        if button in buttons:
            bound[button] = tuple(k for k in keys if not any(k in each for each in bound.values()))
    others = [button for button in dict.fromkeys(buttons) if button not in _KEYS]
    if len(others) > len(_SPARE_KEYS):
        raise InputError(
            f"the game has {len(others)} buttons, and there are {len(_SPARE_KEYS)} keys"
        )
    return bound | {button: (key,) for button, key in zip(others, _SPARE_KEYS, strict=False)}
