"""What happens when things touch each other, or the player."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.arrays import look_up, once
from arcade_jax.games.platformer import kinds
from arcade_jax.games.platformer.batching import positions
from arcade_jax.games.platformer.kinds import (
    CANNONBALL,
    FIRE_BAR,
    FIREBALL,
    HOPPER,
    NOTHING,
    PIXEL,
    PLANT,
    SHELL,
    SLIDING_SHELL,
    SNAIL,
    TILE,
    WALKER,
    WALKING,
    among,
    by_kind,
)
from arcade_jax.games.platformer.state import FIERY, SLOTS, SMALL, Player, Things
from arcade_jax.games.platformer.things import BAR_LENGTH, bar_angle, become, direction

IMMUNE_FRAMES = 160
GRACE_FRAMES = 8  # After a stomp or a kick, while the two still overlap.

_STOMP_POINTS = np.array([0, 100, 200, 400, 500, 800, 1000, 2000, 4000, 5000, 8000], np.int32)
_KICK_POINTS, _SHELL_KILL_POINTS, _ITEM_POINTS = 400, 500, 1000
_WALKER_BURN_POINTS, _BURN_POINTS = 100, 200
_STOMPED = {HOPPER: SNAIL, SNAIL: SHELL, SLIDING_SHELL: SHELL, CANNONBALL: kinds.CANNON}
_MORTAL = (*WALKING, SHELL, SLIDING_SHELL, PLANT)
_TOUCHING = 12 * PIXEL

# What one thing meets in another, and what the player makes of one, as bits.
_FACES, _IS_RAMMED, _IS_BURNT, _HITS = 1, 2, 4, 8
_STOMPS, _KICKS, _TAKES, _IS_HURT, _BOUNCES_HIGH = 1, 2, 4, 8, 16


def among_things(things: Things) -> tuple[Things, Array]:
    """Walkers turn at each other, and shells and fireballs kill. Also returns the points."""
    kind, met = things.kind, jnp.zeros_like(things.kind)
    walks, mortal = among(kind, *WALKING), among(kind, *_MORTAL)
    # What each slot does to others, and what others can do to it.
    does = once(
        walks * _FACES
        | (kind == SLIDING_SHELL) * _IS_RAMMED
        | (kind == FIREBALL) * _IS_BURNT
        | mortal * _HITS
    )
    suffers = walks * _FACES | mortal * (_IS_RAMMED | _IS_BURNT) | (kind == FIREBALL) * _HITS
    for other in range(SLOTS):
        gap = things.x[other] - things.x
        touch = (jnp.abs(gap) < _TOUCHING) & (jnp.abs(things.y[other] - things.y) < TILE)
        effect = jnp.where(gap * things.heading > 0, does[other], does[other] & ~_FACES)
        met |= jnp.where(touch & (positions(SLOTS, kind[0]) != other), effect, 0)
    met = once(met & suffers)

    burnt = (met & _IS_BURNT != 0) * jnp.where(kind == WALKER, _WALKER_BURN_POINTS, _BURN_POINTS)
    points = jnp.where(met & _IS_RAMMED != 0, _SHELL_KILL_POINTS, burnt).sum(axis=0)
    heading = jnp.where(met & _FACES != 0, -things.heading, things.heading)
    return things.replace(kind=jnp.where(met > _FACES, NOTHING, kind), heading=heading), points


def offsets(things: Things, player: Player) -> tuple[Array, Array]:
    """From the middle of the player's box to that of each thing's, or to a bar's nearest point."""
    middle = by_kind(things.kind, {WALKER: 7 * PIXEL, PLANT: 7 * PIXEL}, 9 * PIXEL)
    middle = jnp.where(things.kind == FIRE_BAR, TILE // 2, middle)
    dx, dy = things.x - player.x, things.y - middle - player.y + (player.height >> 1)
    cosine, sine = direction(bar_angle(things))
    along = (things.kind == FIRE_BAR) * jnp.clip(-(dx * cosine + dy * sine) >> 8, 0, BAR_LENGTH)
    return dx + (along * cosine >> 8), dy + (along * sine >> 8)


def with_player(things: Things, player: Player) -> tuple[Things, Player, Array, Array]:
    """Stomps, kicks, items and hits. Also returns the points, and whether the player is killed."""
    deeds = _deeds(things, player)
    stomped, kicked, taken = (deeds & deed != 0 for deed in (_STOMPS, _KICKS, _TAKES))
    kind = jnp.where(stomped, by_kind(things.kind, _STOMPED, NOTHING), things.kind)
    kind = once(jnp.where(kicked, SLIDING_SHELL, jnp.where(taken, NOTHING, kind)))
    heading = jnp.where(kicked, jnp.where(things.x < player.x, -1, 1), things.heading)
    things = become(things, kind).replace(heading=heading)

    did = jnp.bitwise_or.reduce(deeds, axis=0)
    stomps, kicks, takes = (did & deed != 0 for deed in (_STOMPS, _KICKS, _TAKES))
    hurt = (did & _IS_HURT != 0) & ~stomps & (player.immune_frames == 0)
    chain = jnp.minimum(player.stomps + stomps, len(_STOMP_POINTS) - 1)
    points = look_up(_STOMP_POINTS, chain * stomps) + kicks * _KICK_POINTS + takes * _ITEM_POINTS
    immune_frames = jnp.maximum(player.immune_frames - 1, (stomps | kicks) * GRACE_FRAMES)
    killed = hurt & (player.power == SMALL)
    player = player.replace(
        vy=jnp.where(stomps, jnp.where(did & _BOUNCES_HIGH != 0, -4, -3) * PIXEL, player.vy),
        floating=player.floating & ~stomps,
        stomps=chain,
        power=jnp.where(hurt, SMALL, jnp.minimum(player.power + takes, FIERY)),
        tall=player.tall & ~hurt,
        immune_frames=jnp.where(hurt & ~killed, IMMUNE_FRAMES, immune_frames),
    )
    return things, player, points, killed


def _deeds(things: Things, player: Player) -> Array:
    kind = things.kind
    dx, dy = offsets(things, player)
    flat = among(kind, WALKER, PLANT)
    half_width = jnp.where(kind == FIRE_BAR, 3, 6 - flat) + 5 + (player.power > SMALL)
    half_height = jnp.where(flat | (kind == FIRE_BAR), 3, 6) * PIXEL + (player.height >> 1)
    touch = (jnp.abs(dx) < half_width * PIXEL) & (jnp.abs(dy) < half_height)
    touch &= ~among(kind, SNAIL, SHELL, SLIDING_SHELL, *kinds.ITEMS) | (things.age > GRACE_FRAMES)

    above = among(kind, HOPPER, CANNONBALL) & (things.y - player.y > 12 * PIXEL)
    stomps = among(kind, *kinds.STOMPABLE) & ((player.vy >= PIXEL) | above)
    deeds = (
        stomps * jnp.where(kind == CANNONBALL, _STOMPS, _STOMPS | _BOUNCES_HIGH)
        | (kind == SHELL) * _KICKS
        | among(kind, *kinds.ITEMS) * _TAKES
        | among(kind, *kinds.HARMFUL) * _IS_HURT
    )
    return once(jnp.where(touch, deeds, 0))
