"""The real client in offline mode, and what it wrote read back."""

import json
import shutil
import threading
from pathlib import Path
from unittest import mock

import chex
import pytest
import yaml
from probes import SMALL, train_small
from wandb_records import history_of, records, values

import arcade_jax
from arcade_jax.cli.main import main
from arcade_jax.storage.folder import RunFolder, SeedFolder
from arcade_jax.training import dashboards

SWEEP = yaml.safe_load((Path(__file__).parents[2] / "train/sweep.yaml").read_text())
NAMED = dict(wandb_project="p", wandb_entity="e", wandb_name=2027, wandb_tags=("a", "b"))


def started(folder):
    return [record.run for record in records(folder) if record.HasField("run")]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return train_small(tmp_path_factory.mktemp("run"), wandb="offline", seeds=2, **NAMED)


@pytest.mark.parametrize("seed", [0, 1])
def test_each_seed_has_its_names_config_metrics_and_summary(result, seed):
    folder = result.run_dir / f"seed-{seed}"
    (run,) = started(folder)
    assert (run.project, run.entity, run.run_group, run.tags) == ("p", "e", "2027", ["a", "b"])
    assert run.display_name == f"2027/seed-{seed}"
    config = values(run.config.update)
    assert set(result.config.settings()) == set(config) - {"_wandb"}
    assert (config["seed"], config["num_envs"]) == (seed, 16)
    summary = values(item for record in records(folder) for item in record.summary.update)
    assert summary["final/score_mean"] == result.evaluations[seed]["score_mean"]
    history = [{n: row[n] for n in row if n[0] != "_"} for row in history_of(folder)]
    assert history == SeedFolder(folder).read_metrics()
    axes = {(each.metric.glob_name, each.metric.step_metric) for each in records(folder)}
    assert ("*", "env_steps") in axes
    links = {path.name for path in folder.rglob("*") if path.is_symlink()}
    assert links <= {"debug-core.log"}  # which W&B does without, on a drive that has no links


def test_the_artifact_is_a_policy_that_loads(result, tmp_path):
    written = records(result.run_dir / "seed-1")
    (artifact,) = [record.artifact for record in written if record.HasField("artifact")]
    assert (artifact.type, "best" in artifact.aliases) == ("model", True)
    for entry in artifact.manifest.contents:
        (tmp_path / entry.path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(entry.local_path, tmp_path / entry.path)
    chex.assert_trees_all_equal(arcade_jax.load_policy(tmp_path), result.policies[1])


def test_a_resume_continues_the_same_run(result, tmp_path):
    folder = shutil.copytree(result.run_dir, tmp_path / "moved") / "seed-0"
    arcade_jax.resume(folder.parent, total_steps=8192, quiet=True)
    (run,) = started(folder)  # of two with one id, syncing would keep only the last
    assert run.run_id == started(result.run_dir / "seed-0")[0].run_id
    assert [row["env_steps"] for row in history_of(folder)] == list(range(512, 8193, 512))


@pytest.mark.parametrize("style", ["${args_json_file}", "${args}"])
def test_the_sweeps_parameters_reach_the_config(tmp_path, monkeypatch, style):
    class Resolved(Exception):  # noqa: N818
        pass

    def stop(config):
        raise Resolved(config.settings("json"))

    trial = {
        name: choices["values"][-1] if "values" in choices else choices["max"]
        for name, choices in SWEEP["parameters"].items()
    }
    (tmp_path / "trial.json").write_text(json.dumps(trial))
    program, *words, flag, macro = SWEEP["command"]
    assert (program, macro) == ("arcade-jax", "${args_json_file}")
    if style == macro:
        words += [flag, str(tmp_path / "trial.json")]
    else:  # W&B's default, which suits single values only
        del trial["hidden"]
        words += [f"--{name}={value}" for name, value in trial.items()]
    monkeypatch.setattr("arcade_jax.training.choosing.self_contained", stop)
    with pytest.raises(Resolved) as caught:
        main(words)
    assert trial.items() <= caught.value.args[0].items()


def test_a_sweeps_function_that_opened_its_run_gets_the_metrics_there(tmp_path, monkeypatch):
    import wandb

    monkeypatch.setenv("WANDB_SWEEP_ID", "a-sweep")
    monkeypatch.setenv("WANDB_RUN_ID", "a-trial")
    with wandb.init(dir=tmp_path, mode="offline", config={"gamma": "mine"}) as trial:
        with pytest.raises(arcade_jax.InputError, match="open run is not"):
            train_small(tmp_path / "run", wandb="online")
        train_small(tmp_path / "run", wandb="offline")
        assert (trial.config["gamma"], trial.config["num_envs"]) == ("mine", 16)
        trial.log({"afterwards": 1})
    *history, last = history_of(tmp_path)
    assert [row["env_steps"] for row in history] == list(range(512, 7681, 512))
    assert last["afterwards"] == 1
    wandb.teardown()  # it has read the sweep's variables


def test_the_sweeps_metric_is_in_the_summary(result):
    updates = (
        item for record in records(result.run_dir / "seed-0") for item in record.summary.update
    )
    assert SWEEP["metric"]["name"] in values(updates)


def test_online_without_a_key_fails_before_anything_is_written(tmp_path, monkeypatch):
    import wandb

    asked = []
    monkeypatch.setattr(wandb, "login", lambda **options: asked.append(options))
    with pytest.raises(arcade_jax.InputError, match="no API key"):
        arcade_jax.train("pacman-ppo", run_dir=tmp_path / "run", wandb="online", **SMALL)
    assert asked == [{"prompt": False, "verify": False}]
    assert not (tmp_path / "run").exists()


def test_a_stopped_run_does_not_wait_long_for_its_uploads(result, monkeypatch):
    left, closed = threading.Event(), threading.Event()
    board = mock.Mock(close=lambda failed: (left.wait(60), closed.set()))
    monkeypatch.setattr("arcade_jax.training.wandb_logger.WandbLogger", lambda *_: board)
    monkeypatch.setattr(dashboards, "_SECONDS_WHEN_STOPPED", 0.01)
    with pytest.raises(SystemExit), dashboards.Dashboards(RunFolder.open(result.run_dir)):
        raise SystemExit
    assert not closed.is_set()
    left.set()
    assert closed.wait(60)
