"""What can be seen of a game, and its picture."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcade_jax.envs.arrays import look_up, once
from arcade_jax.envs.env import Spec
from arcade_jax.games.platformer import contact, kinds, rules, sprite_art, terrain, things, tile_art
from arcade_jax.games.platformer.kinds import PIXEL_BITS, ROWS, TILE, TILE_BITS, by_kind
from arcade_jax.games.platformer.state import DIED, SLOTS, State, Things, World
from arcade_jax.games.platformer.tile_art import HEIGHT, SIZE, WIDTH

MARGIN = 48  # Sprites are placed from this far left of the screen and above it.
_COLUMNS = kinds.SCREEN_COLUMNS + 1
_PANEL_TOP = 3


class Scene(struct.PyTreeNode):
    """Categorical values only. The sprites are the things and then the player."""

    theme: Array  # int32 []
    scroll: Array  # int32 []; in pixels, up to where the sky repeats
    tiles: Array  # int32 [17, 15]; by column
    looks: Array  # int32 [9]; 0 shows nothing
    xs: Array  # int32 [9]
    ys: Array  # int32 [9]
    score: Array  # int32 [6]; digits
    coins: Array  # int32 [2]; digits
    clock: Array  # int32 [3]; digits


SCENE_SPEC = Scene(
    theme=Spec.classes(len(kinds.THEMES)),
    scroll=Spec.classes(2 * WIDTH),
    tiles=Spec.classes(kinds.NUM_TILES, _COLUMNS, ROWS - 1),
    looks=Spec.classes(sprite_art.NUM_LOOKS, SLOTS + 1),
    xs=Spec.classes(WIDTH + 2 * MARGIN, SLOTS + 1),
    ys=Spec.classes(HEIGHT + 2 * MARGIN, SLOTS + 1),
    score=Spec.classes(10, 6),
    coins=Spec.classes(10, 2),
    clock=Spec.classes(10, 3),
)


def scene(state: State) -> Scene:
    """Takes the scene from a state."""
    world = state.world
    left = world.camera >> PIXEL_BITS
    looks = jnp.append(_thing_looks(world.things), _player_look(world))
    xs = (jnp.append(world.things.x, world.player.x) >> PIXEL_BITS) - left + MARGIN
    ys = (jnp.append(world.things.y, world.player.y) >> PIXEL_BITS) - SIZE + MARGIN
    shown = (xs >= 0) & (xs < WIDTH + 2 * MARGIN) & (ys >= 0) & (ys < HEIGHT + 2 * MARGIN)
    shown = once(shown & (looks >= sprite_art.FIRST_LOOKS[1]))
    return Scene(
        theme=state.theme,
        scroll=left % (2 * WIDTH),
        tiles=_tiles(state)[:, 1:],
        looks=once(looks * shown),
        xs=once(xs * shown),
        ys=once(ys * shown),
        score=_digits(world.score + rules.flag_bonus(world), 6),
        coins=_digits(world.coins, 2),
        clock=_digits(world.clock, 3),
    )


def draw(scene: Scene) -> Array:
    """The picture for people, uint8 `[240, 256, 3]`."""
    image = draw_world(scene)
    image = image.at[:SIZE, 112:128].set(_with_coin(image[:SIZE, 112:128]))
    for digits, left in ((scene.score, 12), (scene.coins, 130), (scene.clock, 222)):
        lit = jnp.concatenate(look_up(tile_art.numerals(), digits), axis=1)[..., None]
        place = np.s_[_PANEL_TOP : _PANEL_TOP + len(lit), left : left + lit.shape[1]]
        image = image.at[place].set(jnp.where(lit, 255, image[place]))
    return image


def draw_world(scene: Scene) -> Array:
    """The picture without the score, the coins and the clock."""
    sky = jnp.roll(look_up(tile_art.skies(), scene.theme), -(scene.scroll // 2), axis=1)
    tiles = look_up(tile_art.tiles(), scene.theme, scene.tiles)  # [column, row, y, x, channel]
    tiles = tiles.transpose(1, 2, 0, 3, 4).reshape(HEIGHT, -1, 4)
    tiles = jax.lax.dynamic_slice_in_dim(tiles, scene.scroll % SIZE, WIDTH, axis=1)
    image = jnp.where(tiles[..., 3:] > 0, tiles[..., :3], sky)

    points = sprite_art.points(sprite_art.SIZE)
    for look, x, y in zip(scene.looks, scene.xs - MARGIN, scene.ys - MARGIN, strict=True):
        rows, columns, colours = (look_up(table, look) for table in points)
        image = image.at[y + rows, x + columns].set(
            colours, mode="drop", wrap_negative_indices=False
        )
    return image


def _tiles(state: State) -> Array:
    """The columns on screen, less what the player has taken, broken or used."""
    xs = state.world.camera + TILE * np.arange(_COLUMNS, dtype=np.int32)
    words = terrain.columns_at(state.world.terrain, xs)[:, None]
    rows = np.arange(ROWS, dtype=np.int32)
    began = state.backdrop.astype(jnp.int32)
    spent = kinds.among(began, *kinds.LOOSE_TILES) & ((terrain.loose(words) >> rows) & 1 == 0)
    remains = jnp.where((words >> rows) & 1 == 1, kinds.USED_BLOCK, kinds.AIR)
    return once(jnp.where(spent, remains, began))


def _thing_looks(others: Things) -> Array:
    item_height = jnp.minimum(others.age * SIZE // things.ITEM_RISE, SIZE)
    angle = (things.bar_angle(others) + 2) % things.BAR_TURN
    frames = {
        kinds.PLANT: things.plant_height(others.age),
        kinds.FIRE_BAR: angle * sprite_art.BAR_ANGLES // things.BAR_TURN,
        kinds.BERRY: item_height,
        kinds.PEPPER: item_height,
    }
    usual = others.heading + 1 + (others.age >> 3) % 2
    return look_up(sprite_art.FIRST_LOOKS, others.kind) + by_kind(others.kind, frames, usual)


def _player_look(world: World) -> Array:
    player = world.player
    poses = {
        sprite_art.FALLEN: world.ending == DIED,
        sprite_art.CROUCHING: (player.power > 0) & ~player.tall,
        sprite_art.JUMPING: ~player.grounded,
        sprite_art.STRIDING: (player.vx != 0) & ((player.x >> (TILE_BITS - 1)) % 2 == 1),
    }
    pose = jnp.select(list(poses.values()), list(poses), sprite_art.STANDING)
    look = 2 * (player.power * sprite_art.POSES + pose) + (player.facing > 0)
    blinks = (player.immune_frames > contact.GRACE_FRAMES) & (player.immune_frames % 16 < 4)
    return jnp.where(blinks, 0, sprite_art.FIRST_PLAYER_LOOK + look)


def _digits(number: Array, count: int) -> Array:
    return number // 10 ** np.arange(count, dtype=np.int32)[::-1] % 10


def _with_coin(patch: Array) -> Array:
    coin = tile_art.tiles()[0, kinds.COIN]
    return jnp.where(coin[..., 3:] > 0, coin[..., :3], patch)
