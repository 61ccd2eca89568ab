"""What always holds in the return-the-ball task, and how to play it deep. See `checked_play`."""

import jax.numpy as jnp
from games.checked_play import within
from games.pong import properties as pong

OBSERVATIONS = ("pixels", "state")
STAY, UP, DOWN = range(3)


def settings(env, random, count):
    return pong.settings(env, random, count) | {
        "balls": random.choice([1, 2, 20, 100], count),
        "frames_per_ball": random.choice([1, 100, 600, 650], count),
    }


def head_start(game, random):
    return game.replace(match=pong.head_start(game.match, random))


def player(state, timestep):
    return jnp.array([UP, STAY, DOWN])[1 + pong.steer(state.game.match.console)]


def invariants(before, after, timestep):
    old, new = before.match.console, after.match.console
    returned, missed = after.match.returns - before.match.returns, after.misses - before.misses
    played = after.match.returns + after.misses
    return pong.court_invariants(old, new, timestep.first) | {
        "balls add up": within(played, 0, after.balls)
        & (timestep.terminated == (played == after.balls)),
        "a ball is missed when it leaves on the right": timestep.first
        | (missed == (new.serve_in > old.serve_in) & (new.ball_x > 204)),
        "a ball is returned at the paddle": timestep.first
        | (returned == 0)
        | (returned == 1) & (new.ball_x > 120) & (new.velocity_x < 0),
        "the score adds up": (timestep.first | (timestep.reward == 10 * (returned - missed)))
        & (abs(timestep.score - (20 * after.match.returns / after.balls - 10)) < 1e-4),
    }


def milestones(game, timestep):
    return {
        "every ball returned": timestep.success,
        "a miss": timestep.reward < 0,
        "a time-out": timestep.truncated,
    }
