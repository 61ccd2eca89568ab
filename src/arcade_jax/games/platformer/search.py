"""Finds a way to the flag by beam search, in all of a game's levels at once."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.arrays import at
from arcade_jax.envs.jax_settings import in_32_bits
from arcade_jax.games.platformer import catalogue, controls
from arcade_jax.games.platformer.game import Platformer, PlatformerParams
from arcade_jax.games.platformer.kinds import TILE_BITS
from arcade_jax.games.platformer.state import DIED, FINISHED, State

SOLUTIONS: Path = catalogue.FOLDER / "solutions.txt"

_TRIED = np.array(
    [
        list(controls.ACTIONS).index(name)
        for name in ("right+run", "right+jump+run", "noop", "left")
    ],
    np.int32,
)


@in_32_bits
def solve(
    game: Platformer, *, width: int = 64, max_steps: int = 1000
) -> dict[str, list[int] | None]:
    """Returns actions that clear each level at `sticky=0`, or None where none were found.

    The search is not complete: a wider beam finds more.
    """
    params = jax.device_put(game.default_params.replace(sticky=0))
    levels = np.arange(len(game.level_names), dtype=np.int32)

    @jax.jit
    def expand(beams: State, params: PlatformerParams) -> tuple[State, Array, Array]:
        tries = jax.tree.map(lambda leaf: leaf.repeat(len(_TRIED), axis=0), beams)
        actions = jnp.tile(_TRIED, len(levels) * width)
        tries, _ = jax.vmap(game.step, (None, 0, 0, None))(
            jax.random.key(0), tries, actions, params
        )
        by_level = jax.tree.map(lambda leaf: leaf.reshape(len(levels), -1, *leaf.shape[1:]), tries)
        kept = jax.vmap(_most_promising)(by_level)[:, :width]
        kept = (kept + levels[:, None] * width * len(_TRIED)).reshape(-1)
        beams = at(tries, kept)
        return beams, kept, beams.world.ending[::width] == FINISHED

    beams = jax.jit(jax.vmap(game.start, (0, None)))(levels.repeat(width), params)
    found: dict[str, list[int] | None] = dict.fromkeys(game.level_names)
    history: list[np.ndarray] = []
    while len(history) < max_steps and None in found.values():
        beams, kept, finished = expand(beams, params)
        history.append(np.asarray(kept))
        for level in np.flatnonzero(finished).tolist():
            name = game.level_names[level]
            found[name] = found[name] or _trace_back(history, level * width)
    return found


def stored_solutions() -> dict[str, list[int]]:
    """What `solve` found for the built-in levels, at a frame skip of 4."""
    lines = (line.split() for line in SOLUTIONS.read_text().splitlines())
    return {name: [int(action) for action in actions] for name, actions in lines}


def _most_promising(states: State) -> Array:
    """Orders states from best to worst.

    Going by x alone would fill the beam with one doomed jump. So only the furthest of states that
    are alike counts, and those on the ground take turns with those in the air.
    """
    world, player = states.world, states.world.player
    likeness = player.x >> (TILE_BITS - 1)
    for trait in (player.y >> TILE_BITS, player.vx >> 12, player.vy >> 9, player.floating):
        likeness = likeness * 32 + trait
    likeness = 2 * likeness + player.grounded
    ahead = player.x + 2 * player.vx - 2**24 * (world.ending == DIED)
    order = jnp.argsort(-ahead)
    likeness, grounded, ending = likeness[order], player.grounded[order], world.ending[order]
    repeated = jnp.tril(likeness[:, None] == likeness, -1).any(axis=1)
    useful = ~repeated & (ending != DIED)
    turn = jnp.where(grounded, jnp.cumsum(useful & grounded), jnp.cumsum(useful & ~grounded))
    turn = jnp.where(ending == FINISHED, 0, jnp.where(useful, turn, len(order)))
    return order[jnp.argsort(turn)]


def _trace_back(history: list[np.ndarray], place: int) -> list[int]:
    actions = []
    for kept in reversed(history):
        place, tried = divmod(kept[place], len(_TRIED))
        actions.append(int(_TRIED[tried]))
    return actions[::-1]
