"""The rules of Atari Pong, one console frame at a time, all in integers.

Positions are in the console's units, one to a pixel, and y grows downwards. The opponent is on the
left and the player on the right.
"""

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array
from jax.typing import ArrayLike

ACTION_NAMES = ("NOOP", "FIRE", "RIGHT", "LEFT", "RIGHTFIRE", "LEFTFIRE")
WINNING_SCORE = 21
FRAME_LIMIT = 65_000  # The console's 16-bit clock runs out, and the game hangs, soon after this.

CENTRE = 128
HIDDEN = 0  # The ball's y while it waits to be served.
TOP_SPEED = 4
FIRST_SERVE_DELAY = 59
SERVE_DELAY = 63
TALL, SHORT = 16, 8

# The player turns a knob, whose resistance in ohms sets where the paddle heads.
KNOB_LOW, KNOB_MIDDLE, KNOB_HIGH = 27_450, 408_823, 790_196
KNOB_TURN = 23_000

NOBODY, PLAYER, OPPONENT = 0, 1, 2


class Console(struct.PyTreeNode):
    """Everything that decides the next frame."""

    mode: Array  # int32 []; 0 or 1
    difficulty: Array  # int32 []; bit 0 shortens the opponent's paddle, bit 1 the player's
    frame: Array  # int32 []; since the match began
    ball_x: Array  # int32 []
    ball_y: Array  # int32 []
    velocity_x: Array  # int32 []; from -4 to 4
    velocity_y: Array  # int32 []; from -3 to 3
    serve_in: Array  # int32 []; frames until the serve, or 0 during a rally
    hits: Array  # int32 []; in this rally, by both sides, modulo 4
    last_hitter: Array  # int32 []; NOBODY, PLAYER or OPPONENT
    opponent_y: Array  # int32 []
    player_y: Array  # int32 []
    player_next_y: Array  # int32 []; where the paddle will be on the next frame
    knob: Array  # int32 []
    action: Array  # int32 []; the one in effect on the frame just played
    opponent_score: Array  # int32 []
    player_score: Array  # int32 []

    @property
    def clock(self) -> Array:
        """The console's frame counter, which has been running since before the match."""
        return _clock_at_start(self.mode) + self.frame

    @property
    def opponent_height(self) -> Array:
        return jnp.where(self.difficulty & 1, SHORT, TALL)

    @property
    def player_height(self) -> Array:
        return jnp.where(self.difficulty & 2, SHORT, TALL)

    @property
    def knob_y(self) -> Array:
        """Where the knob sends the player's paddle."""
        # (knob + 31,000) // 7,984, without a division: XLA ends a fused kernel at each one.
        line = (((self.knob + 31_000) >> 4) * 33_622) >> 24
        return jnp.maximum(2 * line, 38)


def fires(action: Array) -> Array:
    """Whether an action holds FIRE."""
    return (action == 1) | (action >= 4)


def turn(action: Array) -> Array:
    """Which way an action turns the knob: -1 moves the paddle up, and 1 down."""
    return jnp.where(action < 2, 0, 2 * (action & 1) - 1)


def within(value: ArrayLike, low: ArrayLike, high: ArrayLike) -> Array:
    """Whether `low <= value <= high`."""
    return jnp.greater_equal(value, low) & jnp.less_equal(value, high)


def start(mode: ArrayLike, difficulty: ArrayLike, idle_frames: ArrayLike = 0) -> Console:
    """A new match after `idle_frames` of NOOP, which must be fewer than `FIRST_SERVE_DELAY`."""
    mode, difficulty, idle = (jnp.asarray(x, jnp.int32) for x in (mode, difficulty, idle_frames))
    # Until the serve only the opponent moves: it climbs after the hidden ball.
    rests = (((_clock_at_start(mode) - 1) & 7) + idle) >> 3
    zero = jnp.int32(0)
    return Console(
        mode=mode,
        difficulty=difficulty,
        frame=idle,
        ball_x=zero,
        ball_y=jnp.where(idle == 0, np.int32(60), HIDDEN),
        velocity_x=zero,
        velocity_y=zero,
        serve_in=FIRST_SERVE_DELAY - idle,
        hits=zero,
        last_hitter=jnp.int32(NOBODY),
        opponent_y=jnp.maximum(22 - 2 * mode - 2 * (idle - rests), HIDDEN),
        player_y=jnp.int32(109),
        player_next_y=jnp.int32(109),
        knob=jnp.int32(KNOB_MIDDLE),
        action=zero,
        opponent_score=zero,
        player_score=zero,
    )


def step(console: Console, action: Array) -> Console:
    """Plays one frame."""
    doubled = _vertical_speed_doubled(console)  # Settled before a hit changes the last hitter.
    console = console.replace(frame=console.frame + 1)
    console = _meet_paddles(console)
    console = _meet_walls(console)
    console = _serve_or_score(console)
    console = _move_ball(console, doubled)
    console = _move_opponent(console)
    return _move_player(console, action)


def shown_scores(console: Console) -> tuple[Array, Array]:
    """The opponent's and the player's scores as displayed, which is one frame late."""
    just_scored = console.serve_in == SERVE_DELAY
    return (
        console.opponent_score - (just_scored & (console.ball_x > CENTRE)),
        console.player_score - (just_scored & (console.ball_x < CENTRE)),
    )


def player_returned(before: Console, after: Console) -> Array:
    """Whether the player turned the ball back between two frames less than half a second apart."""
    return (before.velocity_x > 0) & (after.velocity_x < 0)


def _clock_at_start(mode: Array) -> Array:
    return jnp.where(mode == 0, 327, 265)


def _vertical_speed_doubled(console: Console) -> Array:
    boosted = (console.last_hitter == PLAYER) & fires(console.action)
    return (console.mode == 1) & (boosted | (console.last_hitter == NOBODY))


def _meet_paddles(console: Console) -> Console:
    """Returns a ball that touches a paddle, whichever way it was going."""
    x, y = console.ball_x, console.ball_y
    on_right = x > CENTRE
    height = jnp.where(on_right, console.player_height, console.opponent_height)
    offset = y - jnp.where(on_right, console.player_y, console.opponent_y)
    # The player's paddle is drawn, and so tested, on even lines only.
    even_offset = (y & ~1) - ((console.player_y + 1) & ~1)
    by_player = within(x, 188, 192) & within(even_offset, -2, height - 2)
    by_opponent = within(x, 64, 68) & within(offset, -4, height - 2)
    hit = (by_player | by_opponent) & within(y, 46, 205)

    hits = (console.hits + hit) & 3
    faster = jnp.where(console.mode == 0, on_right & fires(console.action), hits == 0)
    speed = jnp.minimum(jnp.abs(console.velocity_x) + faster, TOP_SPEED)
    slope = jnp.where(height == TALL, (offset - 5) >> 2, (offset - 1) >> 1)
    return console.replace(
        velocity_x=jnp.where(hit, jnp.where(on_right, -speed, speed), console.velocity_x),
        velocity_y=jnp.where(hit, slope, console.velocity_y),
        hits=hits,
        last_hitter=jnp.where(hit, jnp.where(on_right, PLAYER, OPPONENT), console.last_hitter),
    )


def _meet_walls(console: Console) -> Console:
    """Reverses a ball that is in a wall, whichever way it was going, and nudges it inwards."""
    y = console.ball_y
    nudge = within(y, 37, 45).astype(jnp.int32) - within(y, 206, 219)
    bounces = (nudge != 0) & (console.serve_in == 0) & ~_is_out(console)
    return console.replace(
        ball_y=jnp.where(bounces, y + nudge, y),
        velocity_y=jnp.where(bounces, -console.velocity_y, console.velocity_y),
    )


def _is_out(console: Console) -> Array:
    return ~within(console.ball_x, 53, 204)


def _serve_or_score(console: Console) -> Console:
    """Awards a point for a ball that is out, hides it, and later serves it to the loser."""
    scored = (console.serve_in == 0) & _is_out(console)
    waits, serves = console.serve_in > 1, console.serve_in == 1
    served_x = jnp.where(console.velocity_x > 0, 1, -1)
    served_y = jnp.where(console.velocity_y < 0, -1, 1)
    return console.replace(
        ball_x=jnp.where(serves, CENTRE, console.ball_x),
        ball_y=jnp.where(serves, CENTRE, jnp.where(waits, HIDDEN, console.ball_y)),
        velocity_x=jnp.where(serves, served_x, console.velocity_x),
        velocity_y=jnp.where(serves, served_y, console.velocity_y),
        serve_in=jnp.where(scored, SERVE_DELAY, jnp.maximum(console.serve_in - 1, 0)),
        hits=jnp.where(serves, 0, console.hits),
        opponent_y=jnp.where(serves, CENTRE, console.opponent_y),
        opponent_score=console.opponent_score + (scored & (console.ball_x > CENTRE)),
        player_score=console.player_score + (scored & (console.ball_x < CENTRE)),
    )


def _move_ball(console: Console, doubled: Array) -> Console:
    moves = console.serve_in == 0
    fall = jnp.where(doubled, 2 * console.velocity_y, console.velocity_y)
    return console.replace(
        ball_x=console.ball_x + jnp.where(moves, console.velocity_x, 0),
        ball_y=(console.ball_y + jnp.where(moves, fall, 0)) & 255,  # A ball can pass a wall.
    )


def _move_opponent(console: Console) -> Console:
    """Chases the ball, resting on one frame in eight."""
    chase = 2 * jnp.sign(console.ball_y - console.opponent_y)
    rests = console.clock & 7 == 1
    return console.replace(opponent_y=console.opponent_y + jnp.where(rests, 0, chase))


def _move_player(console: Console, action: Array) -> Console:
    """Turns the knob. On every other frame the paddle covers half of the way to its setting."""
    knob = jnp.clip(console.knob + KNOB_TURN * turn(action), KNOB_LOW, KNOB_HIGH)
    console = console.replace(knob=knob, action=action, player_y=console.player_next_y)
    halfway = (console.player_y + console.knob_y) >> 1
    return console.replace(player_next_y=jnp.where(console.clock & 1, console.player_y, halfway))
