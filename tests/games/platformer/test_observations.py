"""Observations and pictures, against plain NumPy that paints pixel by pixel."""

import jax
import numpy as np
import pytest
from games.checked_play import joined

from arcade_jax.games.platformer import drawing, kinds, pixels, sprite_art, tile_art, view
from arcade_jax.games.platformer.kinds import PIXEL, TILE
from arcade_jax.games.platformer.state import ITEM_SLOT

PAD = 320  # pixels around a painted level


def pick(tree, *index):
    return jax.tree.map(lambda leaf: leaf[index], tree)


@pytest.fixture(scope="module")
def samples(replays, romps):
    """A batch of states from every level, and their `tiles` observations."""
    parts = []
    for states, timesteps in (replays, romps):
        chosen = np.zeros_like(timesteps.first)
        chosen[20::60] = True
        with_item = np.argwhere(states.game.world.things.kind[..., ITEM_SLOT])
        chosen[tuple(with_item[::20].T)] = True
        parts.append(pick((states.game, timesteps.obs), chosen))
    return joined(parts)


@pytest.fixture(scope="module")
def scenes(samples):
    return jax.device_get(jax.jit(jax.vmap(drawing.scene))(samples[0]))


def each(tree, stride=1):
    return (pick(tree, index) for index in range(0, len(jax.tree.leaves(tree)[0]), stride))


def cells(grid, player, boxes):
    """The most of each cell that one of the lists of boxes (left, top, width, height) covers."""
    left = player.x // PIXEL - 8 - 16 * grid.own_column
    top = player.y // PIXEL - 16 - 16 * grid.own_row
    best = np.zeros(grid[:2], int)
    for group in boxes:
        paint = np.zeros((16 * grid.rows, 16 * grid.columns), bool)
        for x, y, width, height in group:
            ys, xs = np.maximum([[y - top, y - top + height], [x - left, x - left + width]], 0)
            paint[ys[0] : ys[1], xs[0] : xs[1]] = True
        best = np.maximum(best, paint.reshape(grid.rows, 16, grid.columns, 16).sum((1, 3)))
    return np.minimum(best, 255)


def tile_boxes(world, first_bit):
    first = world.camera // TILE
    return [
        (16 * column, 16 * row, 16, 16 if row < 15 else 999)
        for column in range(first - 3, first + 20)
        for row in range(1, 16)
        if (world.terrain[column % 32] >> first_bit + row & 1 if column >= first else not first_bit)
    ]


def thing_boxes(world, wanted, width):
    """A box for each thing, placed from the player as the whole pixels between them give."""
    player, others = world.player, world.things
    for kind, x, y, age in zip(others.kind, others.x, others.y, others.age, strict=True):
        if kind in wanted and not (kind == kinds.PLANT and not 2 <= age <= 158):
            lift = (
                0 if kind in kinds.PLATFORMS else -1 if kind in (kinds.WALKER, kinds.PLANT) else 1
            )
            x = player.x // PIXEL + (x - player.x) // PIXEL
            y = player.y // PIXEL + (y - player.y) // PIXEL
            yield [(x - width // 2, y - 16 - lift, width, 16)]


def test_the_grids_are_the_covered_share_of_each_cell(samples):
    for state, obs in each(samples, 3):
        world, player = state.world, state.world.player
        solid = [tile_boxes(world, 0), *thing_boxes(world, kinds.PLATFORMS, 48)]
        np.testing.assert_array_equal(obs["solid"], cells(view.SOLID, player, solid))
        prizes = [tile_boxes(world, 16)]
        np.testing.assert_array_equal(obs["prizes"], cells(view.PRIZES, player, prizes))
        if kinds.FIRE_BAR not in world.things.kind:
            danger = thing_boxes(world, kinds.HARMFUL, 16)
            np.testing.assert_array_equal(obs["danger"], cells(view.DANGER, player, danger))


def test_things_are_listed_nearest_first_with_a_fire_bar_at_its_nearest_point(samples):
    bars = 0
    for state, obs in each(samples):
        player, others = state.world.player, state.world.things
        middle = player.x + 1j * (player.y - player.height / 2)
        places = []
        for thing in list(each(others))[:6]:
            up = {kinds.WALKER: 7, kinds.PLANT: 7, kinds.FIRE_BAR: 8}.get(thing.kind, 9)
            points = np.array([thing.x + 1j * (thing.y - up * PIXEL) - middle])
            if thing.kind == kinds.FIRE_BAR:
                turn = np.exp(2j * np.pi * thing.heading * (5 * thing.age // 4) / 256)
                points, bars = points + np.arange(40 * PIXEL) * turn, bars + 1
            places += [points[np.abs(points).argmin()]] * int(thing.kind != kinds.NOTHING)
        places.sort(key=lambda at: max(at.real, -2 * at.real) + abs(at.imag) / 2)
        expected = [(at.real, at.imag) for at in [*places, 0j, 0j, 0j, 0j][:4]]
        expected = np.clip(np.array(expected) / (8 * TILE), -1, 1) * 127
        np.testing.assert_allclose(obs["things"][:, :2], expected, atol=2)
    assert bars


def test_the_player_vector_tells_speed_and_footing(samples):
    player, numbers = samples[0].world.player, samples[1]["player"]
    np.testing.assert_allclose(numbers[:, 0], player.vx / 10240 * 127, atol=1)
    np.testing.assert_allclose(numbers[:, 1], player.vy / 1280 * 127, atol=1)
    np.testing.assert_array_equal(numbers[:, 3], 127 * player.grounded)


def test_the_scene_shows_the_level_as_the_player_has_left_it(env, samples, scenes):
    def fits(leaf, spec):
        assert (leaf.shape[1:], leaf.dtype) == (spec.shape, spec.dtype)
        assert spec.low <= leaf.min() <= leaf.max() <= spec.high

    jax.tree.map(fits, scenes, env.game.scene_spec)
    changes = set()
    for state, scene in each((samples[0], scenes)):
        first = state.world.camera // TILE
        began = env.default_params.bank.tiles[state.world.level, first : first + 17, 1:]
        changes |= set(
            zip(began[began != scene.tiles], scene.tiles[began != scene.tiles], strict=True)
        )
        solid = state.world.terrain[np.arange(first, first + 17) % 32, None] >> np.arange(1, 16) & 1
        np.testing.assert_array_equal(scene.tiles >= kinds.GROUND, solid)
    assert changes == {
        (kinds.COIN, kinds.AIR),
        (kinds.BRICK, kinds.AIR),
        (kinds.COIN_BLOCK, kinds.USED_BLOCK),
        (kinds.ITEM_BLOCK, kinds.USED_BLOCK),
    }


def test_pixels_are_the_scene_painted_in_grey(samples, scenes):
    images = jax.device_get(jax.jit(jax.vmap(pixels.observe))(samples[0]))
    for scene, image in each((scenes, images)):
        wide = np.block([[pixels.tile_greys()[tile] for tile in row] for row in scene.tiles.T])
        expected = np.pad(wide[:, scene.scroll % 16 * 6 // 16 :][:, :96], PAD)
        for look, x, y in zip(scene.looks, scene.xs - 48, scene.ys - 48, strict=True):
            rows, columns, greys = (table[look] for table in pixels.sprite_points())
            at = (PAD + y * 6 // 16 + rows[rows > -99], PAD + x * 6 // 16 + columns[rows > -99])
            expected[at] = np.maximum(expected[at], greys[rows > -99])
        np.testing.assert_array_equal(image[..., 0], expected[PAD:-PAD, PAD:-PAD])
    assert ((scenes.looks > 0) & (scenes.xs < 48)).any()  # Some sprites cross the edge.


def test_the_picture_is_sky_tiles_and_sprites_under_a_panel(env, scenes):
    draw = jax.jit(env.game.draw)
    points = sprite_art.points(96)
    for scene in each(scenes, 13):
        expected = np.roll(tile_art.skies()[scene.theme], -(scene.scroll // 2), axis=1)
        tiles = np.hstack([np.vstack(tile_art.tiles()[scene.theme, each]) for each in scene.tiles])
        tiles = tiles[:, scene.scroll % 16 :][:, :256]
        expected = np.where(tiles[..., 3:], tiles[..., :3], expected)
        expected = np.pad(expected, ((PAD, PAD), (PAD, PAD), (0, 0)))
        for look, x, y in zip(scene.looks, scene.xs - 48, scene.ys - 48, strict=True):
            rows, columns, colours = (table[look, points.rows[look] > -99] for table in points)
            expected[PAD + y + rows, PAD + x + columns] = colours
        picture = np.asarray(draw(scene))
        np.testing.assert_array_equal(picture[16:], expected[PAD + 16 : -PAD, PAD:-PAD])
    later = np.asarray(draw(scene.replace(clock=(scene.clock + 1) % 10)))
    assert set(np.argwhere(later != picture)[:, 0]) <= set(range(3, 13))
    assert (later != picture).any()
