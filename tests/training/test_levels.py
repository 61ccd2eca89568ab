"""Training and scoring in chosen levels."""

import json
import shutil

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from probes import SMALL, blank_policy, build_learner

import arcade_jax
from arcade_jax import InputError
from arcade_jax.cli.main import main
from arcade_jax.config import files, overrides, presets
from arcade_jax.rl.rollout import Trajectory
from arcade_jax.training.choosing import self_contained

LEVEL = "------------------\r\n--@------------F--\r\nXXXXXXXXXXXXXXXXXX\r\n"


def test_the_curriculum_moves_episodes_to_the_levels_that_fail():
    levels = dict(levels=("1-1", "1-2", "1-3"), extra_levels="generated:count=2", extra_share=0.25)
    curriculum = arcade_jax.make_learner("platformer-ppo", **levels)[0].curriculum
    level = jnp.array([[0, 1, 3, 2]] * 100)
    outcome = {"level": level, "success": level != 1}
    played = Trajectory(*[None] * 5, last=level != 2, outcome=outcome, mask=None)
    params = arcade_jax.make("platformer", levels="generated:count=5").default_params
    failures = curriculum.advance(curriculum.init(), played, 0)
    expected = [*0.75 * np.array([1, 11, 11]) / 23, *0.25 * np.array([1, 11]) / 12]
    weights = curriculum.params_of(failures, params)(0).level_weights
    np.testing.assert_allclose(weights, expected, atol=1e-4)


def test_extra_levels_are_trained_on_but_not_scored():
    config = presets.resolve("platformer-ppo", accelerator=False)
    config = overrides.override(config, {"levels": "1-1", "extra_levels": "generated:count=2"})
    learner, inputs = build_learner(config)
    state = jax.eval_shape(learner.init, jax.random.key(0), inputs)
    assert jax.eval_shape(learner.update, state, inputs)[0] == state
    assert state.curriculum.shape == inputs.training_params.level_weights.shape == (3,)
    assert learner.export(state, inputs).env.game.level_names == ("1-1",)


def test_a_config_holds_the_text_of_its_level_files(tmp_path):
    (folder := tmp_path / "é levels").mkdir()
    (path := folder / "mine.txt").write_text(LEVEL, "utf-8-sig")
    settings = {"levels": ["1-1", str(path)], "extra_levels": str(path)}
    config = overrides.override(presets.resolve("platformer-ppo", accelerator=False), settings)
    bank = blank_policy(config).params.bank
    (tmp_path / "config.yaml").write_text(text := files.to_yaml(self_contained(config)))
    shutil.rmtree(folder)
    policy = blank_policy(overrides.from_settings(files.read_settings(tmp_path / "config.yaml")))
    assert policy.env.game.level_names == ("1-1", "mine.txt")
    np.testing.assert_array_equal(policy.params.bank.tiles, bank.tiles)
    assert str(tmp_path) not in text


@pytest.mark.slow
def test_eval_plays_the_levels_in_turn_and_prints_a_row_for_each(tmp_path, capsys):
    (path := tmp_path / "flat.txt").write_text(LEVEL)
    line = ["eval", "platformer-ppo", "--levels", "1-1", "8-4", str(path), "--episodes", "30"]
    assert main([*line, "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    rows = [(row["level"], row["episodes"]) for row in scores["levels"]]
    assert rows == [("1-1", 10), ("8-4", 10), (str(path), 10)]
    assert scores["levels_cleared"] == 3
    assert main(line) == 0
    assert "| 8-4 " in capsys.readouterr().out
    assert main([*line, "--episodes", "2"]) == 0
    assert "2 of 3 levels cleared\n  1 not played" in capsys.readouterr().out


def test_levels_are_refused_for_a_game_that_has_none(tmp_path):
    with pytest.raises(InputError, match="Pacman has none"):
        arcade_jax.evaluate("pacman-ppo", levels="1-1")
    with pytest.raises(InputError, match="Cue has none"):
        arcade_jax.train("pacman-ppo", run_dir=tmp_path, curriculum="levels", **SMALL)
