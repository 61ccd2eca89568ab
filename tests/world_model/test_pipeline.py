"""The five-cell corridor, from recorded random play to an agent that learned it in a dream."""

import re
import shutil

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from PIL import Image, ImageSequence
from probes import SMALL, SMALL_MODEL, contents

import arcade_jax
from arcade_jax import InputError
from arcade_jax.evaluation.describing import describe
from arcade_jax.storage.folder import SeedFolder
from arcade_jax.world_model import likelihoods

KEY = jax.random.key(0)
CORRIDOR = SMALL | dict(env="corridor", quiet=True)
DREAM = (
    CORRIDOR
    | SMALL_MODEL
    | dict(
        model_updates=500,
        noise=1.0,
        episodes=400,
    )
)


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    settings = CORRIDOR | {"total_steps": 128}
    return arcade_jax.train("pacman-ppo", run_dir=tmp_path_factory.mktemp("t"), **settings).run_dir


def dream(path, teacher, **settings):
    settings = DREAM | {"teacher": str(teacher)} | settings
    if "dataset" in settings:
        del settings["teacher"], settings["noise"], settings["episodes"]
    return arcade_jax.train("pacman-dream", run_dir=path, **settings)


@pytest.fixture(scope="module")
def run(tmp_path_factory, teacher):
    return dream(tmp_path_factory.mktemp("runs") / "first", teacher)


def imagined(policy, actions):
    """The outcome, frame and scene at each step of the typical one of 31 dreams from the start."""
    model, weights = policy.dream.model, policy.weights["model"]
    state, timestep = policy.env.reset(KEY, policy.params)

    def step(carry, inputs):
        latent = model.imagine(weights, inputs[0], carry[0], inputs[1][None])
        scene, outcome = (
            model.scene(weights, latent, carry[1], inputs[1][None]),
            model.outcome(weights, latent),
        )
        reward = likelihoods.expected_reward(outcome.reward)
        return (latent, scene), (reward, outcome.terminated, outcome.died, latent.frame, scene)

    def one(key):
        carry, _ = policy.perceive(key, policy.initial_carry(), timestep.obs, True)
        inputs = jax.random.split(key, len(actions)), jnp.array(actions)
        return jax.lax.scan(step, (carry.latent, state.game[None]), inputs)[1]

    found = jax.jit(jax.vmap(one))(jax.random.split(KEY, 31))
    return [np.median(leaf, axis=0)[:, 0] for leaf in found]


def test_a_dream_pays_and_ends_on_the_right_step(run):
    reward, terminated, died, _, cells = imagined(run.policies[0], [1, 1, 0, 1, 1, 1])
    np.testing.assert_allclose(reward, np.eye(6)[5], atol=0.1)
    assert (terminated > 0).tolist() == [False] * 5 + [True]
    assert (died < 0).all()
    assert cells.tolist() == [2, 3, 2, 3, 4, 5]


def test_the_agent_wins_the_real_game_and_its_dreams_agree(run):
    assert run.evaluations[0]["success_rate"] > 0.95
    last = SeedFolder(run.run_dir).read_metrics()[-1]
    assert last["eval/imagined_return"] == pytest.approx(last["eval/real_return"], abs=0.1)
    assert last["eval/real_return"] > 0.5
    assert re.search(r"imagined \+0\.\d\d, real \+0\.\d\d", describe(run.evaluations[0]))


def test_the_models_quality_is_logged_beside_copying(run):
    last = SeedFolder(run.run_dir / "model").read_metrics()[-1]
    assert last["eval/error_1/obs"] < 0.05
    assert last["eval/copy_error_1/obs"] == 1
    assert min(last["eval/death_precision"], last["eval/death_recall"]) > 0.95


def test_the_clip_shows_the_game_and_a_dream_that_follows_it(run):
    frames = [
        np.array(f.convert("L"))
        for f in ImageSequence.Iterator(Image.open(run.run_dir / "dream.gif"))
    ]
    assert [frame[0, :12].argmax() for frame in frames] == [2, 4, 6, 8, 10]
    assert [frame[0, -12:].argmax() for frame in frames] == [2, 4, 6, 8, 10]


def test_a_model_is_reused_only_for_the_same_settings_and_data(run, teacher):
    def fitted_anew(name, **settings):
        folder = dream(run.run_dir.with_name(name), teacher, until="model", **settings).run_dir
        return (
            SeedFolder(folder / "model").read_metrics()
            != SeedFolder(run.run_dir / "model").read_metrics()
        )

    assert not fitted_anew("other agent", gamma=0.5, horizon=3)
    assert fitted_anew("other model", model_updates=25)


def test_a_pipeline_resumes_after_its_model(run, tmp_path):
    copy = shutil.copytree(run.run_dir, tmp_path / "copy")
    for name in ("checkpoints", "policy", "final-policy"):
        shutil.rmtree(copy / name)
    resumed = arcade_jax.resume(copy, quiet=True)
    chex.assert_trees_all_equal(resumed.policies[0].weights, run.policies[0].weights)


def test_asking_a_finished_run_for_its_model_takes_nothing_back(run, teacher, tmp_path):
    copy = shutil.copytree(run.run_dir, tmp_path / "copy")
    before = contents(copy)
    assert not dream(copy, teacher, resume=True, until="model").policies
    assert contents(copy) == before


def test_the_models_folder_is_not_taken_for_a_run(run):
    for function in (arcade_jax.resume, arcade_jax.load_policy):
        with pytest.raises(InputError, match="the folder above it"):
            function(run.run_dir / "model")


@pytest.mark.slow
def test_images_are_dreamt_too(teacher, tmp_path):
    policy = dream(tmp_path, teacher, obs="image", total_steps=128).policies[0]
    images = imagined(policy, [1, 1, 0])[3]
    assert np.argwhere(images[..., 0]).tolist() == [[0, 1, 2], [1, 1, 3], [2, 1, 2]]


def test_data_that_does_not_suit_is_refused_before_anything_is_written(run, teacher, tmp_path):
    data, short = run.run_dir / "data.npz", tmp_path / "short.npz"
    short.write_bytes(data.read_bytes()[:-100])
    for message, settings in [
        ("short.npz is not a whole dataset", {"dataset": str(short)}),
        ("recorded from .*'cell'.*, not .*'image'", {"dataset": str(data), "obs": "image"}),
        ("recorded from Corridor.*, not Cue", {"dataset": str(data), "env": "cue"}),
        ("does not play cue", {"env": "cue"}),
        ("recorded with prize 1, not 2", {"dataset": str(data), "params": {"prize": 2}}),
        ("frame_stack must be 1", {"obs": "image", "frame_stack": 2}),
    ]:
        with pytest.raises(InputError, match=message):
            dream(tmp_path / "run", teacher, **settings)
    assert not (tmp_path / "run").exists()
