"""The same actions, played in ALE and here, must give the same game."""

import dataclasses
import functools
import sys

import jax
import numpy as np
import pytest

import arcade_jax
from arcade_jax.games.pong import rules
from arcade_jax.games.pong.ale import RealPong

KEY = jax.random.key(0)
COMPARED_FIELDS = [
    field.name
    for field in dataclasses.fields(rules.Console)
    if field.name not in ("frame", "last_hitter", "action")  # ALE does not reveal these.
]
every_variant = pytest.mark.parametrize(
    ("mode", "difficulty"), [(mode, difficulty) for mode in range(2) for difficulty in range(4)]
)


@functools.cache
def compiled(env):
    return jax.jit(env.reset), jax.jit(env.step), jax.jit(env.render)


def tracking(console, rng, noise):
    """Follows the ball and taps FIRE, which makes for long rallies, but errs now and then."""
    if rng.random() < noise:
        return rng.integers(6)
    ahead = int(console.ball_y) + 4 * int(console.velocity_y)
    gap = ahead - int(console.knob_y) - int(console.player_height) // 2 + 2
    move = "LEFT" if gap > 12 else "RIGHT" if gap < -12 else ""
    return rules.ACTION_NAMES.index(move + "FIRE" * (rng.random() < 0.2) or "NOOP")


def assert_same_timestep(ours, real):
    real = jax.tree.map(lambda leaf: leaf[0], real)
    for name in ("reward", "discount", "first", "terminated", "truncated", "score", "success"):
        assert getattr(ours, name) == getattr(real, name), name
    assert ours.info == real.info
    assert abs(ours.progress - real.progress) < 1e-6
    assert (ours.obs.shape, ours.obs.dtype) == (real.obs.shape, real.obs.dtype)
    if not ours.last:
        tolerance = 1 if ours.obs.dtype == np.uint8 else 0
        assert np.abs(ours.obs.astype(np.float32) - real.obs).max() <= tolerance


def assert_same_console(ours, real):
    for name in COMPARED_FIELDS:
        assert getattr(ours, name) == getattr(real, name), name


def play_both(env, *, steps, noise, pictures=False, seed=0, **settings):
    """Compares every step, and returns the last timestep and the longest rally."""
    params = env.default_params.replace(sticky=0, **settings)
    reset, step, render = compiled(env)
    real, rng = RealPong(env, params, num_envs=1, seed=seed), np.random.default_rng(seed)
    match, longest_rally = real.matches[0], 0
    (state, ours), theirs = reset(KEY, params), real.reset()
    for _ in range(steps):
        console, ours = jax.device_get((state.game.console, ours))
        assert_same_timestep(ours, theirs)
        if ours.last:
            break
        assert_same_console(console, match.console)
        if pictures:
            assert np.array_equal(render(state), match.emulator.unwrapped.ale.getScreenRGB())
        longest_rally = max(longest_rally, int(console.hits))
        action = np.int32(tracking(console, rng, noise))
        (state, ours), theirs = step(KEY, state, action, params), real.step(action[None])
    real.close()
    return ours, longest_rally


@every_variant
def test_state_matches_through_long_rallies(mode, difficulty):
    env = arcade_jax.make("pong")
    _, longest_rally = play_both(env, steps=700, noise=0.02, mode=mode, difficulty=difficulty)
    assert longest_rally >= 4


@every_variant
def test_pixels_and_picture_match(mode, difficulty):
    env = arcade_jax.make("pong", obs="pixels", size=(84, 40)[(mode + difficulty) % 2])
    play_both(env, steps=250, noise=0.2, pictures=True, mode=mode, difficulty=difficulty)


def test_a_whole_match_is_the_same():
    last, _ = play_both(arcade_jax.make("pong", obs="pixels"), steps=3000, noise=1, pictures=True)
    assert last.terminated


@pytest.mark.parametrize(("frame_skip", "size", "stack"), [(1, 160, 1), (2, 84, 2), (3, 9, 5)])
def test_other_frame_skips_sizes_and_stacks_match(frame_skip, size, stack):
    env = arcade_jax.make("pong", obs="pixels", frame_skip=frame_skip, size=size, frame_stack=stack)
    play_both(env, steps=400 // frame_skip, noise=0.3, pictures=True, mode=1, seed=frame_skip)


@pytest.mark.parametrize("mode", [0, 1])
def test_every_no_op_start_matches(mode):
    env = arcade_jax.make("pong", obs="pixels")
    params = env.default_params.replace(mode=mode, noop_max=30)
    keys = jax.random.split(KEY, 300)
    states, timesteps = jax.device_get(jax.jit(jax.vmap(env.reset, (0, None)))(keys, params))
    idle_frames = states.game.console.frame.tolist()
    assert set(idle_frames) == set(range(1, 31))

    one_frame = arcade_jax.make("pong", obs="pixels", frame_skip=1, frame_stack=1)
    real = RealPong(one_frame, params.replace(noop_max=0), num_envs=1, seed=0)
    real.reset()
    for frames in range(1, 31):
        screen, index = real.step(np.zeros(1, int)).obs[0], idle_frames.index(frames)
        console = jax.tree.map(lambda leaf, index=index: leaf[index], states.game.console)
        assert_same_console(console, real.matches[0].console)
        assert np.abs(timesteps.obs[index].astype(int) - screen).max() <= 1
        memory = real.matches[0].emulator.unwrapped.ale.getRAM()
        assert console.clock % 256 == memory[8]


def test_real_pong_has_ales_randomness_and_repeats_with_its_seed():
    env = arcade_jax.make("pong")
    actions = np.random.default_rng(0).integers(6, size=(30, 1)).repeat(3, axis=1)

    def play(**settings):
        real = RealPong(env, env.default_params.replace(**settings), num_envs=3, seed=1)
        return np.stack([real.reset().obs, *(real.step(action).obs for action in actions)], axis=1)

    sticky = play(sticky=0.25)
    assert np.array_equal(sticky, play(sticky=0.25))
    assert len(np.unique(sticky, axis=0)) == 3
    assert len(np.unique(play(sticky=0, noop_max=30)[:, 0], axis=0)) > 1


def test_a_finished_real_match_keeps_its_final_timestep():
    env = arcade_jax.make("pong", frame_skip=16)
    params = env.default_params.replace(difficulty=np.array([1, 2]))
    actions = np.random.default_rng(0).integers(6, size=(400, 2))
    real = RealPong(env, params, num_envs=2, seed=0)
    timesteps = [real.reset(), *map(real.step, actions)]
    timesteps = jax.tree.map(lambda *leaves: np.stack(leaves), *timesteps)
    ends = timesteps.terminated.argmax(axis=0)
    assert 0 < ends.min() < ends.max()
    for index, end in enumerate(ends):
        for leaf in jax.tree.leaves(timesteps):
            assert (leaf[end:, index] == leaf[end, index]).all()


def test_without_ale_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "ale_py", None)
    env = arcade_jax.make("pong")
    with pytest.raises(arcade_jax.InputError, match=r'pip install "\.\[ale\]"'):
        RealPong(env, env.default_params, num_envs=1, seed=0)
