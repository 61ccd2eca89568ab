"""How the player walks, runs and jumps, and is stopped by tiles and platforms."""

import jax.numpy as jnp
from jax import Array

from arcade_jax.envs.arrays import once
from arcade_jax.games.platformer import kinds, terrain, things
from arcade_jax.games.platformer.controls import DOWN, JUMP, LEFT, RIGHT, RUN, holds
from arcade_jax.games.platformer.kinds import PIXEL, TILE, TILE_BITS, among, by_kind
from arcade_jax.games.platformer.state import SMALL, Player, Things

# In 1/4096 of a pixel a frame, and of a pixel a frame squared.
WALK_SPEED, RUN_SPEED = 6144, 10240
_SKID_END, _BRISK_SPEED, _FAST_SPEED, _RUN_BEGINS = 2816, 4096, 6400, 7168
_WALK_RATE, _RUN_RATE, _RATE_FROM_RUN = 152, 228, 208
RUN_FRAMES = 11  # the last frame with the button, and 10 more

# By the jump's class.
_TAKE_OFF = {0: -4 * PIXEL, 1: -4 * PIXEL, 2: -5 * PIXEL}
_WEAK_GRAVITY = {0: 32, 1: 30, 2: 40}
_STRONG_GRAVITY = {0: 112, 1: 96, 2: 144}
_FALL_SPEED, _FALL_LIMIT = 4 * PIXEL, 9 * PIXEL // 2

# The points at which tiles are felt, from the middle of the feet.
_LEFT_SIDE, _RIGHT_SIDE = -6 * PIXEL, 6 * PIXEL - 1
_LEFT_FOOT, _RIGHT_FOOT = -5 * PIXEL, 5 * PIXEL - 1
_SHORT, _TALL = 14 * PIXEL, 28 * PIXEL
_LEDGE = 5 * PIXEL  # Feet less than this far below a surface land on it.


def steer(player: Player, buttons: Array) -> Player:
    """Changes the horizontal speed."""
    push = holds(buttons, RIGHT).astype(jnp.int32) - holds(buttons, LEFT)
    speed, travel, grounded = jnp.abs(player.vx), jnp.sign(player.vx), player.grounded
    backward = push * travel < 0
    forward = (push != 0) & ~backward
    sprinting = grounded & forward & holds(buttons, RUN)
    run_frames = jnp.where(sprinting, RUN_FRAMES, jnp.maximum(player.run_frames - 1, 0))
    from_run = (speed >= _RUN_BEGINS) | (player.from_run & ~(grounded & forward))
    facing = jnp.where(grounded & (push != 0), push, player.facing)

    fast = jnp.where(grounded, forward & (run_frames > 0), speed >= _FAST_SPEED)
    rate = jnp.where(fast, _RUN_RATE, jnp.where(grounded & from_run, _RATE_FROM_RUN, _WALK_RATE))
    rate <<= facing * travel < 0
    pushed = push * jnp.minimum(push * player.vx + rate, jnp.where(fast, RUN_SPEED, WALK_SPEED))
    coasting = travel * jnp.maximum(speed - rate * grounded, 0)
    skid_ends = grounded & backward & (speed < _SKID_END)
    vx = jnp.where(skid_ends, 0, jnp.where(push == 0, coasting, pushed))
    return player.replace(vx=once(vx), facing=facing, run_frames=run_frames, from_run=from_run)


def jump(player: Player, buttons: Array, pressed: Array) -> Player:
    """Takes off on a fresh press, and ends the weak gravity on release or at the apex."""
    takes_off = player.grounded & holds(pressed, JUMP)
    speed = jnp.abs(player.vx)
    by_speed = (speed >= _BRISK_SPEED).astype(jnp.int32) + (speed >= _FAST_SPEED)
    jump_class = jnp.where(takes_off, by_speed, player.jump_class)
    vy = once(jnp.where(takes_off, by_kind(jump_class, _TAKE_OFF), player.vy))
    floating = (takes_off | player.floating) & holds(buttons, JUMP) & (vy < 0)
    return player.replace(vy=vy, jump_class=jump_class, floating=floating)


def advance(player: Player, camera: Array) -> Player:
    """Moves by whole sixteenths of a pixel across, and then adds gravity."""
    stride = jnp.sign(player.vx) * (jnp.abs(player.vx) >> 8 << 4)
    x, edge = player.x + stride + player.drift, camera + TILE // 2
    weak, strong = (by_kind(player.jump_class, each) for each in (_WEAK_GRAVITY, _STRONG_GRAVITY))
    vy = player.vy + jnp.where(player.floating, weak, strong)
    return player.replace(
        x=once(jnp.maximum(x, edge)),
        y=player.y + player.vy,
        vx=jnp.where(x < edge, 0, player.vx),
        vy=once(jnp.where(vy >= _FALL_LIMIT, _FALL_SPEED, vy)),
    )


def feel(player: Player, ring: Array) -> tuple[Array, Array, Array]:
    """The columns at the player's left side, middle and right side."""
    left, right = (
        terrain.columns_at(ring, player.x[None] + side)[0] for side in (_LEFT_SIDE, _RIGHT_SIDE)
    )
    return left, _nearer(player, 0, left, right), right


def head_y(player: Player) -> Array:
    """Where the head meets tiles."""
    return player.y - jnp.where(player.tall, _TALL, _SHORT)


def hit_ceiling(player: Player, hits: Array, breaks: Array) -> Player:
    """Stops under a tile, or goes on slowly through a brick that breaks."""
    overlap = TILE - (head_y(player) & (TILE - 1))
    return player.replace(
        y=once(player.y + hits * overlap),
        vy=once(jnp.where(hits, jnp.where(breaks, -2 * PIXEL, PIXEL), player.vy)),
        floating=player.floating & ~hits,
    )


def land(player: Player, left: Array, right: Array, others: Things) -> Player:
    """Stands on a tile or a platform that the feet have reached."""
    floors = [_nearer(player, foot, left, right) for foot in (_LEFT_FOOT, _RIGHT_FOOT)]
    surfaces = (floors[0] & ~(floors[0] << 1)) | (floors[1] & ~(floors[1] << 1))
    depth = player.y & (TILE - 1)
    on_tile = terrain.solid(surfaces, player.y) & (depth < _LEDGE) & (player.y < kinds.ROWS * TILE)

    # A platform that sinks takes its rider along, and one that rises meets a fall sooner.
    top = others.y - TILE
    reached = among(others.kind, *kinds.PLATFORMS) & (player.y >= top - PIXEL)
    reached &= player.y < top + _LEDGE + PIXEL
    reached &= jnp.abs(player.x - others.x) < things.PLATFORM_REACH - _LEFT_FOOT
    # One reduction finds both the top and the way that the platform goes.
    ride = jnp.where(reached, 4 * top + 2 + others.heading * (others.kind == kinds.SHUTTLE), 0)
    ride = ride.max(axis=0)
    # A platform takes no rider into a ceiling or a floor.
    body = _rows_of(player.replace(y=ride >> 2))
    ride = jnp.where(_nearer(player, 0, left, right) & body == 0, ride, 0)
    grounded = once((player.vy >= 0) & (on_tile | (ride > 0)))
    return player.replace(
        y=once(jnp.where(grounded, jnp.where(on_tile, player.y - depth, ride >> 2), player.y)),
        vy=jnp.where(grounded, 0, player.vy),
        drift=jnp.where(grounded & (ride > 0), ((ride & 3) - 2) * things.SLOW, 0),
        grounded=grounded,
        stomps=jnp.where(grounded, 0, player.stomps),
    )


def hit_walls(player: Player, left: Array, right: Array) -> Player:
    """Leaves a wall that one side is in. The other is free, as nothing lets the middle into one."""
    body = _rows_of(player)
    away = once((left & body != 0).astype(jnp.int32) - (right & body != 0))
    border = (player.x + _RIGHT_SIDE) & -TILE
    return player.replace(
        x=once(jnp.where(away == 0, player.x, border - away * _LEFT_SIDE)),
        vx=jnp.where(away * player.vx < 0, 0, player.vx),
    )


def crouch(player: Player, buttons: Array, left: Array, right: Array) -> Player:
    """Crouches while down is held, and stands up only where there is room."""
    ducking = holds(buttons, DOWN) & (player.grounded | ~player.tall)
    room = (left | right) & terrain.rows_between(player.y - _TALL, player.y - _SHORT) == 0
    return player.replace(tall=once((player.power > SMALL) & ~ducking & (player.tall | room)))


def _rows_of(player: Player) -> Array:
    return terrain.rows_between(head_y(player), player.y)


def _nearer(player: Player, offset: int, left: Array, right: Array) -> Array:
    """Of the columns at the two sides, the one that holds a point between them."""
    same = (player.x + offset) >> TILE_BITS == (player.x + _LEFT_SIDE) >> TILE_BITS
    return jnp.where(same, left, right)
