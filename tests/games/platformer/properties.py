"""What always holds in the platformer, and how to play it deep. See `checked_play`."""

import functools

import jax.numpy as jnp
import numpy as np
from games.checked_play import within

from arcade_jax.games.platformer import kinds, movement, search
from arcade_jax.games.platformer.kinds import PIXEL, TILE
from arcade_jax.games.platformer.state import (
    DIED,
    ENEMY_SLOTS,
    FIERY,
    FINISHED,
    ITEM_SLOT,
    PLAYING,
    SMALL,
)

OBSERVATIONS = ("tiles", "pixels")


def jumbled_level(seed):
    """Any tile beside any other, as nobody would draw them, above a floor with a few holes."""
    random = np.random.RandomState(seed)
    drawn = random.choice(list("XXHHSSSQ??oo=|~<>[]Bb*+_^^ENJ"), (14, 60))
    rows = np.where(random.rand(14, 60) < random.choice([0.05, 0.15, 0.3]), drawn, "-")
    rows[-1, random.rand(60) < 0.9] = "X"
    rows[-3:, 2], rows[-3:, 20], rows[-2, -2] = list("-@X"), list("P<["), "F"
    return "\n".join(map("".join, rows))


def settings(env, random, count):
    return {
        "level_weights": random.randint(1, 4, (count, len(env.game.level_names))),
        "sticky": random.choice([0, 0, 0, 0.25, 1], count),
        "clock": random.choice([1, 40, *[400] * 5, 999], count),
        "max_steps": random.choice([30, 300, 600, 24_000], count),
    }


def with_power(game, power):
    player = game.world.player.replace(power=np.int32(power))
    return game.replace(world=game.world.replace(player=player))


def head_start(game, random):
    """Most players begin big or fiery."""
    return with_power(game, random.choice([0, 1, 2, 2], len(game.theme)))


@functools.cache
def _solutions():
    return np.array([np.resize(each, 1000) for each in search.stored_solutions().values()])


def player(state, timestep):
    """Replays a stored solution. Where it is not this level's, that is still a run with jumps."""
    return jnp.asarray(_solutions())[state.game.world.level % 32, state.steps % 1000]


def in_a_wall(world):
    player = world.player
    sides = player.x + np.array([[-6 * PIXEL], [6 * PIXEL - 1]])
    heights = player.y - jnp.array([1, 14 * PIXEL, jnp.where(player.tall, 28, 14) * PIXEL])
    return jnp.any(world.terrain[sides // TILE % 32] >> jnp.clip(heights // TILE, 0, 15) & 1)


def invariants(before, after, timestep):
    old, world = before.world, after.world
    player, things = world.player, world.things
    frames, slots = old.frames_left - world.frames_left, np.arange(len(things.kind))

    item, fireball = kinds.among(things.kind, *kinds.ITEMS), things.kind == kinds.FIREBALL
    own_slot = jnp.where(item, slots == ITEM_SLOT, slots < ENEMY_SLOTS)
    own_slot = jnp.where(fireball, slots > ITEM_SLOT, own_slot)

    # The words of the columns on screen, now and as the level began.
    words = world.terrain[(world.camera // TILE + np.arange(17)) % 32, None] >> np.arange(32) & 1
    is_solid, is_loose = words[:, :16] == 1, words[:, 16:] == 1
    was_solid = after.backdrop >= kinds.GROUND
    was_loose = kinds.among(after.backdrop.astype(int), *kinds.LOOSE_TILES)
    broken = (after.backdrop == kinds.BRICK) & ~is_solid & ~is_loose

    coins, points = world.coins - old.coins, world.score - old.score
    bonus = timestep.score - world.score
    return {
        "the player is in range": within(player.vx, -movement.RUN_SPEED, movement.RUN_SPEED)
        & within(player.vy, -5 * PIXEL, 9 * PIXEL // 2)
        & within(player.y, -8 * TILE, 18 * TILE)
        & within(player.power, SMALL, FIERY)
        & within(player.immune_frames, 0, 160)
        & within(player.jump_class, 0, 2)
        & (abs(player.facing) == 1)
        & (~player.tall | (player.power > SMALL)),
        "things are in range, and in their own slots": within(things.kind, 0, kinds.NUM_KINDS - 1)
        & jnp.all((things.kind == kinds.NOTHING) | own_slot & (abs(things.heading) == 1)),
        "the player is never inside a wall": ~in_a_wall(world),
        "the player is on the screen": within(player.x - world.camera, 0, 16 * TILE),
        # A run, a shuttle's drift, and the slip of half a body around a corner.
        "the player never jumps across": timestep.first
        | (abs(player.x - old.player.x) <= (2.5 + 0.5 + 6) * PIXEL * frames),
        "time passes, in one level, and the camera never goes back": timestep.first
        | within(frames, 1, 16) & (world.level == old.level) & (world.camera >= old.camera),
        "only loose tiles change": jnp.all(
            ((is_solid == was_solid) | broken) & (was_loose >= is_loose)
        ),
        "the score adds up": timestep.first
        | (coins >= 0) & (points >= 200 * coins) & (points % 50 == 0),
        "only the flag pays a bonus": jnp.where(
            timestep.success, within(bonus - 50 * world.clock, 100, 5000), bonus == 0
        ),
        "the flag, a pit and the clock end the game": jnp.where(
            player.x >= world.flag_x,
            world.ending == FINISHED,
            (world.ending == DIED)
            | (world.ending == PLAYING) & (world.frames_left > 0) & (player.y <= 17 * TILE),
        ),
    }


def milestones(game, timestep):
    met = (kinds.FIREBALL, kinds.CANNONBALL, kinds.FIRE_BAR, kinds.LIFT)
    return {
        "the flag": timestep.success,
        "a death": game.world.ending == DIED,
        "a time-out": timestep.truncated,
        "a hit": game.world.player.immune_frames > 100,
        "a coin": game.world.coins > 0,
    } | {f"a thing of kind {kind}": jnp.any(game.world.things.kind == kind) for kind in met}
