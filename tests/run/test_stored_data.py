"""What each format version wrote still opens. A fixture is never written again; a new one is added.

Version 1 holds the teacher `train_small(env="corridor", total_steps=1280)`, and its `collect` of 8
episodes.
"""

import shutil
from pathlib import Path

import pytest
from probes import rows

import arcade_jax
from arcade_jax.run.datasets import read_dataset
from arcade_jax.run.folder import FORMAT_VERSION


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path):
    fixture = Path(__file__).parents[1] / f"fixtures/format-{request.param}"
    return shutil.copytree(fixture, tmp_path / "stored")


def test_a_run_loads_and_goes_on(stored):
    assert arcade_jax.evaluate(stored / "run", episodes=32)["success_rate"] == 1
    before = rows(stored / "run")
    result = arcade_jax.resume(stored / "run", total_steps=1408, quiet=True)
    assert (result.env_steps, rows(stored / "run")[:-1]) == (1408, before)


def test_a_dataset_loads(stored):
    frames = read_dataset(stored / "play.npz", arcade_jax.make("corridor"))
    assert (frames.first > 0).sum() == (frames.terminated > 0).sum() == 8
