import chex
import jax
import numpy as np
import pytest

from arcade_jax import Spec
from arcade_jax.rl.exploration import replace_at_random, sample_action
from arcade_jax.rl.replay import FLAG, Frames, Replay, bytes_a_frame, frame_spec, pack, unpack

KEY = jax.random.key(0)
UNIFORM = np.random.default_rng(0).random(30_000, np.float32)
SPECS = frame_spec(Spec((), np.int32, 0, 1000), 2)


def evenly(replay):
    return replay.read(replay.draw_evenly(jax.random.split(KEY, 400), length=3), SPECS)


@pytest.mark.parametrize(
    "draw", [evenly, lambda ring: ring.sample(KEY, SPECS, length=3, count=400)]
)
@pytest.mark.parametrize("stride", [1, 3])
def test_windows_are_those_of_a_python_list_at_every_fill_level(stride, draw):
    insert = jax.jit(lambda replay, frames: replay.insert(frames, SPECS))
    sample = jax.jit(lambda replay: draw(replay).obs)
    replay, written = Replay.empty(SPECS, rows=8, envs=2), []
    for start in range(0, 24, stride):
        obs = np.arange(start, start + stride)[:, None] + np.array([0, 100])
        replay = insert(replay, Frames(obs, obs % 2, obs * 1.0, obs < 0, obs < 0))
        written = [*written, *obs][-8:]
        windows = [np.array(written[i : i + 3]) for i in range(len(written) - 2)]
        if windows:
            expected = {tuple(run) for window in windows for run in window.T.tolist()}
            assert set(map(tuple, sample(replay).T.tolist())) == expected


def test_packing_is_undone_and_takes_the_fewest_bytes():
    obs = {
        "bits": Spec((3, 5, 1), np.uint8, 0, 1, "binary"),
        "grey": Spec((2, 2, 1), np.uint8, 0, 255),
        "cell": Spec.classes(300),
    }
    specs, draw = frame_spec(obs, 4), np.random.default_rng(0).uniform
    frames = jax.tree.map(
        lambda s: draw(max(s.low, -9), min(s.high, 999), (6, 2, *s.shape)).round().astype(s.dtype),
        specs,
    )
    chex.assert_trees_all_equal(jax.device_get(unpack(pack(frames, specs), specs)), frames)
    assert bytes_a_frame(specs) == (2 + 4 + 2) + (1 + 4 + 1 + 1)


@pytest.mark.parametrize("share", [0.0, 0.3, 1.0])
def test_random_actions_are_uniform_and_as_frequent_as_asked(share):
    counts = np.bincount(
        replace_at_random(jax.device_put(UNIFORM), np.zeros(30_000, np.int32), share, 3),
        minlength=3,
    )
    np.testing.assert_allclose(counts / 30_000, share / 3 + np.array([1 - share, 0, 0]), atol=0.01)


def test_actions_are_sampled_by_their_probability_and_never_with_none():
    logits = np.tile(np.float32([-np.inf, 0, 1, -np.inf, 2, -np.inf]), (len(UNIFORM) + 2, 1))
    counts = np.bincount(sample_action(np.float32([0, 1 - 2**-24, *UNIFORM]), logits), minlength=6)
    np.testing.assert_allclose(counts / len(logits), jax.nn.softmax(logits[0]), rtol=0.05)


def test_a_window_with_a_death_is_drawn_as_much_more_often_as_asked():
    steps, specs = np.arange(1001), SPECS.replace(died=FLAG)
    frames = Frames(steps, steps % 2, steps * 1.0, steps < 0, steps < 0, died=steps % 10 == 5)
    replay = Replay.holding(pack(frames, specs))
    drawn = replay.read(replay.draw(KEY, length=2, count=2000, death_weight=9), specs)
    assert drawn.died[1].mean() == pytest.approx(0.5, abs=0.04)
