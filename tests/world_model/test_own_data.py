"""Episodes that a user has played, as a dataset."""

import chex
import jax
import numpy as np
import pytest
from probes import SMALL, SMALL_MODEL

import arcade_jax
from arcade_jax import InputError
from arcade_jax.cli.main import main
from arcade_jax.rl.replay import unpack
from arcade_jax.world_model.datasets import read_dataset
from arcade_jax.world_model.recording import recorded_spec

CORRIDOR = arcade_jax.make("corridor")
GOOD = dict(obs=[1, 2, 1, 0], action=[1, 0, 0], reward=[0, 0, 0], terminated=True)


def walks(count):
    """The corridor in NumPy, with no help from the package."""
    random = np.random.default_rng(0)
    for _ in range(count):
        cells = [1]
        while cells[-1] % 5:
            cells.append(cells[-1] + random.choice([-1, 1]))
        cells = np.array(cells)
        yield dict(obs=cells, action=np.diff(cells) > 0, reward=cells[1:] == 5, terminated=True)


def read(path, env=CORRIDOR):
    packed = read_dataset(path, env, scenes=False)
    return jax.device_get(unpack(packed, recorded_spec(env).replace(scene=None)))


def test_each_frame_is_stored_with_the_step_that_led_to_it(tmp_path):
    cut_short = dict(obs=[1, 2], action=[1], reward=[0.5], terminated=False)
    frames = read(arcade_jax.write_dataset(tmp_path / "a.npz", CORRIDOR, [GOOD, cut_short]))
    assert frames.obs.tolist() == [1, 2, 1, 0, 1, 2]
    assert frames.action.tolist() == [0, 1, 0, 0, 0, 1]
    assert frames.reward.tolist() == [0, 0, 0, 0, 0, 0.5]
    assert np.flatnonzero(frames.first).tolist() == [0, 4]
    assert np.flatnonzero(frames.terminated).tolist() == np.flatnonzero(frames.died).tolist() == [3]


def test_lists_floats_and_a_flag_for_each_step_give_the_same_file(tmp_path):
    other = jax.tree.map(np.float64, GOOD) | dict(terminated=[False, False, True])
    paths = [
        arcade_jax.write_dataset(tmp_path / n, CORRIDOR, [e])
        for n, e in [("a", GOOD), ("b", other)]
    ]
    chex.assert_trees_all_equal(*map(read, paths))


def test_what_collect_recorded_can_be_written_again_unchanged(tmp_path):
    env = arcade_jax.make("snake", obs="grid")
    assert (
        main(f"collect random --env snake --obs grid --episodes 3 --out {tmp_path}/a".split()) == 0
    )
    packed = read_dataset(tmp_path / "a", env)
    frames = jax.device_get(unpack(packed, recorded_spec(env)))
    episodes = []
    for rows in np.split(np.arange(len(frames.first)), np.flatnonzero(frames.first)[1:]):
        seen = {
            name: jax.tree.map(lambda x, r=rows: x[r], getattr(frames, name))
            for name in ("obs", "scene")
        }
        steps = {
            name: getattr(frames, name)[rows[1:]]
            for name in ("action", "reward", "terminated", "died")
        }
        episodes.append(seen | steps)
    arcade_jax.write_dataset(tmp_path / "b", env, episodes)
    chex.assert_trees_all_equal(read_dataset(tmp_path / "b", env), packed, strict=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dict(obs=[1, 2, 1]), r"obs must have shape \(4,\), not \(3,\)"),
        (dict(obs=[1, 2, 1, 6]), "obs must be from 0 to 5, not 1 to 6"),
        (dict(obs=[0.2, 0.4, 0.2, 0]), "obs must hold whole numbers"),
        (dict(obs=[[1], [2, 3], [1], [0]]), "obs must be laid out as"),
        (dict(action=[1, 0, -1]), "action must be from 0 to 1"),
        (dict(action=["up"] * 3), "action must hold numbers"),
        (dict(action=[]), "it has no steps"),
        (dict(reward=[0, np.nan, 0]), "reward holds a value that is not finite"),
        (dict(terminated=[False, True, True]), "it goes on after it terminated, at step 1"),
        (dict(rewards=[0, 0, 0]), "unknown key 'rewards'; did you mean 'reward'"),
        (dict(scene=[1, 2, 1, 0]), "either all episodes have a scene, or none"),
    ],
)
def test_a_faulty_episode_is_named_and_nothing_is_written(tmp_path, change, message):
    with pytest.raises(InputError, match=f"episode 1: {message}"):
        arcade_jax.write_dataset(tmp_path / "a.npz", CORRIDOR, [GOOD, GOOD | change])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("env", "episodes", "message"),
    [
        (CORRIDOR, [], "episodes is empty"),
        (CORRIDOR, GOOD, "a list of dicts"),
        (CORRIDOR, [{"obs": [1]}], "it has no action"),
        ("corridor", [GOOD], "env must be one that `make` returned"),
        (arcade_jax.make("pong", obs="pixels"), [GOOD], "frame_stack=1"),
        (arcade_jax.make("pacman", masked=True), [GOOD], "it has no action_mask"),
    ],
)
def test_other_mistakes_are_refused(tmp_path, env, episodes, message):
    with pytest.raises(InputError, match=message):
        arcade_jax.write_dataset(tmp_path / "a.npz", env, episodes)


def test_a_file_with_arrays_of_the_wrong_kind_is_told_which(tmp_path):
    arrays = dict(np.load(arcade_jax.write_dataset(tmp_path / "a.npz", CORRIDOR, [GOOD])))
    np.savez(tmp_path / "b.npz", **arrays | {"reward": arrays["reward"][1:]})
    with pytest.raises(InputError, match=r"reward must be float32 of shape \(4, 1\)"):
        read(tmp_path / "b.npz")


@pytest.mark.slow
def test_an_agent_learns_from_such_episodes_alone_and_its_dreams_are_not_drawn(tmp_path):
    data = arcade_jax.write_dataset(tmp_path / "a.npz", CORRIDOR, walks(400))
    settings = (
        SMALL | SMALL_MODEL | dict(env="corridor", dataset=data, model_updates=500, quiet=True)
    )
    with pytest.raises(InputError, match="holds no scenes"):
        arcade_jax.train("pacman-dream", run_dir=tmp_path / "run", draw_dreams=True, **settings)
    run = arcade_jax.train("pacman-dream", run_dir=tmp_path / "run", **settings)
    assert run.evaluations[0]["success_rate"] > 0.95
    assert not (run.run_dir / "dream.gif").exists()
    with pytest.raises(InputError, match="a world model that can draw"):
        arcade_jax.record(run.run_dir, tmp_path / "dream.gif", dream=True)
