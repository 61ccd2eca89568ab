import pytest

import arcade_jax
from arcade_jax import InputError
from arcade_jax.games.platformer.controls import ACTIONS
from arcade_jax.viewer.keyboard import Keyboard
from arcade_jax.viewer.playing import _keyboard

PACMAN = ("up", "down", "left", "right")
PLATFORMER = tuple(ACTIONS)


def played(keyboard, names, script):
    """`+key` goes down, `-key` comes up, `key` is a tap, and `.` is a step."""
    actions = []
    for word in script.split():
        if word == ".":
            actions.append(names[keyboard.action()])
            continue
        if word[0] != "-":
            keyboard.press(word.lstrip("+"))
        if word[0] != "+":
            keyboard.release(word.lstrip("-"))
    return " ".join(actions)


@pytest.mark.parametrize(
    ("names", "script", "expected"),
    [
        (PACMAN, "left . . down .", "left left down"),
        (PACMAN, "left down right . . . .", "left down right right"),
        (PACMAN, "+left . +w . -w .", "left up left"),
        (PACMAN, "up left down left right . . . .", "down left right right"),
        (PLATFORMER, "space . .", "jump noop"),
        (PLATFORMER, "+right +x +z . -z . -right .", "right+jump+run right+run noop"),
        (PLATFORMER, "+right . z . .", "right right+jump right"),
        (PLATFORMER, "+right +x . +left . -left .", "right+run left+run right+run"),
        (PLATFORMER, "+right +d . -d .", "right right"),
        (("stay", "up", "down"), "up up down . . . .", "up up down stay"),
        (("straight", "turn_left", "turn_right"), "left . .", "turn_left straight"),
        (("wait", "buy", "sell+left"), "1 . +2 . left .", "buy wait sell+left"),
    ],
)
def test_keys_become_actions(names, script, expected):
    assert played(Keyboard(names), names, script) == expected


def test_a_snake_never_turns_back_but_can_make_a_quick_u_turn():
    game = arcade_jax.make("snake").game
    script = "+left . -left up left . . right ."
    assert played(_keyboard(game), game.action_names, script) == "right up left left"


def test_up_moves_pongs_paddle_up():
    game = arcade_jax.make("pong").game
    script = "+up . +space . -up . -space down . ."
    assert played(_keyboard(game), game.action_names, script) == "RIGHT RIGHTFIRE FIRE LEFT NOOP"


def test_no_key_has_two_meanings():
    assert Keyboard(("jump", "fire", "dig")).legend == [
        ("space, z", "jump"),
        ("f", "fire"),
        ("1", "dig"),
    ]
    with pytest.raises(InputError, match="40 buttons"):
        Keyboard([f"cell{number}" for number in range(40)])
