"""What always holds in Snake, and how to play it deep. See `checked_play`."""

import jax.numpy as jnp
import numpy as np
from games.checked_play import within

from arcade_jax.games.snake.rules import DOWN, LEFT, RIGHT, UP

OBSERVATIONS = ("egocentric", "features", "grid", "pixels")


def settings(env, random, count):
    return {"patience": random.choice([1, 4, 1000], count)}


def head_start(game, random):
    return game


def player(state, timestep):
    """Keeps to a route through every cell of an even board: along the rows, and back up."""
    size = state.game.size
    route = np.where(np.arange(size)[:, None] % 2, LEFT, np.full(size, RIGHT))
    route[::2, -1] = route[1:-1:2, 1] = DOWN
    route[1:, 0] = UP
    return jnp.asarray(route)[state.game.y, state.game.x]


def invariants(before, after, timestep):
    size, body, cells = after.size, after.body.astype(int), np.arange(after.size**2)
    board = jnp.pad(body.reshape(size, size), 1)
    beside = jnp.stack([board[:-2, 1:-1], board[2:, 1:-1], board[1:-1, :-2], board[1:-1, 2:]])
    linked = (beside.reshape(4, -1) == body - 1).any(axis=0)
    laid = after.length - after.crashed  # A head that has crashed takes no cell.
    head = after.y * size + after.x
    inside = within(jnp.stack([after.x, after.y]), 0, size - 1)
    ate = inside & (head == before.food)
    free = jnp.stack(after.free)[cells // 32] >> np.uint32(cells % 32) & 1
    return {
        "the state is in range": within(after.length, 3, size**2)
        & within(after.heading, 0, 3)
        & within(jnp.stack([after.food, after.tail]), 0, size**2 - 1)
        & within(after.fed_at, 0, after.steps),
        # So many cells, each next to the one before, up to that number: one chain.
        "the body is one chain": ((body > 0).sum() == laid)
        & (body.max() == laid)
        & jnp.all(linked | (body <= 1))
        & (body[after.tail] == 1),
        "a live head is inside the walls": after.crashed | inside & (body[head] == after.length),
        "a crash is into a wall or the body": ~after.crashed | ~inside | (body[head] > 0),
        "the head moves one cell": timestep.first
        | (abs(after.x - before.x) + abs(after.y - before.y) == 1),
        "the free cells are those without body": jnp.all(free == (body == 0)),
        "food is never on the body": after.won | (body[after.food] == 0),
        "food stays until it is eaten": timestep.first | ate | (after.food == before.food),
        "the score adds up": (timestep.score == after.length - 3)
        & (after.length == jnp.where(timestep.first, 3, before.length + ate)),
    }


def milestones(game, timestep):
    return {"a full board": timestep.success, "a crash": game.crashed}
