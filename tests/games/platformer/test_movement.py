"""The player's physics, against figures worked out from the original's constants."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from games.platformer.properties import in_a_wall

from arcade_jax.games.platformer import bank, kinds, level, movement, rules, things
from arcade_jax.games.platformer.kinds import PIXEL, TILE
from arcade_jax.games.platformer.state import BIG, DIED, FINISHED, PLAYING

FLAT = "--@- XXXX"
FLOOR = 15 * TILE
WALK, RUN = 6144, 10240


@pytest.mark.parametrize(
    ("action", "frames", "speed"), [("right", 41, 1.5), ("right+run", 45, 2.5)]
)
def test_top_speed_and_the_frames_to_it(play, action, frames, speed):
    player = play(FLAT, (action, 1)).player
    assert player.vx.argmax() + 1 == frames
    assert set(np.diff(player.x[frames:]) / PIXEL) == {speed}


@pytest.mark.parametrize(
    ("vx", "full", "frames", "tap"), [(0, 66, 53, 23), (WALK, 70, 58, 26), (RUN, 82, 57, 28)]
)
def test_jump_heights_and_times(play, vx, full, frames, tap):
    held = play(FLAT, ("jump", 1), vx=vx).player
    assert (FLOOR - held.y.min()) // PIXEL == full
    assert held.grounded.argmax() + 1 == frames
    tapped = play(FLAT, ("jump", 1), ("noop", 1), vx=vx).player
    assert round((FLOOR - tapped.y.min()) / PIXEL) == tap


@pytest.mark.parametrize(
    ("action", "vx", "tiles"), [("right+jump", WALK, 5.4), ("right+jump+run", RUN, 8.9)]
)
def test_jump_lengths(play, action, vx, tiles):
    player = play(FLAT, (action, 1), vx=vx).player
    assert round(player.x[player.grounded.argmax()] / TILE - 2.5, 1) == tiles


@pytest.mark.parametrize(
    ("action", "vx", "rate"),
    [("noop", WALK, 152), ("noop", RUN, 208), ("left", WALK, 304), ("left", RUN, 416)],
)
def test_slowing_down(play, action, vx, rate):
    speeds = play(FLAT, (action, 1), vx=vx).player.vx
    stop = np.argmax(speeds <= 0)
    assert set(np.diff(speeds[:stop])) == {-rate}
    assert speeds[stop] == 0
    last = speeds[stop - 1]
    assert last <= rate if action == "noop" else 2816 - rate <= last < 2816


def test_running_lasts_ten_frames_after_the_button(play):
    speeds = play(FLAT, ("right+run", 50), ("right", 1)).player.vx
    assert speeds[50:62].tolist() == [RUN] * 10 + [WALK] * 2


def test_in_the_air_there_is_no_drag_no_running_and_no_turning(play):
    coasting = play(FLAT, ("jump", 1), vx=5000).player
    assert len(set(coasting.vx[1:50])) == 1
    assert play(FLAT, ("jump", 1), ("right+jump+run", 1), vx=5000).player.vx[:50].max() == WALK
    braking = play(FLAT, ("jump", 1), ("left+jump", 1), vx=1000).player
    assert set(braking.facing[:50]) == {1}
    assert (braking.vx[1] - braking.vx[2], braking.vx[10] - braking.vx[11]) == (152, 304)


def test_a_jump_needs_a_fresh_press_on_the_ground(play):
    assert play(FLAT, ("jump", 1)).player.grounded[53:].all()
    again = play(FLAT, ("jump", 1), ("noop", 2), ("jump", 1)).player
    assert round((FLOOR - again.y.min()) / PIXEL) == 23


def test_a_fall_is_capped_and_does_not_pass_through_a_floor(play):
    player = play("--@- " + "---- " * 13 + "XXXX").player
    assert 4 * PIXEL <= np.diff(player.y).max() < 4.5 * PIXEL
    assert player.y.max() == player.y[-1] == FLOOR


def test_a_wall_stops_a_run_and_gives_no_foothold(play):
    wall = "-------H- " * 7 + "--@----H- XXXXXXXXX"
    player = play(
        wall, ("right+run", 10), *[("right+jump+run", 9), ("right", 1)] * 40, vx=RUN
    ).player
    assert player.x.max() == 7 * TILE - 6 * PIXEL
    assert set(player.y[player.grounded]) == {FLOOR}
    assert player.vx[player.x.argmax()] == 0


def test_a_run_crosses_a_gap_of_one_tile_but_falls_into_a_wider_one(play):
    assert play("--@- XXXXXXXX-X", ("right+run", 1), vx=RUN).ending[-1] == PLAYING
    assert play("--@- XXXXXXXX--X", ("right+run", 1), vx=RUN).ending[-1] == DIED


def test_lava_kills_above_the_bottom_of_the_screen(play):
    world = play("--@- XXXX~~~X XXXX", ("right", 1))
    assert world.ending[-1] == DIED
    assert world.player.y[-1] < FLOOR


def test_a_big_player_slides_under_a_low_roof_and_stands_up_after_it(play):
    roof = "----HHHH- --@- XXXX"
    assert play(roof, ("right", 1), power=BIG, tall=True).player.x.max() == 4 * TILE - 6 * PIXEL
    player = play(roof, ("down", 25), ("right", 1), power=BIG, tall=True, vx=RUN).player
    under = (player.x > 4 * TILE) & (player.x < 8 * TILE)
    assert under[25:].any()
    assert not player.tall[under].any()
    assert player.tall[-1]


def test_the_camera_follows_but_never_goes_back_and_its_edge_is_a_wall(play):
    world = play(FLAT, ("right+run", 150), ("left+run", 1))
    on_screen = (world.player.x - world.camera) / PIXEL - 8
    assert not world.camera[on_screen <= 80][:20].any()
    assert (on_screen.max(), on_screen[-1]) == (112, 0)
    assert np.diff(world.camera).min() == 0


def test_the_clock_ticks_every_24_frames_and_kills_at_zero(play):
    world = play(FLAT, clock=3)
    assert world.clock[[22, 23, 47]].tolist() == [3, 2, 1]
    assert world.ending[70:72].tolist() == [PLAYING, DIED]


def test_nothing_changes_after_the_flag(play):
    world = play("--@-F-ooo----E- XXXX", ("right", 1))
    end = np.argmax(world.ending == FINISHED)
    assert world.player.x[end - 1] < 4 * TILE <= world.player.x[end]
    for series in (world.player.x, world.frames_left, world.things.x, world.terrain):
        np.testing.assert_array_equal(series[end], series[-1])


@pytest.mark.parametrize(("mark", "across", "up"), [("_", 64, 0), ("^", 0, 64)])
def test_a_platform_carries_the_player_there_and_back(play, mark, across, up):
    world = play(f"--@- ---- --{mark}- ---- ---- ------------X")
    player = world.player
    assert player.grounded[20:].all()
    assert np.ptp(player.x[20:]) / PIXEL == across
    assert np.ptp(player.y[20:]) / PIXEL == up
    assert (player.x[300], player.y[300]) == (player.x[44], player.y[44])


@pytest.mark.parametrize(("power", "height"), [(0, 14), (BIG, 28)])
def test_a_ceiling_scrapes_the_player_off_a_lift(play, power, height):
    player = play("XXXX ---- ---- --@- --^- ---- ---- XXXX", power=power).player
    assert player.y.min() == 9 * TILE + height * PIXEL
    assert player.y[200] == FLOOR


def test_no_frame_ends_in_a_wall_from_any_place_at_any_speed_beside_a_platform():
    levels = bank.build([level.parse("--@-F\nXXXXX")])

    def frame(key, world):
        keys = iter(jax.random.split(key, 16))

        def draw(low, high, *shape):
            return jax.random.randint(next(keys), shape, low, high + 1)

        power = draw(0, BIG)
        player = world.player.replace(
            x=draw(TILE, 3 * TILE),
            y=draw(0, 16 * TILE),
            vx=draw(-movement.RUN_SPEED, movement.RUN_SPEED),
            vy=draw(-5 * PIXEL, 9 * PIXEL // 2),
            drift=draw(-1, 1) * things.SLOW,
            grounded=draw(0, 1) == 1,
            power=power,
            tall=draw(0, power) == BIG,
        )
        platform = world.things.replace(
            kind=world.things.kind.at[0].set(jnp.array(kinds.PLATFORMS)[draw(0, 1)]),
            x=world.things.x.at[0].set(player.x + draw(-2 * TILE, 2 * TILE)),
            y=world.things.y.at[0].set(player.y + draw(TILE // 2, 3 * TILE // 2)),
            heading=world.things.heading.at[0].set(2 * draw(0, 1) - 1),
        )
        walls = draw(0, 2**16 - 1, 32) & draw(0, 2**16 - 1, 32)
        before = world.replace(player=player, things=platform, terrain=walls)
        after = rules.step(before, draw(0, 63), levels)
        return in_a_wall(before), in_a_wall(after), after.player.grounded

    keys = jax.random.split(jax.random.key(0), 100_000)
    start = jax.jit(rules.start)(levels, 0, 400)
    was_in, is_in, grounded = jax.device_get(jax.jit(jax.vmap(frame, (0, None)))(keys, start))
    assert (grounded & ~was_in).sum() > 5000
    assert not (is_in & ~was_in).any()
