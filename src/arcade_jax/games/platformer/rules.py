"""One frame of the platformer."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.arrays import look_up, once, select
from arcade_jax.games.platformer import contact, kinds, movement, terrain, things
from arcade_jax.games.platformer.bank import Bank
from arcade_jax.games.platformer.controls import RUN, holds
from arcade_jax.games.platformer.kinds import PIXEL, ROWS, TILE, TILE_BITS, among
from arcade_jax.games.platformer.state import (
    DIED,
    FIERY,
    FINISHED,
    FIRST_FIREBALL_SLOT,
    FRAMES_PER_TICK,
    ITEM_SLOT,
    PLAYING,
    SLOTS,
    SMALL,
    Player,
    Things,
    World,
)

_COIN_POINTS, _BRICK_POINTS, _TICK_POINTS = 200, 50, 50
_POLE_HEIGHTS = np.array([33, 73, 97, 143], np.int32) * PIXEL
_POLE_POINTS = np.array([100, 400, 800, 2000, 5000], np.int32)
_CAMERA_FOLLOWS, _CAMERA_KEEPS_PACE = 88 * PIXEL, 120 * PIXEL
_SPAWN_REACH = (kinds.SCREEN_COLUMNS + 2) * TILE


def start(bank: Bank, level: Array, clock: Array) -> World:
    """The first frame of a level."""
    zero, no = jnp.int32(0), jnp.bool_(False)
    y, ring = look_up(bank.start_y, level), look_up(bank.columns[:, : terrain.RING], level)
    player = Player(
        x=jnp.int32(kinds.START_X),
        y=y,
        vx=zero,
        vy=zero,
        drift=zero,
        facing=jnp.int32(1),
        grounded=terrain.solid(ring[kinds.START_COLUMN], y),
        run_frames=zero,
        from_run=no,
        jump_class=zero,
        floating=no,
        power=jnp.int32(SMALL),
        tall=no,
        immune_frames=zero,
        stomps=zero,
    )
    return World(
        level=level,
        flag_x=look_up(bank.flag_x, level),
        player=player,
        things=things.empty(),
        terrain=ring,
        camera=zero,
        spawned=zero,
        buttons=zero,
        frames_left=jnp.asarray(clock * FRAMES_PER_TICK, jnp.int32),
        score=zero,
        coins=zero,
        ending=jnp.int32(PLAYING),
    )


def step(world: World, buttons: Array, bank: Bank) -> World:
    """Plays one frame."""
    before, pressed = world, buttons & ~world.buttons
    world = _move_things(world)
    world = _move_player(world, buttons, pressed)
    world, item = _meet_tiles(world, buttons, bank)
    world, killed = _meet_things(world)
    world = _scroll(world, before, bank)
    world = _add_things(world, item, pressed, bank)
    world = _end_frame(world, buttons, killed, bank)
    # A game that has ended stays as it was. The terrain, which is large, has seen to that itself.
    return select(before.ending == PLAYING, world, before.replace(terrain=world.terrain))


def flag_bonus(world: World) -> Array:
    """The points for the height on the pole and the time left, or 0 before the flag."""
    height = (ROWS - 2) * TILE - world.player.y
    pole = look_up(_POLE_POINTS, sum(height >= least for least in _POLE_HEIGHTS))
    return jnp.where(world.ending == FINISHED, pole + _TICK_POINTS * world.clock, 0)


def _move_things(world: World) -> World:
    return world.replace(things=things.move(world.things, world.terrain, world.player.x))


def _move_player(world: World, buttons: Array, pressed: Array) -> World:
    player = movement.jump(world.player, buttons, pressed)
    player = movement.steer(player, buttons)
    return world.replace(player=movement.advance(player, world.camera))


def _meet_tiles(world: World, buttons: Array, bank: Bank) -> tuple[World, Things]:
    """Ceilings, coins, floors and walls. Also returns what comes out of a block."""
    left, middle, right = movement.feel(world.player, world.terrain)
    world, item = _bump_and_collect(world, middle, bank)
    player = movement.land(world.player, left, right, world.things)
    player = movement.hit_walls(player, left, right)
    return world.replace(player=movement.crouch(player, buttons, left, right)), item


def _bump_and_collect(world: World, column: Array, bank: Bank) -> tuple[World, Things]:
    """Changes the tiles at the player's middle: the one overhead, and any coins."""
    player = world.player
    head = movement.head_y(player)
    hits = once((player.vy < PIXEL) & terrain.solid(column, head))
    bit = terrain.loose(column) & (hits << terrain.row_at(head))
    struck = once(jnp.where(bit != 0, bank.tile(world.level, player.x, head), kinds.AIR))
    breaks = (struck == kinds.BRICK) & (player.power > SMALL)
    spends = breaks | among(struck, kinds.COIN_BLOCK, kinds.ITEM_BLOCK)
    collected = terrain.loose(column) & ~column & terrain.rows_between(head, player.y)
    gone = (collected | bit * spends) << ROWS | bit * breaks
    column = once(column & ~jnp.where(world.ending == PLAYING, gone, 0))
    coins = once(jnp.bitwise_count(collected).astype(jnp.int32) + (struck == kinds.COIN_BLOCK))

    prize = jnp.where(player.power == SMALL, kinds.BERRY, kinds.PEPPER)
    item = Things(
        kind=jnp.where(struck == kinds.ITEM_BLOCK, prize, kinds.NOTHING),
        x=(player.x & -TILE) + TILE // 2,
        y=(head & -TILE) + TILE,
        vy=jnp.int32(0),
        heading=jnp.int32(1),
        age=jnp.int32(0),
    )
    world = world.replace(
        player=movement.hit_ceiling(player, hits, breaks),
        terrain=terrain.with_column(world.terrain, player.x, column),
        coins=world.coins + coins,
        score=world.score + _COIN_POINTS * coins + _BRICK_POINTS * breaks,
    )
    return world, item


def _meet_things(world: World) -> tuple[World, Array]:
    others, kill_points = contact.among_things(world.things)
    others, player, points, killed = contact.with_player(others, world.player)
    score = world.score + kill_points + points
    return world.replace(things=others, player=player, score=score), killed


def _scroll(world: World, before: World, bank: Bank) -> World:
    """Moves the camera, at half the player's speed at first, and loads the column ahead."""
    x = world.player.x
    follows = (x - world.camera > _CAMERA_FOLLOWS) * (jnp.maximum(x - before.player.x, 0) >> 1)
    camera = once(jnp.maximum(world.camera + follows, x - _CAMERA_KEEPS_PACE))
    ahead = camera + terrain.AHEAD * TILE
    column = once(look_up(bank.columns, world.level, ahead >> TILE_BITS))
    return world.replace(camera=camera, terrain=terrain.with_column(world.terrain, ahead, column))


def _add_things(world: World, item: Things, pressed: Array, bank: Bank) -> World:
    """Brings in the level's next thing, an item and a fireball, as each is due."""
    player = world.player
    others = things.renew(world.things, world.camera, player.x)
    arrival = bank.thing(world.level, world.spawned)
    arrives = arrival.x < world.camera + _SPAWN_REACH
    arrival_slot = jnp.where(arrives, things.slot_for(others, arrival.kind), SLOTS)

    first_free, second_free = others.kind[FIRST_FIREBALL_SLOT:] == kinds.NOTHING
    throws = holds(pressed, RUN) & (player.power == FIERY) & player.tall
    fireball_slot = jnp.where(throws & (first_free | second_free), SLOTS - 1 - first_free, SLOTS)
    fireball = Things(
        kind=jnp.int32(kinds.FIREBALL),
        x=player.x,
        y=player.y - TILE,
        vy=jnp.int32(4 * PIXEL),
        heading=player.facing,
        age=jnp.int32(0),
    )
    others = things.put(others, once(arrival_slot), arrival)
    others = things.put(others, jnp.where(item.kind == kinds.NOTHING, SLOTS, ITEM_SLOT), item)
    others = things.put(others, once(fireball_slot), fireball)
    return world.replace(things=others, spawned=world.spawned + arrives)


def _end_frame(world: World, buttons: Array, killed: Array, bank: Bank) -> World:
    """Runs the clock, and ends the game at the flag or with a death."""
    player, frames_left = world.player, world.frames_left - 1
    wading_in = bank.tile(world.level, player.x, player.y - TILE // 4)
    burns = among(wading_in, kinds.LAVA, kinds.LAVA_SURFACE)
    dies = killed | burns | (player.y > (ROWS + 1) * TILE) | (frames_left <= 0)
    ending = jnp.where(player.x >= world.flag_x, FINISHED, jnp.where(dies, DIED, PLAYING))
    return world.replace(buttons=buttons, frames_left=frames_left, ending=ending)
