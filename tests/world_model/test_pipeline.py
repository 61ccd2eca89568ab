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


@pytest.fixture(scope="module", params=["next-frame", pytest.param("rssm", marks=pytest.mark.slow)])
def each(request, tmp_path_factory):
    """A run of each model."""
    if request.param == "next-frame":
        return request.getfixturevalue("run")
    return dream(tmp_path_factory.mktemp("rssm"), "random", world_model="rssm", model_updates=1000)


def imagined(model, actions):
    """Each step's outcome, frame and picture, in the typical one of 31 dreams from the start."""
    real, timestep = model.env.reset(KEY, model.params)

    def step(state, inputs):
        state, outcome = model.imagine(inputs[0], state, inputs[1])
        return state, (outcome, model.decode(state), model.render(state))

    def one(key):
        state = model.observe(key, timestep.obs, scene=model.env.game.scene(real.game))
        return jax.lax.scan(step, state, (jax.random.split(key, len(actions)), jnp.array(actions)))[
            1
        ]

    found = jax.jit(jax.vmap(one))(jax.random.split(KEY, 31))
    return jax.tree.map(lambda leaf: np.median(leaf, axis=0), found)


def test_a_dream_pays_and_ends_on_the_right_step(each):
    model = arcade_jax.load_world_model(each.run_dir)
    outcome, cells, pictures = imagined(model, [1, 1, 0, 1, 1, 1])
    np.testing.assert_allclose(outcome.reward, np.eye(6)[5], atol=0.1)
    assert (outcome.terminated > 0.5).tolist() == [False] * 5 + [True]
    assert (outcome.died < 0.5).all()
    assert cells.tolist() == [2, 3, 2, 3, 4, 5]
    assert (pictures[:, 0, :, 0].argmax(axis=1) / 2).tolist() == cells.tolist()


def test_the_model_is_an_env_that_any_agent_can_play(run):
    env = arcade_jax.load_world_model(run.policies[0]).as_env()
    arcade_jax.check_env(env)
    forward, back = (arcade_jax.evaluate(lambda *_, a=a: a, env=env, episodes=32) for a in (1, 0))
    assert (forward["score_mean"], back["score_mean"]) == pytest.approx((1, 0), abs=0.15)
    assert (forward["length_mean"], back["length_mean"]) == pytest.approx((4, 1), abs=0.3)


def test_observing_follows_the_real_game_wherever_it_goes(run):
    model = arcade_jax.load_world_model(run.run_dir / "model")
    observe, state = jax.jit(model.observe), model.observe(KEY, jnp.int32(1))
    for cell in (2, 3, 4):
        state = observe(KEY, jnp.int32(cell), state, 1)
    assert model.imagine(KEY, state, 1)[1].reward == pytest.approx(1, abs=0.1)
    state = observe(KEY, jnp.int32(1), state, 1, first=jnp.bool_(True))
    assert model.imagine(KEY, state, 0)[1].died > 0.9
    with pytest.raises(InputError, match="give observe the scene"):
        model.render(state)


def test_a_policy_without_a_model_is_refused(teacher):
    with pytest.raises(InputError, match="has no world model"):
        arcade_jax.load_world_model(teacher)


def test_the_agent_wins_the_real_game_and_its_dreams_agree(each):
    run = each
    assert run.evaluations[0]["success_rate"] > 0.95
    last = SeedFolder(run.run_dir).read_metrics()[-1]
    assert last["eval/imagined_return"] == pytest.approx(last["eval/real_return"], abs=0.1)
    assert last["eval/real_return"] > 0.5
    assert re.search(r"imagined \+0\.\d\d, real \+0\.\d\d", describe(run.evaluations[0]))


def test_the_models_quality_is_logged_beside_copying(each):
    last = SeedFolder(each.run_dir / "model").read_metrics()[-1]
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
@pytest.mark.parametrize(
    "settings",
    [{}, dict(world_model="rssm"), dict(model_channels=(), remembers=False)],
    ids=["next-frame", "rssm", "dense"],
)
def test_images_are_dreamt_too(teacher, tmp_path, settings):
    dream(tmp_path, teacher, obs="image", until="model", **settings)
    images = imagined(arcade_jax.load_world_model(tmp_path), [1, 1, 0])[1]
    assert np.argwhere(images[..., 0]).tolist() == [[0, 1, 2], [1, 1, 3], [2, 1, 2]]


@pytest.mark.slow
def test_a_model_of_pooled_frames_is_given_real_ones_and_dreams_their_pooling(teacher, tmp_path):
    pooled = dict(obs="image", pooled=True, network="foveated", fovea_plane=0)
    run = dream(tmp_path / "run", teacher, **pooled, fovea_rings=(0, 1, 2, 3, 4))
    assert run.evaluations[0]["success_rate"] > 0.95
    model = arcade_jax.load_world_model(run.run_dir)
    real = jax.vmap(model.env.game.observe)(jnp.array([2, 3, 2]))
    np.testing.assert_array_equal(imagined(model, [1, 1, 0])[1], model.model.see(real))
    arcade_jax.check_env(model.as_env())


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
