"""How enemies, platforms, items and fireballs come, move and go."""

import jax.numpy as jnp
from jax import Array

from arcade_jax.envs.arrays import once, select
from arcade_jax.games.platformer import terrain
from arcade_jax.games.platformer.batching import positions
from arcade_jax.games.platformer.kinds import (
    BERRY,
    CANNON,
    CANNONBALL,
    FIREBALL,
    HOPPER,
    ITEMS,
    LIFT,
    NOTHING,
    PIXEL,
    PLANT,
    PLATFORMS,
    ROWS,
    SCREEN_COLUMNS,
    SHELL,
    SHUTTLE,
    SLIDING_SHELL,
    SNAIL,
    TILE,
    WALKING,
    among,
    by_kind,
)
from arcade_jax.games.platformer.state import ENEMY_SLOTS, SLOTS, Things

SLOW = PIXEL // 2
PLATFORM_REACH = 24 * PIXEL  # from its middle to either end
BAR_LENGTH = 40 * PIXEL
BAR_TURN = 256  # A fire bar's angles in a whole turn.
PLANT_CYCLE = 224
_PLANT_TRAVEL, _PLANT_WAIT = 48, 64
_PLATFORM_TRAVEL = 128
_SHELL_SLEEP = 330
ITEM_RISE = 64
_RELOAD, _FIRST_SHOT = 128, 24
_SHY = 32 * PIXEL  # Plants and cannons hold still for a player this near.

_CANNONBALL_SPEED = 3 * PIXEL // 2
_SPEEDS = {
    SLIDING_SHELL: 3 * PIXEL,
    CANNONBALL: _CANNONBALL_SPEED,
    BERRY: PIXEL,
    FIREBALL: 4 * PIXEL,
}
_GRAVITIES, _USUAL_GRAVITY = {HOPPER: 28, FIREBALL: 80}, 61
_FALL_SPEED, _BOUNCE = 3 * PIXEL, -3 * PIXEL
_FEELER = 6 * PIXEL  # Walls are felt this far ahead, and this far above the feet.


def empty() -> Things:
    """No things."""
    zeros = jnp.zeros(SLOTS, jnp.int32)
    return Things(kind=zeros, x=zeros, y=zeros, vy=zeros, heading=zeros + 1, age=zeros)


def put(things: Things, slot: Array, new: Things) -> Things:
    """Puts one thing into a slot, or nowhere if there is no such slot."""
    return select(positions(SLOTS, slot) == slot, new, things)


def slot_for(things: Things, kind: Array) -> Array:
    """The first free enemy slot, else `SLOTS` or more. A platform may take an enemy's."""
    held = things.kind[:ENEMY_SLOTS]
    taken = jnp.where(among(kind, *PLATFORMS) & ~among(held, *PLATFORMS), SLOTS, 3 * SLOTS)
    best = (positions(ENEMY_SLOTS, kind) + (held != NOTHING) * taken).min(axis=0)
    return jnp.where(best >= SLOTS, best - SLOTS, best)


def become(things: Things, kind: Array) -> Things:
    """Changes kinds. A cannonball that becomes a cannon is back where it was fired."""
    flown = things.heading * things.age * _CANNONBALL_SPEED
    returns = (things.kind == CANNONBALL) & (kind == CANNON)
    age = jnp.where(kind == things.kind, things.age, returns * _FIRST_SHOT)
    return things.replace(kind=kind, x=things.x - returns * flown, age=age)


def velocity_x(things: Things) -> Array:
    """How far each moves across in a frame."""
    speed = by_kind(things.kind, _SPEEDS, among(things.kind, *WALKING, SHUTTLE) * SLOW)
    return jnp.where(_emerging(things), 0, things.heading * speed)


def velocity_y(things: Things) -> Array:
    """How far each moves down in a frame."""
    sinking = things.age - (_PLANT_TRAVEL + _PLANT_WAIT)
    plant = SLOW * ((sinking >= 0) & (sinking < _PLANT_TRAVEL)) - SLOW * (
        things.age < _PLANT_TRAVEL
    )
    usual = jnp.where(_emerging(things), -TILE // ITEM_RISE, things.vy)
    return by_kind(things.kind, {PLANT: plant, LIFT: -SLOW * things.heading}, usual)


def plant_height(age: Array) -> Array:
    """How many pixels of a plant are out of its pipe."""
    return jnp.clip(jnp.minimum(age, 2 * _PLANT_TRAVEL + _PLANT_WAIT - age), 0, _PLANT_TRAVEL) >> 1


def bar_angle(things: Things) -> Array:
    """A fire bar's angle, clockwise from the right."""
    return things.heading * (5 * things.age >> 2) & (BAR_TURN - 1)


def direction(angle: Array) -> tuple[Array, Array]:
    """The cosine and sine times 256, to within 1%, as polynomials that vectorise."""

    def sine(angle: Array) -> Array:
        signed = ((angle + 128) & 255) - 128
        parabola = signed * (128 - abs(signed)) >> 4
        return parabola * (50_790 + 58 * abs(parabola)) >> 16

    return sine(angle + 64), sine(angle)


def move(things: Things, ring: Array, player_x: Array) -> Things:
    """Moves each thing by one frame."""
    x, y = once(things.x + velocity_x(things)), once(things.y + velocity_y(things))
    falls = among(things.kind, *WALKING, SHELL, SLIDING_SHELL, *ITEMS, FIREBALL)
    falls &= ~_emerging(things)
    here, ahead = (terrain.columns_at(ring, at) for at in (x, x + things.heading * _FEELER))

    lands = falls & (things.vy >= 0) & terrain.solid(here, y) & (y < ROWS * TILE)
    bumps = (things.vy < 0) & terrain.solid(here, y - TILE)
    at_ledge = (things.kind == SNAIL) & lands & ~terrain.solid(ahead, y)
    blocked = once(falls & terrain.solid(ahead, y - _FEELER) | at_ledge)
    vy = jnp.minimum(things.vy + by_kind(things.kind, _GRAVITIES, _USUAL_GRAVITY), _FALL_SPEED)
    vy = jnp.where(lands, among(things.kind, HOPPER, FIREBALL) * _BOUNCE, vy)

    age = things.age + 1
    turns = blocked | among(things.kind, *PLATFORMS) & (age & (_PLATFORM_TRAVEL - 1) == 0)
    regrows = (things.kind == PLANT) & (age >= PLANT_CYCLE) & (jnp.abs(player_x - x) > _SHY)
    return Things(
        kind=jnp.where(blocked & (things.kind == FIREBALL), NOTHING, things.kind),
        x=once(jnp.where(blocked, things.x, x)),
        y=once(jnp.where(lands, y & -TILE, y)),
        vy=jnp.where(falls & ~bumps, vy, 0),
        heading=once(jnp.where(turns, -things.heading, things.heading)),
        age=once(jnp.where(regrows, 0, age)),
    )


def renew(things: Things, camera: Array, player_x: Array) -> Things:
    """Wakes shells, fires cannons, and forgets what is far off the screen."""
    kind, across = things.kind, things.x - camera
    on_screen = (across > -TILE // 2) & (across < SCREEN_COLUMNS * TILE + TILE // 2)
    near_screen = (across > -3 * TILE) & (across < (SCREEN_COLUMNS + 8) * TILE)
    fires = (things.age & (_RELOAD - 1) == _FIRST_SHOT - 1) & (kind == CANNON) & on_screen
    fires &= jnp.abs(player_x - things.x) > _SHY
    changes = {
        SHELL: jnp.where(things.age >= _SHELL_SLEEP, SNAIL, SHELL),
        CANNON: jnp.where(fires, CANNONBALL, CANNON),
        CANNONBALL: jnp.where(on_screen, CANNONBALL, CANNON),
        FIREBALL: jnp.where(on_screen, FIREBALL, NOTHING),
    }
    stays = near_screen & (things.x > 0) & (things.y < (ROWS + 2) * TILE) | (kind == CANNONBALL)
    heading = jnp.where(fires, jnp.sign(player_x - things.x), things.heading)
    kind = once(jnp.where(stays, by_kind(kind, changes, kind), NOTHING))
    return become(things, kind).replace(heading=heading)


def _emerging(things: Things) -> Array:
    return among(things.kind, *ITEMS) & (things.age < ITEM_RISE)
