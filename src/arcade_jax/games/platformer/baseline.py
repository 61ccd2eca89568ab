"""The platformer's scripted baseline."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from arcade_jax.games.platformer.controls import ACTIONS
from arcade_jax.games.platformer.view import DANGER, SOLID

OPTIONS: dict[str, Any] = {"obs": "tiles", "actions": 7}

_WALK, _JUMP, _BRAKE = map(list(ACTIONS).index, ("right", "right+jump", "left"))
_VX, _VY, _GROUNDED, _FLOATING, _HOLDS_JUMP = 0, 1, 3, 4, 5  # entries of `player`
_QUARTER, _HALF = 64, 128  # of a cell
_BRAKE_VX, _BRAKE_VY = 40, -60  # Brake to half of walking speed, from late in a jump's rise.


def act(key: Array, obs: dict[str, Array]) -> Array:
    """Walks right, jumps at each wall, pit and enemy, and brakes in the air before a pit."""
    player, row, here = obs["player"], SOLID.own_row, SOLID.own_column
    floor = obs["solid"][row + 1 :].max(axis=0)  # [columns]; at any depth
    grounded = player[_GROUNDED] > 0

    wall = obs["solid"][row, here + 1] >= _HALF
    pit = floor[here + 1] < _QUARTER
    enemy = obs["danger"][DANGER.own_row, DANGER.own_column + 1] > 0
    # A jump needs a fresh press, and goes highest if the button is held for the whole rise.
    takes_off = (wall | pit | enemy) & (player[_HOLDS_JUMP] == 0)
    jumps = jnp.where(grounded, takes_off, player[_FLOATING] > 0)

    floor_ends = (floor[here] >= _HALF) & (floor[here + 1 : here + 3].min() < _HALF)
    brakes = ~grounded & floor_ends & (player[_VX] > _BRAKE_VX) & (player[_VY] > _BRAKE_VY)
    return jnp.select([brakes, jumps], [_BRAKE, _JUMP], _WALK)
