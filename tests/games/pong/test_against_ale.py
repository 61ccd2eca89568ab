"""The same actions, played in ALE and here, must give the same game."""

import dataclasses
import functools
import sys

import jax
import numpy as np
import pytest
from games.checked_play import compiled

import arcade_jax
from arcade_jax.games.pong import rules
from arcade_jax.games.pong.ale import RealPong
from arcade_jax.games.pong.memory import unpack

KEY = jax.random.key(0)
CLOCK, HITS = 8, 17  # addresses in the console's memory
COMPARED_FIELDS = [
    field.name
    for field in dataclasses.fields(rules.Console)
    if field.name not in ("frame", "hits", "last_hitter", "action")  # `Match` has these in part.
]
every_variant = pytest.mark.parametrize(
    ("mode", "difficulty"), [(mode, difficulty) for mode in range(2) for difficulty in range(4)]
)


@functools.cache
def renderer(env):
    return jax.jit(env.render)


@jax.jit
def derived(memory):
    """The console's clock, and the middle of the paddle once it is where the knob sends it."""
    console = unpack(memory)
    return jax.numpy.stack([console.clock, console.knob_y + console.player_height // 2 - 2])


def tracking(console, paddle, rng, noise, frame_skip):
    """Waits where the ball will arrive, which makes for long rallies, but errs now and then."""
    if rng.random() < noise:
        return rng.integers(6)
    target = rules.CENTRE
    if console.velocity_x > 0 and console.serve_in == 0:
        frames = max(188 - console.ball_x, 0) / console.velocity_x
        target = 205 - abs((console.ball_y + frames * console.velocity_y - 45) % 320 - 160)
    gap = target - paddle
    move = "" if abs(gap) <= 3 * frame_skip else "LEFT" if gap > 0 else "RIGHT"
    return rules.ACTION_NAMES.index(move + "FIRE" * (rng.random() < 0.1) or "NOOP")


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


def assert_same_console(ours, clock, match):
    for name in COMPARED_FIELDS:
        assert getattr(ours, name) == getattr(match.console, name), name
    memory = match.emulator.unwrapped.ale.getRAM()
    assert (clock % 256, ours.hits) == (memory[CLOCK], memory[HITS] % 4)


def play_both(env, *, steps, noise, pictures=False, seed=0, **settings):
    """Compares every step, and returns the last timestep and the longest rally."""
    params = env.default_params.replace(sticky=0, **settings)
    (reset, step), render = compiled(env), renderer(env)
    real, rng = RealPong(env, params, num_envs=1, seed=seed), np.random.default_rng(seed)
    match, longest_rally = real.matches[0], 0
    ale = match.emulator.unwrapped.ale
    on_device = jax.device_put(params)
    (state, ours), theirs = reset(KEY, on_device), real.reset()
    for _ in range(steps):
        now, ours = jax.tree.map(np.asarray, (state.game.now, ours))
        console, (clock, paddle) = unpack(now), np.asarray(derived(state.game.now))
        assert_same_timestep(ours, theirs)
        if ours.last:
            break
        assert_same_console(console, clock, match)
        if pictures:
            assert np.array_equal(render(state), ale.getScreenRGB())
        longest_rally = max(longest_rally, ale.getRAM()[HITS])
        action = np.int32(tracking(console, paddle, rng, noise, env.game.frame_skip))
        (state, ours), theirs = step(KEY, state, action, on_device), real.step(action[None])
    real.close()
    return ours, longest_rally


@every_variant
def test_state_matches_through_long_rallies(mode, difficulty):
    env = arcade_jax.make("pong", frame_skip=1)
    _, longest_rally = play_both(env, steps=1500, noise=0.01, mode=mode, difficulty=difficulty)
    assert longest_rally >= 8


@every_variant
def test_pixels_and_picture_match(mode, difficulty):
    env = arcade_jax.make("pong", obs="pixels", size=(84, 40)[(mode + difficulty) % 2])
    play_both(env, steps=250, noise=0.2, pictures=True, mode=mode, difficulty=difficulty)


@pytest.mark.parametrize("obs", ["state", "pixels"])
def test_a_whole_match_is_the_same(obs):
    env = arcade_jax.make("pong", obs=obs)
    last, _ = play_both(env, steps=3000, noise=1, pictures=obs == "pixels")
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
        assert_same_console(console, console.clock, real.matches[0])
        assert np.abs(timesteps.obs[index].astype(int) - screen).max() <= 1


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
    with pytest.raises(arcade_jax.InputError, match=r"pip install 'ale-py>=0.12' 'gymnasium"):
        RealPong(env, env.default_params, num_envs=1, seed=0)
