"""The buttons, and the actions made of them."""

import numpy as np
from jax import Array

RIGHT, LEFT, JUMP, RUN, DOWN, UP = (1 << bit for bit in range(6))

ACTIONS = {
    "noop": 0,
    "right": RIGHT,
    "right+jump": RIGHT | JUMP,
    "right+run": RIGHT | RUN,
    "right+jump+run": RIGHT | JUMP | RUN,
    "jump": JUMP,
    "left": LEFT,
    "left+jump": LEFT | JUMP,
    "left+run": LEFT | RUN,
    "left+jump+run": LEFT | JUMP | RUN,
    "down": DOWN,
    "up": UP,
}
BUTTONS = np.array(list(ACTIONS.values()), np.int32)
SUBSETS = (5, 7, 12)  # Each is the first so many actions.


def holds(buttons: Array, button: int) -> Array:
    """Whether a button is among `buttons`."""
    return buttons & button != 0
