"""The platformer's state. Shapes are for one game; see `batching` for the axis that may follow."""

import jax.numpy as jnp
from flax import struct
from jax import Array

from arcade_jax.games.platformer.kinds import PIXEL

SMALL, BIG, FIERY = range(3)
PLAYING, DIED, FINISHED = range(3)
FRAMES_PER_TICK = 24

# Enemies and platforms share the first slots. One for an item and two for fireballs follow.
ENEMY_SLOTS, ITEM_SLOT, FIRST_FIREBALL_SLOT, SLOTS = 5, 5, 6, 8


class Player(struct.PyTreeNode):
    """The player."""

    x: Array  # int32 []
    y: Array  # int32 []
    vx: Array  # int32 []; in 1/4096 of a pixel a frame
    vy: Array  # int32 []
    drift: Array  # int32 []; the speed of the platform underfoot
    facing: Array  # int32 []; -1 or 1
    grounded: Array  # bool []
    run_frames: Array  # int32 []; for which running lasts without its button
    from_run: Array  # bool []; slows down at the rates for a run
    jump_class: Array  # int32 []; 0 to 2, by the speed at the last take-off
    floating: Array  # bool []; rising, with the jump button held since take-off
    power: Array  # int32 []
    tall: Array  # bool []; neither small nor crouching
    immune_frames: Array  # int32 []
    stomps: Array  # int32 []; since the last landing

    @property
    def height(self) -> Array:
        """The height of the box that things touch."""
        return (12 * PIXEL) << self.tall.astype(jnp.int32)


class Things(struct.PyTreeNode):
    """All else that moves."""

    kind: Array  # int32 [8]
    x: Array  # int32 [8]
    y: Array  # int32 [8]
    vy: Array  # int32 [8]
    heading: Array  # int32 [8]; -1 or 1
    age: Array  # int32 [8]; frames as this kind, or into its cycle


class World(struct.PyTreeNode):
    """All that the rules change from frame to frame, and the level that they play."""

    level: Array  # int32 []; in the bank
    flag_x: Array  # int32 []
    player: Player
    things: Things
    terrain: Array  # int32 [32]; see `terrain`
    camera: Array  # int32 []; the x of the screen's left edge
    spawned: Array  # int32 []; how many of the level's things have come up
    buttons: Array  # int32 []; held on the last frame
    frames_left: Array  # int32 []
    score: Array  # int32 []; without the bonus at the flag
    coins: Array  # int32 []
    ending: Array  # int32 []

    @property
    def clock(self) -> Array:
        return (self.frames_left + FRAMES_PER_TICK - 1) // FRAMES_PER_TICK


class State(struct.PyTreeNode):
    """One game. Only drawing reads the fields beside `world`."""

    world: World
    theme: Array  # int32 []
    backdrop: Array  # uint8 [17, 16]; the columns on screen as they were when the level began
