"""One step of Pac-Man, and its reward."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.arrays import look_up, once, select
from arcade_jax.games.pacman import ghosts, house, maze
from arcade_jax.games.pacman.levels import FRAMES_PER_STEP, FRUIT_POINTS, STARTING_LIVES, TILE
from arcade_jax.games.pacman.state import (
    EYES,
    LEAVING,
    ROAMING,
    WAITING,
    Ghost,
    PacmanParams,
    State,
)

_PELLET_POINTS, _POWER_PELLET_POINTS = 10, 50
_FIRST_GHOST_POINTS = 200
_EXTRA_LIFE_SCORE = 10_000


def reset(params: PacmanParams) -> State:
    """The start of a game. It is always the same: only frightened ghosts and fruit are random."""
    zero = jnp.int32(0)
    return State(
        difficulty=jnp.asarray(params.difficulty, jnp.int32),
        levels_cleared=zero,
        lives=jnp.int32(STARTING_LIVES),
        score=zero,
        steps=zero,
        maze_began=zero,
        **_new_life(),
        **_new_maze(),
    )


def step(
    state: State, action: Array, random_word: Array, params: PacmanParams
) -> tuple[State, Array]:
    """Plays one step. A death ends it early."""
    before = state
    state = _move_pacman(state.replace(steps=state.steps + 1), action)
    state, reward = _eat(state, params)
    ate_dot = state.dots_eaten > before.dots_eaten
    state, caught, ghost_reward = _meet_ghosts(state, random_word, params)
    state = _award_extra_life(before, state)

    survived = _advance_timers(state)
    survived = house.release(survived, ate_dot)
    survived = _serve_fruit(survived, ate_dot, random_word)
    state = select(caught, _lose_life(state), survived)

    cleared = once(~caught & (state.dots_eaten == maze.NUM_DOTS))
    reward += (
        params.step_reward
        + ghost_reward
        + params.clear_reward * cleared
        + params.death_reward * caught
        + params.game_over_reward * (state.lives == 0)
        + params.proximity_reward * jnp.where(caught, 0, _ghosts_nearby(state))
    )
    return _next_maze(state, cleared), reward


def _new_life() -> dict[str, Any]:
    zero = jnp.int32(0)
    return {
        "tile": jnp.int32(maze.PACMAN_START),
        "heading": jnp.int32(maze.LEFT),
        "charge": zero,
        "ghosts": tuple(
            Ghost(
                tile=jnp.int32(tile),
                heading=jnp.int32(maze.LEFT),
                charge=zero,
                mode=jnp.int32(ROAMING if tile == maze.DOORSTEP else WAITING),
                frightened=jnp.bool_(False),
                reversing=jnp.bool_(False),
            )
            for tile in maze.GHOST_STARTS
        ),
        "phase": zero,
        "phase_steps": zero,
        "fright_left": zero,
        "ghosts_eaten": zero,
        "fruit_left": zero,
    }


def _new_maze() -> dict[str, Any]:
    return {
        "dots": jnp.asarray(maze.ALL_DOTS),
        "dots_eaten": jnp.int32(0),
        "house": house.new_house(),
    }


def _move_pacman(state: State, action: Array) -> State:
    """A blocked action keeps the old heading, and a blocked heading stands still."""
    charge = state.charge + _pacman_speed(state)
    ready = charge >= TILE
    exits = maze.exits(state.tile)
    heading = jnp.where(ready & (exits >> action & 1 == 1), action, state.heading)
    moves = ready & (exits >> heading & 1 == 1)
    tile = jnp.where(moves, look_up(maze.NEIGHBOUR, state.tile, heading), state.tile)
    return state.replace(tile=once(tile), heading=heading, charge=charge - TILE * ready)


def _pacman_speed(state: State) -> Array:
    return jnp.where(state.fright_left > 0, state.level.powered_speed, state.level.pacman_speed)


def _eat(state: State, params: PacmanParams) -> tuple[State, Array]:
    """Takes the dot and fruit on Pac-Man's tile. In the arcade a dot costs him charge."""
    mask = look_up(maze.DOT_MASK, state.tile)
    dot = jnp.any(state.dots & mask != 0)
    power = once(dot & maze.is_power_pellet(state.tile))
    pellet = dot & ~power
    fruit = (state.tile == maze.FRUIT) & (state.fruit_left > 0)
    fruit_points = look_up(np.array(FRUIT_POINTS, np.int32), state.level.fruit)
    points = _PELLET_POINTS * pellet + _POWER_PELLET_POINTS * power + fruit_points * fruit
    frames_halted = state.arcade * (1 * pellet + 3 * power)
    state = state.replace(
        dots=state.dots & ~mask,
        dots_eaten=state.dots_eaten + dot,
        score=state.score + points,
        charge=state.charge - frames_halted * (_pacman_speed(state) // FRAMES_PER_STEP),
        fruit_left=jnp.where(fruit, 0, state.fruit_left),
    )
    reward = (
        params.pellet_reward * pellet
        + params.power_pellet_reward * power
        + params.fruit_reward * fruit
    )
    return select(power, _frighten(state), state), reward


def _frighten(state: State) -> State:
    steps = state.level.fright_steps
    return (
        _reverse_ghosts(state)
        .map_ghosts(lambda ghost: ghost.replace(frightened=_hears(ghost, state) & (steps > 0)))
        .replace(fright_left=steps, ghosts_eaten=jnp.int32(0))
    )


def _reverse_ghosts(state: State) -> State:
    return state.map_ghosts(lambda ghost: ghost.replace(reversing=_hears(ghost, state)))


def _hears(ghost: Ghost, state: State) -> Array:
    """Whether a change of mode reaches this ghost. In the arcade it reaches into the house."""
    return ghost.mode <= jnp.where(state.arcade, LEAVING, ROAMING)


def _meet_ghosts(
    state: State, random_word: Array, params: PacmanParams
) -> tuple[State, Array, Array]:
    """Moves the ghosts, with a test for collisions before and after so that none passes through."""
    old = state.ghosts_eaten
    state, caught = _collide(state)
    moved, caught_later = _collide(ghosts.move(state, random_word))
    state = select(caught, state, moved)
    new = state.ghosts_eaten
    # Points double with each ghost and rewards rise by one; both are differences of running sums.
    points = (_FIRST_GHOST_POINTS << new) - (_FIRST_GHOST_POINTS << old)
    state = state.replace(score=state.score + points)
    reward = params.ghost_reward * ((new * (new + 1) - old * (old + 1)) >> 1)
    return state, once(caught | caught_later), reward


def _collide(state: State) -> tuple[State, Array]:
    """Eats the frightened ghosts on Pac-Man's tile, and tells whether another one is there."""

    def eat(ghost: Ghost) -> Ghost:
        eyes = ghost.replace(mode=EYES, frightened=False, reversing=False)
        return select(ghost.frightened & (ghost.tile == state.tile), eyes, ghost)

    eaten = sum(1 * (ghost.frightened & (ghost.tile == state.tile)) for ghost in state.ghosts)
    killers = sum(1 * (ghost.dangerous & (ghost.tile == state.tile)) for ghost in state.ghosts)
    fed = state.map_ghosts(eat).replace(ghosts_eaten=once(state.ghosts_eaten + eaten))
    return fed, once(jnp.greater(killers, 0))


def _advance_timers(state: State) -> State:
    """Runs the timetable, which the arcade pauses during fright, then fright and the fruit."""
    paused = state.arcade & (state.fright_left > 0)
    state = state.replace(phase_steps=state.phase_steps + ~paused)
    next_phase = _reverse_ghosts(state).replace(phase=state.phase + 1, phase_steps=0)
    state = select(once(state.phase_left == 0), next_phase, state)

    fright = state.fright_left > 1
    return state.map_ghosts(
        lambda ghost: ghost.replace(frightened=ghost.frightened & fright)
    ).replace(
        fright_left=jnp.where(fright, state.fright_left - 1, 0),
        ghosts_eaten=jnp.where(fright, state.ghosts_eaten, 0),
        fruit_left=jnp.maximum(state.fruit_left - 1, 0),
    )


def _serve_fruit(state: State, ate_dot: Array, random_word: Array) -> State:
    """Fruit comes twice in a maze, and in the arcade stays between 9 and 10 seconds."""
    due = ate_dot & ((state.dots_eaten == 70) | (state.dots_eaten == 170))
    stay = jnp.where(state.arcade, 90 + (random_word % 11).astype(jnp.int32), 60)
    return state.replace(fruit_left=jnp.where(due, stay, state.fruit_left))


def _award_extra_life(before: State, state: State) -> State:
    earned = (before.score < _EXTRA_LIFE_SCORE) & (state.score >= _EXTRA_LIFE_SCORE)
    return state.replace(lives=state.lives + (state.arcade & earned))


def _lose_life(state: State) -> State:
    """Sends everyone back to the start; after the last life they stay, to show how it ended."""
    state = state.replace(lives=state.lives - 1)
    revived = state.replace(**_new_life(), house=house.after_death(state))
    same_clock = revived.replace(phase=state.phase, phase_steps=state.phase_steps)
    revived = select(state.arcade, revived, same_clock)
    return select(once(state.lives > 0), revived, state)


def _ghosts_nearby(state: State) -> Array:
    """Counts dangerous ghosts outside the house within 2 tiles, ignoring walls and the tunnel."""
    count = jnp.int32(0)
    for ghost in state.ghosts:
        down, across = maze.separation(ghost.tile, state.tile)
        count += (down + across <= 2) & (ghost.mode == ROAMING) & ~ghost.frightened
    return count


def _next_maze(state: State, cleared: Array) -> State:
    state = state.replace(levels_cleared=state.levels_cleared + cleared)
    fresh = state.replace(**_new_life(), **_new_maze(), maze_began=state.steps)
    return select(once(cleared & ~state.game_over), fresh, state)
