"""Blocks, items and enemies, in drawn scenes."""

import numpy as np
import pytest

from arcade_jax.games.platformer import kinds, things
from arcade_jax.games.platformer.kinds import PIXEL, TILE
from arcade_jax.games.platformer.state import BIG, DIED, FIERY, PLAYING, SMALL

FLOOR = 15 * TILE
RUN = 10240
TWO_JUMPS = (("jump", 30), ("noop", 30), ("jump", 1))


def under(tile):
    return f"--{tile}- ---- ---- --@- XXXX"


def changes(series):
    return series[np.r_[True, series[1:] != series[:-1]]].tolist()


def test_coins_are_collected_once(play):
    world = play("--@-ooo- XXXX", ("right", 80), ("left", 1))
    assert (world.coins[-1], world.score[-1]) == (3, 600)


def test_a_coin_block_pays_once_and_stays_solid(play):
    world = play(under("Q"), *TWO_JUMPS)
    assert (world.coins[-1], world.score[-1]) == (1, 200)
    assert world.player.y[60:].min() == world.player.y[:60].min() == 12 * TILE + 14 * PIXEL
    assert world.player.vy[world.player.y.argmin()] == PIXEL


def test_only_a_big_player_breaks_a_brick(play):
    assert play(under("S"), *TWO_JUMPS).score[-1] == 0
    world = play(under("S"), *TWO_JUMPS, power=BIG, tall=True)
    assert changes(world.score) == [0, 50]
    assert world.player.vy[world.score.argmax()] == -2 * PIXEL
    assert FLOOR - world.player.y[60:].min() == 66 * PIXEL


def test_a_berry_rises_walks_and_makes_the_player_big(play):
    world = play("--?- ---- ---- --@---H- XXXX", ("jump", 1))
    berry = world.things.kind[:, 5] == kinds.BERRY
    xs, ys = world.things.x[berry, 5], world.things.y[berry, 5]
    assert (ys[0] - ys[64], xs[64] - xs[0], xs[70] - xs[69]) == (TILE, 0, PIXEL)
    assert (world.player.power[-1], world.player.tall[-1], world.score[-1]) == (BIG, True, 1000)


def test_a_big_player_is_given_a_pepper_that_stays_put(play):
    moves = (("jump", 40), ("right", 20), ("noop", 40), ("left+jump", 34), ("noop", 1))
    world = play(under("?"), *moves, power=BIG, tall=True)
    pepper = world.things.kind[:, 5] == kinds.PEPPER
    assert len(set(world.things.x[pepper, 5])) == 1
    assert changes(world.player.power) == [BIG, FIERY]


def test_a_walker_kills_a_small_player_even_at_top_speed(play):
    for vx in range(RUN - 2000, RUN + 1, 500):
        assert play("--@-----E- XXXX", ("right+run", 1), vx=vx).ending[-1] == DIED


@pytest.mark.parametrize("power", [BIG, FIERY])
def test_a_hit_makes_the_player_small_and_immune_for_a_while(play, power):
    world = play("--@-E-E------E- XXXX", power=power, tall=True)
    assert changes(world.player.power) == [power, SMALL]
    assert world.player.immune_frames.max() == 160
    assert world.things.x[world.ending.argmax(), 2] - world.player.x[-1] == 10 * PIXEL - PIXEL // 2


def test_stomps_bounce_and_pay_more_until_a_landing(play):
    world = play("--@- ---- --E--E- XXXX", ("noop", 1), vx=6144, x=int(1.7 * TILE))
    assert world.player.vy[np.argmax(world.score > 0)] == -4 * PIXEL
    assert changes(world.score) == [0, 100, 300]
    assert (world.ending[-1], world.player.stomps[-1]) == (PLAYING, 0)


def test_walkers_turn_at_walls_and_each_other_and_only_snails_at_ledges(play):
    pen = play("--@-H-E--E--H- XXXX").things
    assert set(np.abs(np.diff(pen.x[2:, 0]))) == {0, PIXEL // 2}
    assert (pen.x[2:, 1] - pen.x[2:, 0]).min() > 10 * PIXEL
    assert 5 * TILE < pen.x[2:, :2].min() < pen.x[2:, :2].max() < 12 * TILE
    ledges = play("--@----E----N- XXXX--XXX--XXX-").things
    assert ledges.kind[-1, :2].tolist() == [kinds.NOTHING, kinds.SNAIL]


def test_a_stomped_snail_sleeps_and_wakes(play):
    world = play("--@- ---- ---N- XXXX", vx=6144)
    assert changes(world.things.kind[:, 0])[:3] == [kinds.SNAIL, kinds.SHELL, kinds.SNAIL]
    assert np.sum(world.things.kind[:, 0] == kinds.SHELL) == 330


def test_a_kicked_shell_kills_rebounds_and_hurts(play):
    world = play("--@- ---- ---- --N-----E--H- XXXX", x=2 * TILE)
    assert changes(world.things.kind[:, 0]) == [kinds.SNAIL, kinds.SHELL, kinds.SLIDING_SHELL]
    assert {-3 * PIXEL, 3 * PIXEL} < set(np.diff(world.things.x[:, 0]))
    assert changes(world.score) == [0, 100, 500, 1000]
    assert world.ending[-1] == DIED


def test_a_hopper_hops_and_a_stomp_takes_its_wings(play):
    heights = FLOOR - play("--@-----------J- XXXX").things.y[:200, 0]
    assert heights.max() // PIXEL == 42  # from 3 pixels a frame, at a gravity of 0.109
    world = play("--@- ---- ---- ---- --J- XXXX", x=2 * TILE)
    assert changes(world.things.kind[:, 0])[:2] == [kinds.HOPPER, kinds.SNAIL]


def test_a_plant_cycles_stays_down_near_the_player_and_cannot_be_stomped(play):
    ys = play("--------P- --@-----<>- XXXX").things.y[:, 0]
    assert np.ptp(ys) == 24 * PIXEL
    assert np.sum(ys[:224] == ys.min()) == 65
    np.testing.assert_array_equal(ys[:224], ys[224:448])
    near = play("---P- --@<>- XXXX").things.y[:, 0]
    assert set(near[160:]) == {near[0]}
    drop = "--@- " + "---- " * 10 + "--P- --<>- XXXX"
    assert play(drop, x=3 * TILE).ending[-1] == DIED


def test_a_cannon_fires_at_the_player_unless_they_are_near(play):
    world = play("--------B- --------b- --@-----b- XXXX")
    kind, xs = world.things.kind[:, 0], world.things.x[:, 0]
    assert changes(kind)[:4] == [kinds.CANNON, kinds.CANNONBALL] * 2
    assert set(np.diff(xs[25:100])) == {-1.5 * PIXEL}
    assert set(xs[kind == kinds.CANNON]) == {8.5 * TILE}
    assert set(play("--@B- XXXX").things.kind[:, 0]) == {kinds.CANNON}
    assert play("--@-----B- XXXX").ending[-1] == DIED


def test_a_stomped_cannonball_gives_a_lower_bounce(play):
    world = play("--@-----B- XXXX", ("noop", 30), ("jump", 1))
    assert world.player.vy[np.argmax(world.score > 0)] == -3 * PIXEL


def test_a_fire_bar_hurts_along_its_length_and_no_further(play):
    clockwise, other = (play(f"--@-{hub}- XXXX").ending for hub in "*+")
    assert clockwise[-1] == other[-1] == DIED
    assert 85 < clockwise.argmax() < other.argmax() + 10 < 115
    assert play("--@---*- XXXX").ending[-1] == PLAYING
    angles = np.arange(256)
    exact = 256 * np.array([np.cos(angles * np.pi / 128), np.sin(angles * np.pi / 128)])
    np.testing.assert_allclose(things.direction(angles), exact, atol=2.56)


def test_fireballs_come_two_at_a_time_bounce_and_kill(play):
    presses = [("right+run", 1), ("noop", 1)] * 3
    world = play("--@--------E-N-E- XXXX", *presses, power=FIERY, tall=True)
    flying = world.things.kind == kinds.FIREBALL
    assert flying.sum(axis=1)[:6].tolist() == [1, 1, 2, 2, 2, 2]
    assert set(np.diff(world.things.x[flying[:, 6], 6])) == {4 * PIXEL}
    assert world.things.vy[:, 6].min() == -3 * PIXEL
    assert changes(world.score) == [0, 100, 300]
    assert not (play("--@- XXXX", *presses, power=BIG, tall=True).things.kind).any()


def test_a_fireball_ends_at_a_wall(play):
    world = play("------H- --@---H-E- XXXX", ("right+run", 1), ("noop", 1), power=FIERY, tall=True)
    assert 5 * TILE < world.things.x[:, 6].max() < 6 * TILE
    assert (world.things.kind[-1, 6], world.score[-1]) == (kinds.NOTHING, 0)


def test_a_sixth_enemy_is_left_out_but_a_platform_is_not(play):
    crowd = play("--@-H-E-E-E-E-E-N- XXXX").things.kind[10, :5]
    assert crowd.tolist() == [kinds.WALKER] * 5
    crowd = play("--@-H-E-E-E-E-E_^- XXXX").things.kind[10, :5]
    assert crowd.tolist() == [kinds.SHUTTLE, kinds.LIFT, *[kinds.WALKER] * 3]
