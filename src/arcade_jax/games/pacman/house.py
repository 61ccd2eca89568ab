"""When ghosts leave the house."""

import jax.numpy as jnp
from jax import Array

from arcade_jax.games.pacman.state import CLYDE, LEAVING, WAITING, House, State


def new_house() -> House:
    """The counters at the start of a maze."""
    return House(
        inky_dots=jnp.int32(0),
        clyde_dots=jnp.int32(0),
        shared_dots=jnp.int32(-1),
        hunger=jnp.int32(0),
        elroy_suspended=jnp.bool_(False),
    )


def after_death(state: State) -> House:
    """The shared counter takes over, and in the arcade Elroy waits for Clyde."""
    return state.house.replace(
        shared_dots=jnp.int32(0), hunger=jnp.int32(0), elroy_suspended=state.arcade
    )


def release(state: State, ate_dot: Array) -> State:
    """Advances the counters, and lets out the ghosts whose turn has come."""
    house, by_counters = _count(state, ate_dot)
    leaves = [
        (ghost.mode == WAITING) & jnp.where(state.arcade, counted, due)
        for ghost, counted, due in zip(state.ghosts, by_counters, _by_totals(state), strict=True)
    ]
    return state.replace(
        ghosts=tuple(
            ghost.replace(mode=jnp.where(leaving, LEAVING, ghost.mode))
            for ghost, leaving in zip(state.ghosts, leaves, strict=True)
        ),
        house=house.replace(elroy_suspended=house.elroy_suspended & ~leaves[CLYDE]),
    )


def _by_totals(state: State) -> list[Array | bool]:
    """The tile game's rule, which counts dots and steps from the start of the episode."""
    inky = (state.dots_eaten >= state.level.inky_dots) | (state.steps >= 120)
    clyde = (state.dots_eaten >= state.level.clyde_dots) | (state.steps >= 240)
    return [True, True, inky, clyde]


def _count(state: State, ate_dot: Array) -> tuple[House, list[Array | bool]]:
    """The arcade's rule: Blinky never waits, and of the others only the first in line may go."""
    house, level = state.house, state.level
    _, pinky, inky, clyde = (ghost.mode == WAITING for ghost in state.ghosts)
    inky_first, clyde_first = inky & ~pinky, clyde & ~pinky & ~inky

    shared = house.shared_dots >= 0
    shared_dots = house.shared_dots + (shared & ate_dot)
    inky_dots = house.inky_dots + (inky_first & ate_dot & ~shared)
    clyde_dots = house.clyde_dots + (clyde_first & ate_dot & ~shared)
    hunger = jnp.where(ate_dot, 0, house.hunger + 1)
    starved = hunger >= level.hunger_steps

    house = house.replace(
        inky_dots=inky_dots,
        clyde_dots=clyde_dots,
        shared_dots=jnp.where(clyde & (shared_dots == 32), -1, shared_dots),
        hunger=jnp.where(starved, 0, hunger),
    )
    pinky_due = starved | ~shared | (shared_dots == 7)
    inky_due = starved | jnp.where(shared, shared_dots == 17, inky_dots >= level.inky_dots)
    clyde_due = starved | (~shared & (clyde_dots >= level.clyde_dots))
    return house, [True, pinky_due, inky_first & inky_due, clyde_first & clyde_due]
