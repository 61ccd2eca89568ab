"""What always holds in Pong, and how to play it deep. See `checked_play`."""

import jax.numpy as jnp
import numpy as np
from games.checked_play import within

from arcade_jax.games.pong import memory, rules

OBSERVATIONS = ("state",)  # Pixels need the frame before, so they have envs of their own.
NOOP, UP, DOWN = 0, 2, 3


def settings(env, random, count):
    return {
        "difficulty": np.arange(count) % 4,
        "mode": np.arange(count) // 4 % 2,
        "sticky": random.choice([0, 0, 0.25, 0.25, 0.75], count),
        "noop_max": random.choice([0, 1, 30], count),
    }


def head_start(game, random):
    """Matches begin at any score."""
    opponent, player = random.randint(21, size=(2, len(game.returns)), dtype=np.int32)
    now = memory.pack(game.console.replace(opponent_score=opponent, player_score=player))
    return game.replace(now=now, before=game.before and now)


def steer(console):
    """-1, 0 or 1: the way to where the ball will arrive, if it bounces off the walls."""
    fall = console.velocity_y * (1 + (console.mode == 1) * (console.last_hitter == rules.NOBODY))
    frames = jnp.maximum(188 - console.ball_x, 0) // jnp.maximum(console.velocity_x, 1)
    arrival = 205 - abs((console.ball_y + frames * fall - 45) % 320 - 160)
    coming = (console.velocity_x > 0) & (console.serve_in == 0)
    gap = jnp.where(coming, arrival, rules.CENTRE) - console.knob_y - console.player_height // 2 + 2
    return jnp.sign(gap) * (abs(gap) > 10)


def player(state, timestep):
    return jnp.array([UP, NOOP, DOWN])[1 + steer(state.game.console)]


def court_invariants(old, new, first):
    """Of two consoles. A field that overflows its bits in memory shows as a jump."""
    frames = new.frame - old.frame
    rally = ~first & (old.serve_in == 0) & (new.serve_in == 0)
    served = (old.serve_in > 0) & (new.serve_in == 0)
    return {
        "the console is in range": within(new.knob, rules.KNOB_LOW, rules.KNOB_HIGH)
        & within(new.action, 0, 5)
        & within(new.last_hitter, rules.NOBODY, rules.OPPONENT)
        & within(jnp.stack([new.player_y, new.player_next_y]), 38, 203),
        "the ball in play moves, and is on the court": (new.serve_in > 0)
        | within(abs(new.velocity_x), 1, rules.TOP_SPEED)
        & within(new.velocity_y, -3, 3)
        & within(new.ball_x, 49, 208),
        "time passes": first | within(frames, 1, 16),
        "the variant lasts": first | (new.mode == old.mode) & (new.difficulty == old.difficulty),
        "the ball never jumps": ~rally | (abs(new.ball_x - old.ball_x) <= 4 * frames),
        "in mode 0 the ball never passes a wall": (new.mode == 1)
        | (new.serve_in > 0)
        | within(new.ball_y, 37, 219),
        "the opponent never jumps": first
        | served
        | (abs(new.opponent_y - old.opponent_y) <= 2 * frames),
    }


def invariants(before, after, timestep):
    old, new = before.console, after.console
    won, lost = new.player_score - old.player_score, new.opponent_score - old.opponent_score
    out = new.serve_in > old.serve_in
    return court_invariants(old, new, timestep.first) | {
        "a ball that is out is one point, for the other side": timestep.first
        | (won == out & (new.ball_x < 53)) & (lost == out & (new.ball_x > 204)),
        "the score adds up": (timestep.score == new.player_score - new.opponent_score)
        & (timestep.first | (timestep.reward == won - lost)),
        "21 points end the match": timestep.terminated
        == (jnp.maximum(new.player_score, new.opponent_score) == 21),
    }


def milestones(game, timestep):
    return {
        "a loss": timestep.terminated & ~timestep.success,
        "a point": timestep.reward > 0,
        "returns": game.returns >= 3,
    }
