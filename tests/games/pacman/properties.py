"""What always holds in Pac-Man, and how to play it deep. See `checked_play`."""

import functools
import operator

import jax.numpy as jnp
import numpy as np
from games.checked_play import within

from arcade_jax.games.pacman import levels, maze
from arcade_jax.games.pacman.state import ENTERING, EYES, LEAVING, ROAMING, WAITING

OBSERVATIONS = ("features", "grid", "pixels", "places")
CELLS = maze.LAYOUT[maze.ROW, maze.COLUMN]
FLOOR, INDOORS = np.isin(CELLS, list(".o_")), np.isin(CELLS, list("=H"))
LADDER = np.array([0, 200, 600, 1400, 3000])  # the points for so many ghosts on one power pellet


def settings(env, random, count):
    return {
        "difficulty": np.arange(count) % 4,
        "maze_steps": random.choice([1, 200, *[3000] * 8], count),
    }


def head_start(game, random):
    """Half of the arcade's games begin in a later level, near to the extra life."""
    later = random.choice([*range(1, 23), levels.LAST_LEVEL - 1], len(game.lives))
    chosen = game.arcade & (np.arange(len(later)) % 8 == 7)
    return game.replace(levels_cleared=np.int32(chosen * later), score=np.int32(chosen * 9000))


def player(state, timestep):
    """Makes for the nearest prize, by a way whose next junction it reaches before any ghost."""
    distances = jnp.round(63 * (1 - timestep.obs["moves"]) ** 2).astype(int)
    closed, junction = distances[:, 0], distances[:, 3]
    prize = jnp.minimum(distances[:, 4] + 8, distances[:, 6:8].min(axis=1))
    danger = 4 * jnp.maximum(4 - distances[:, 12:16].min(axis=1), 0)
    danger += 8 * (distances[:, 8:12].min(axis=1) <= junction)
    danger += jnp.clip(junction + 3 - distances[:, 16:].min(axis=1), 0, 4)
    return jnp.argmin(100 * closed + 20 * danger + prize)


def invariants(before, after, timestep):
    def of(table, index):
        return jnp.asarray(table)[index]

    def each_ghost(holds):
        return functools.reduce(operator.and_, map(holds, after.ghosts))

    def count(dots):
        return jnp.bitwise_count(dots).sum(dtype=int)

    def moved(old, new):
        down, across = (abs(of(at, old.tile) - of(at, new.tile)) for at in (maze.ROW, maze.COLUMN))
        return down + jnp.minimum(across, maze.WIDTH - across)

    same_maze = ~timestep.first & (after.levels_cleared == before.levels_cleared)
    extra_life = after.arcade & (before.score < 10_000) & (after.score >= 10_000)
    deaths = before.lives + extra_life - after.lives
    same_life = same_maze & (deaths == 0)

    gone = before.dots & ~after.dots
    power = count(gone & maze.DOT_MASK[maze.POWER_PELLETS].sum(axis=0, dtype=np.uint32))
    fruit = (after.tile == maze.FRUIT) & (before.fruit_left > 0)
    points = 10 * count(gone) + 40 * power + fruit * of(levels.FRUIT_POINTS, after.level.fruit)
    for_ghosts = after.score - before.score - points
    rungs = of(LADDER, after.ghosts_eaten) - of(LADDER, before.ghosts_eaten) * (power == 0)
    # Fright's last step wipes the ladder, so it hides the rung that was reached.
    some_rungs = jnp.any(for_ghosts == LADDER - of(LADDER, before.ghosts_eaten))
    wiped = (before.fright_left == 1) & (power == 0)

    actors = zip(before.actors, after.actors, strict=True)
    return {
        "counters are in range": within(after.lives, 0, 3 + after.arcade)
        & within(after.levels_cleared, 0, jnp.where(after.arcade, 255, 1))
        & within(after.fright_left, 0, 60)
        & within(after.ghosts_eaten, 0, 4)
        & within(after.fruit_left, 0, 100)
        & within(after.charge, -levels.TILE // 2, levels.TILE - 1)
        & within(after.phase, 0, 7)
        & within(after.phase_left, 1, levels.NEVER),
        "actors are in range": within(after.tile, 0, maze.NUM_TILES - 1)
        & within(after.heading, 0, 3)
        & each_ghost(
            lambda ghost: (
                within(ghost.tile, 0, maze.NUM_TILES - 1)
                & within(ghost.heading, 0, 3)
                & within(ghost.mode, ROAMING, ENTERING)
                & within(ghost.charge, 0, levels.TILE - 1)
            )
        ),
        "Pac-Man is on the floor": of(FLOOR, after.tile),
        "ghosts are where their modes belong": each_ghost(
            lambda ghost: jnp.where(
                (ghost.mode == WAITING) | (ghost.mode == LEAVING),
                of(INDOORS, ghost.tile),
                of(FLOOR, ghost.tile) | (ghost.mode == ENTERING),
            )
        ),
        "only whole ghosts are frightened, and only during fright": each_ghost(
            lambda ghost: ~ghost.frightened | (ghost.mode < EYES) & (after.fright_left > 0)
        ),
        "nobody moves more than a tile": ~same_life
        | within(jnp.stack([moved(*pair) for pair in actors]), 0, 1),
        "nobody survives a tile shared with a live ghost": (after.lives == 0)
        | each_ghost(lambda ghost: (ghost.tile != after.tile) | (ghost.mode >= EYES)),
        "dots add up": (count(after.dots) + after.dots_eaten == 244)
        & jnp.all(after.dots & ~maze.ALL_DOTS == 0),
        "only the dot under Pac-Man goes": ~same_life
        | jnp.all(after.dots == before.dots & ~of(maze.DOT_MASK, after.tile)),
        "lives go one at a time": timestep.first | within(deaths, 0, 1),
        "the score adds up": ~same_life | jnp.where(wiped, some_rungs, for_ghosts == rungs),
        "the score never falls": (timestep.score == after.score)
        & jnp.where(timestep.first, after.score == 0, after.score >= before.score),
    }


def milestones(game, timestep):
    return {
        "a win": timestep.terminated & timestep.success & (game.lives > 0),
        "a loss": game.lives == 0,
        "a time-out": timestep.truncated,
        "a further maze": game.maze_began > 0,
        "an extra life": game.arcade & (game.score >= 10_000),
        "two ghosts on one power pellet": game.ghosts_eaten >= 2,
        "fruit": game.fruit_left > 0,
    }
