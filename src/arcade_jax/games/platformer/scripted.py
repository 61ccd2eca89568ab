"""Players that only go right and jump by a rule, as a measure of how hard levels are.

`python -m arcade_jax.games.platformer.scripted` prints what the best of them clears.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from arcade_jax.envs.jax_settings import in_32_bits
from arcade_jax.games.platformer import view
from arcade_jax.games.platformer.game import Platformer, PlatformerParams
from arcade_jax.games.platformer.state import FINISHED, PLAYING, State

CLEARED = 0.8  # A level counts as cleared at this share of episodes.
_STALL_STEPS = 100  # A player who has got no further for this long is given up.


class Script(NamedTuple):
    """A jump every `period` steps, or at each obstacle if that is 0."""

    runs: ArrayLike
    hold: ArrayLike  # steps for which the jump button is held
    period: ArrayLike = 0
    wall_reach: ArrayLike = 0  # in tiles
    enemy_reach: ArrayLike = 0


_RUNS, _HOLDS, _REACHES = (0, 1), (1, 2, 4, 6, 8), (1, 2, 3)
SCRIPTS = [
    *(
        Script(runs, hold, period=hold + pause)
        for runs, hold, pause in itertools.product(_RUNS, _HOLDS, (1, 2, 4, 6, 8, 12))
    ),
    *(
        Script(runs, hold, 0, walls, enemies)
        for runs, hold, walls, enemies in itertools.product(_RUNS, _HOLDS[2:], _REACHES, _REACHES)
    ),
]


@in_32_bits
def success_rates(game: Platformer, scripts: Sequence[Script], episodes: int = 20) -> np.ndarray:
    """The share of episodes that reach the flag, `[script, level]`."""
    levels = jnp.arange(len(game.level_names), dtype=jnp.int32).repeat(episodes)

    @jax.jit
    def play(script: Script, params: PlatformerParams) -> Array:
        def step(key: Array, state: State, since: Array) -> tuple[State, Array]:
            # `since` counts the steps since the last jump began.
            free = state.world.player.grounded & (since > script.hold)
            by_rule = free & _sees_obstacle(script, view.observe(state))
            since = jnp.where(jnp.where(script.period, since >= script.period, by_rule), 0, since)
            action = 1 + (since < script.hold) + 2 * script.runs
            return game.step(key, state, action, params)[0], since + 1

        def advance(carry: tuple) -> tuple:
            key, states, since, furthest, stalled = carry
            keys = jax.random.split(key, len(levels) + 1)
            states, since = jax.vmap(step)(keys[1:], states, since)
            x = states.world.player.x
            stalled = jnp.where(x > furthest, 0, stalled + 1)
            return keys[0], states, since, jnp.maximum(x, furthest), stalled

        def any_going(carry: tuple) -> Array:
            return jnp.any((carry[1].world.ending == PLAYING) & (carry[-1] < _STALL_STEPS))

        states, zeros = jax.vmap(game.start, (0, None))(levels, params), jnp.zeros_like(levels)
        carry = (jax.random.key(0), states, zeros + 100, zeros, zeros)
        endings = jax.lax.while_loop(any_going, advance, carry)[1].world.ending
        return (endings == FINISHED).reshape(-1, episodes).mean(axis=1)

    return np.array([play(script, game.default_params) for script in scripts])


def _sees_obstacle(script: Script, obs: dict[str, Array]) -> Array:
    def within(grid: view.Grid, reach: ArrayLike) -> Array:
        ahead = jnp.arange(grid.columns) - grid.own_column
        return (ahead > 0) & (ahead <= reach)

    row = view.SOLID.own_row
    wall = (obs["solid"][row] > 127) & within(view.SOLID, script.wall_reach)
    pit = obs["solid"][row + 1 :, view.SOLID.own_column + 1].max() < 128
    enemy = (obs["danger"][view.DANGER.own_row] > 0) & within(view.DANGER, script.enemy_reach)
    return wall.any() | pit | enemy.any()


if __name__ == "__main__":
    _cleared = success_rates(Platformer(), SCRIPTS) >= CLEARED
    _best = _cleared.sum(axis=1).argmax()
    print(f"The best of {len(SCRIPTS)} scripts clears {_cleared[_best].sum()}: {SCRIPTS[_best]}")
    print(f"The best script for each level clears {_cleared.any(axis=0).sum()}")
