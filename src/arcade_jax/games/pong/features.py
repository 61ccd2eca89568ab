"""The state observation: what a player could know of the present, as a short vector."""

import jax.numpy as jnp
from jax import Array

from arcade_jax.games.pong import rules
from arcade_jax.games.pong.rules import CENTRE, Console

SIZE = 16


def features(console: Console) -> Array:
    """Returns float32 `[16]` in [-1, 1]. It reads nothing that real ALE does not reveal."""
    waiting = console.serve_in > 0
    ball_x = jnp.where(waiting, CENTRE, console.ball_x)
    ball_y = jnp.where(waiting, CENTRE, console.ball_y)
    # The height at which the ball meets the middle of each paddle.
    player_y = console.player_y + (console.player_height >> 1) - 2
    opponent_y = console.opponent_y + (console.opponent_height >> 1) - 2
    # At either end of the knob's travel, ALE shows no difference between turning and resting.
    knob_free = rules.within(console.knob, rules.KNOB_LOW + 1, rules.KNOB_HIGH - 1)
    values_and_scales = (
        (ball_x - CENTRE, 80),
        (ball_y - CENTRE, 96),
        (console.velocity_x, rules.TOP_SPEED),
        (console.velocity_y, 3),
        (player_y - CENTRE, 96),
        (console.player_next_y - console.player_y, 12),
        (console.knob_y - console.player_y, 24),
        (ball_y - player_y, 96),
        (ball_y - player_y, 16),
        (ball_y - opponent_y, 32),
        (console.serve_in, rules.SERVE_DELAY),
        (rules.turn(console.action) * knob_free, 1),
        (rules.fires(console.action), 1),
        (console.player_height == rules.SHORT, 1),
        (console.opponent_height == rules.SHORT, 1),
        (console.mode, 1),
    )
    return jnp.stack([jnp.clip(value * (1 / scale), -1, 1) for value, scale in values_and_scales])
