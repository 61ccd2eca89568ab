import chex
import jax
import jax.numpy as jnp
import numpy as np
import probes  # noqa: F401 (registers the corridor)
import pytest

import arcade_jax
from arcade_jax.cli.main import main
from arcade_jax.config import overrides
from arcade_jax.hardware import devices
from arcade_jax.learners.base import learner_of
from arcade_jax.rl.replay import pack, unpack
from arcade_jax.world_model import Windows
from arcade_jax.world_model.datasets import read_dataset
from arcade_jax.world_model.recording import recorded_spec

KEY = jax.random.key(0)
GRID = arcade_jax.make("pacman", obs="grid")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "play.npz"
    line = f"collect pacman-ppo --obs grid --episodes 6 --noise 0 1 --out {path}"
    assert main(line.split()) == 0
    return path


@pytest.fixture(scope="module")
def frames(path):
    return jax.device_get(unpack(read_dataset(path, GRID), recorded_spec(GRID)))


def test_episodes_lie_end_to_end_with_their_final_frames_and_deaths(frames):
    starts = np.flatnonzero(frames.first)
    ends = [*(starts[1:] - 1), len(frames.first) - 1]
    assert np.flatnonzero(frames.terminated).tolist() == ends
    assert (
        np.add.reduceat(frames.died, starts, dtype=int).tolist()
        == (3 - frames.scene.lives[ends]).tolist()
    )
    assert (frames.scene.lives[ends] > 0).tolist() == [True, False] * 3  # the teacher, then chance


def test_the_recorded_actions_and_rewards_belong_to_the_frames_that_they_led_to(frames):
    pellets = frames.obs["planes"][..., 2].sum(axis=(1, 2), dtype=int)
    calm = ~(frames.first | frames.died | frames.terminated)[1:]
    ate = np.diff(pellets) == -1
    np.testing.assert_array_equal(np.isclose(frames.reward[1:], 0.99)[calm], ate[calm])
    turned = calm & (np.diff(frames.scene.headings[:, 0]) != 0)
    np.testing.assert_array_equal(frames.action[1:][turned], frames.scene.headings[1:, 0][turned])


def test_packing_is_undone_and_takes_a_bit_a_cell(frames, path):
    packed = read_dataset(path, GRID)
    chex.assert_trees_all_equal(jax.device_get(pack(frames, recorded_spec(GRID))), packed)
    assert packed.obs["planes"].shape[1] == 31 * 28


def test_collect_overwrites_nothing(path):
    with pytest.raises(arcade_jax.InputError, match="already exists"):
        arcade_jax.collect("pacman-ppo", path)


def test_more_episodes_than_fit_in_memory_are_refused(path, tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "host_memory", lambda: path.stat().st_size)
    with pytest.raises(arcade_jax.InputError, match="episodes is too large"):
        arcade_jax.collect("pacman-ppo", tmp_path / "a.npz", obs="grid", episodes=6, noise=(0, 1))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("game", ["pacman", "pong", "pong-return", "snake"])
def test_a_scene_fits_its_spec(game):
    env = arcade_jax.make(game)
    scene = jax.eval_shape(lambda: env.game.scene(env.reset(KEY, env.default_params)[0].game))
    chex.assert_trees_all_equal_shapes_and_dtypes(
        scene, jax.tree.map(lambda spec: np.zeros(spec.shape, spec.dtype), env.game.scene_spec)
    )


@pytest.mark.parametrize("kind", ["next-frame", "rssm"])
def test_the_scene_cannot_shape_the_latents(kind):
    settings = dict(
        learner="dream", world_model=kind, env="corridor", model_hidden=8, memory_size=8
    )
    fit = learner_of(overrides.from_settings(settings)).fit
    model = fit.model
    window = jax.tree.map(lambda spec: jnp.ones((4, 2), spec.dtype), fit.specs)
    window = window.replace(first=~window.first)

    def scene_loss(weights):
        _, (metrics, _) = fit.loss(weights, KEY, Windows(window, window.obs, jnp.zeros((2, 8))))
        return metrics["loss/scene"].value

    gradients = jax.jit(lambda: jax.grad(scene_loss)(model.init(KEY)))()
    moved = {
        part
        for part, tree in gradients.items()
        if any(leaf.any() for leaf in jax.tree.leaves(tree))
    }
    assert moved == {"scene"}


def test_more_dream_starts_than_fit_in_memory_are_refused(tmp_path):
    with pytest.raises(arcade_jax.InputError, match="dream_starts is too large"):
        arcade_jax.train("pacman-dream", run_dir=tmp_path, dream_starts=10**10)


def test_a_teacher_with_other_options_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(arcade_jax.InputError, match="plays with actions=relative"):
        arcade_jax.train("pacman-dream", run_dir=tmp_path / "run", env="snake", teacher="snake-ppo")
    assert not (tmp_path / "run").exists()
