"""What each format version wrote still opens. A fixture is never written again; a new one is added.

Each holds the teacher `train_small(env="corridor", total_steps=1280)`, and its `collect` of 8
episodes. Format 1 also has a tiny run of DQN, and of each learner that dreams.
"""

import dataclasses
import json
import shutil
from pathlib import Path

import pytest
from probes import Cue, rows

import arcade_jax
from arcade_jax import registry
from arcade_jax.config import files
from arcade_jax.envs.factory import build_env
from arcade_jax.storage import migrations
from arcade_jax.storage.folder import FORMAT_VERSION, RunFolder
from arcade_jax.storage.migrations import config_of
from arcade_jax.training import choosing
from arcade_jax.world_model.datasets import read_dataset

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path):
    return shutil.copytree(FIXTURES / f"format-{request.param}", tmp_path / "stored")


def test_a_run_loads_and_goes_on(stored):
    assert arcade_jax.evaluate(stored / "run", episodes=32)["success_rate"] == 1
    before = rows(stored / "run")
    result = arcade_jax.resume(stored / "run", total_steps=1408, quiet=True)
    assert (result.env_steps, rows(stored / "run")[:-1]) == (1408, before)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dqn", "dream", "online"])
def test_a_format_1_run_of_another_learner_scores_as_it_did_and_goes_on(name, tmp_path):
    run = shutil.copytree(FIXTURES / "format-1" / name, tmp_path / name)
    before, scores = rows(run), json.loads((run / "evaluation.json").read_text())
    finished = arcade_jax.resume(run, quiet=True)
    again = arcade_jax.evaluate(run, episodes=scores["episodes"])
    assert again["return_mean"] == pytest.approx(scores["return_mean"])
    longer = arcade_jax.resume(run, total_steps=2 * finished.env_steps, quiet=True)
    assert (longer.env_steps, rows(run)[: len(before)]) == (2 * finished.env_steps, before)


@pytest.mark.parametrize("name", ["run", "dqn", "dream", "online"])
def test_a_format_1_config_file_gives_the_run_that_it_gave(name):
    folder = RunFolder.open(FIXTURES / "format-1" / name)
    with files.reading(folder.path / "config.yaml", {}) as settings:
        config = choosing.new_config("pong-ppo", migrations.settings_of_file(settings), sizes=None)
    makes_way = {"best_by": None}  # for the score, in a game that lacks the preset's measure
    assert config.settings() | makes_way == folder.config.settings() | makes_way


def test_a_dataset_loads(stored):
    frames = read_dataset(stored / "play.npz", arcade_jax.make("corridor"))
    assert (frames.first > 0).sum() == (frames.terminated > 0).sum() == 8


@dataclasses.dataclass(frozen=True)
class Switched(Cue):
    switch: bool = False


def test_a_format_1_config_means_what_it_meant(monkeypatch):
    def read(version, **game):
        return config_of({"format_version": version, "config": {"game": game}}).game

    assert read(1, env="pacman", obs="features", options={"obs": "grid"}).obs == "features"
    assert read(1, env="snake", frame_stack=1, options={"frame_stack": 2}).frame_stack == 2
    monkeypatch.setitem(registry.GAMES, "switched", Switched)
    games = [read(version, env="switched", options={"switch": "False"}) for version in (1, 2)]
    assert [build_env(game)[0].game.switch for game in games] == [True, False]

    hashes = {"levels": ["mine\n--@-------F--\nXXXXXXXXXXXXX\n#############\n"]}
    assert build_env(read(1, env="platformer", options=hashes))[0].game.level_names == ("mine",)
    with pytest.raises(arcade_jax.InputError, match="line 3, column 1"):
        build_env(read(2, env="platformer", options=hashes))
