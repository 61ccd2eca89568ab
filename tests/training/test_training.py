import errno
import json
import os
import shutil
import signal
import sys
import threading
from pathlib import Path
from unittest import mock

import chex
import jax
import numpy as np
import pytest
from probes import SMALL, Cue, build_learner, contents, rows, train_small
from tensorboardX.proto.event_pb2 import Event

import arcade_jax
from arcade_jax import InputError, terminal
from arcade_jax.cli.main import main
from arcade_jax.config import presets
from arcade_jax.envs.arrays import at
from arcade_jax.learners.ppo import PPO
from arcade_jax.storage import checkpoints
from arcade_jax.storage.folder import RunFolder, SeedFolder
from arcade_jax.storage.locking import locked
from arcade_jax.training import choosing, conclusion, loggers
from arcade_jax.training.policy_runner import PolicyRunner
from arcade_jax.training.program import Program
from arcade_jax.training.progress import ProgressBar

STAGED = dict(curriculum="adaptive", stages=(0, 1, 2), stage_threshold=0.8, stage_check_steps=256)


def train(path, **settings):
    return train_small(
        path, **STAGED | {"curiosity_weight": 0.01, "curiosity_layers": 4} | settings
    )


def runner(path):
    folder = RunFolder.open(path)
    return PolicyRunner(*build_learner(folder.config), folder)


def at_row(monkeypatch, env_steps, happen):
    log = loggers.JsonLines.log

    def log_and_disturb(self, row):
        log(self, row)
        if row["env_steps"] == env_steps:
            monkeypatch.undo()
            happen()

    monkeypatch.setattr(loggers.JsonLines, "log", log_and_disturb)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return train(tmp_path_factory.mktemp("runs") / "é un run")


@pytest.fixture
def copy(unbroken, tmp_path):
    return shutil.copytree(unbroken.run_dir, tmp_path / "moved")


def test_a_run_learns_and_leaves_its_records(unbroken):
    path = unbroken.run_dir
    assert unbroken.evaluations[0]["success_rate"] == 1
    assert json.loads((path / "evaluation.json").read_text()) == unbroken.evaluations[0]
    assert [row["env_steps"] for row in rows(path)] == list(range(512, 7681, 512))
    assert [row["env_steps"] for row in rows(path) if "eval/score" in row] == [2560, 5120, 7680]
    assert RunFolder.open(path).config == unbroken.config
    assert (path / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_tensorboard_holds_the_same_metrics(unbroken):
    (file,) = (unbroken.run_dir / "tensorboard").iterdir()
    data, logged = file.read_bytes(), {}
    while data:  # a record is a length, its checksum, an event and its checksum
        size = int.from_bytes(data[:8], "little")
        event, data = Event.FromString(data[12 : 12 + size]), data[16 + size :]
        for value in event.summary.value:
            if value.tag == "loss/value":
                logged[event.step] = value.simple_value
    assert logged == pytest.approx(
        {r["env_steps"]: r["loss/value"] for r in rows(unbroken.run_dir)}
    )


def test_a_run_folder_holds_no_absolute_path_and_works_when_moved(unbroken, copy):
    home = str(unbroken.run_dir.parent).encode()
    assert not [file for file in copy.rglob("*") if file.is_file() and home in file.read_bytes()]
    chex.assert_trees_all_equal(arcade_jax.load_policy(copy), unbroken.policies[0])


@pytest.mark.parametrize(
    ("number", "error"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGHUP, SystemExit)]
)
def test_a_signal_saves_and_the_resume_is_exact(unbroken, tmp_path, monkeypatch, number, error):
    at_row(monkeypatch, 1024, lambda: os.kill(os.getpid(), number))
    with pytest.raises(error):
        train(tmp_path)
    assert runner(tmp_path).env_steps == 1024
    arcade_jax.load_policy(tmp_path)
    arcade_jax.resume(tmp_path, quiet=True)
    assert rows(tmp_path) == rows(unbroken.run_dir)
    chex.assert_trees_all_equal(runner(tmp_path).states, runner(unbroken.run_dir).states)


@pytest.mark.parametrize("save_seconds", [0, 1000])
def test_a_crash_leaves_no_missing_or_doubled_line(unbroken, tmp_path, monkeypatch, save_seconds):
    at_row(monkeypatch, 1536, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        train(tmp_path, save_seconds=save_seconds)
    assert runner(tmp_path).logged_updates == (0 if save_seconds else 8)
    with (tmp_path / "metrics.jsonl").open("a") as file:
        file.write('{"env_steps": 20')
    config = tmp_path / "config.yaml"
    config.write_text(config.read_text().replace("save_seconds: 0.0", "save_seconds: 1000"))
    arcade_jax.resume(tmp_path, quiet=True)
    assert rows(tmp_path) == rows(unbroken.run_dir)


def test_each_seed_is_its_own_run(unbroken, tmp_path):
    result = train(tmp_path, seeds=2)
    assert rows(tmp_path / "seed-0") == rows(unbroken.run_dir)
    assert (
        rows(tmp_path / "seed-1")[0]["policy/entropy"]
        != rows(unbroken.run_dir)[0]["policy/entropy"]
    )
    first, second = (policy.weights["value_head"]["kernel"] for policy in result.policies)
    assert (first != second).all()
    with pytest.raises(InputError, match=r"several seeds.*seed-0"):
        arcade_jax.load_policy(tmp_path)


def test_stop_at_score(unbroken, tmp_path):
    reached = next(row for row in rows(unbroken.run_dir) if row.get("eval/score", 0) >= 0.9)
    assert train(tmp_path, stop_at_score=0.9).env_steps == reached["env_steps"] < 7680
    assert main(["resume", str(tmp_path), "--stop-at-score", "none"]) == 0
    assert rows(tmp_path) == rows(unbroken.run_dir)


def test_the_best_policy_outlives_a_worse_evaluation(copy):
    stored = runner(copy)
    stored.standings[0].best["success"] = 2.0  # better than any to come
    stored.save()
    best = arcade_jax.load_policy(copy).weights
    assert arcade_jax.resume(copy, total_steps=8000, quiet=True).env_steps == 8064
    chex.assert_trees_all_equal(arcade_jax.load_policy(copy).weights, best)
    final = arcade_jax.load_policy(copy, final=True).weights
    assert (final["value_head"]["bias"] != best["value_head"]["bias"]).all()


@pytest.mark.parametrize("boundary", [2**31, 2**32])
def test_step_counts_pass_32_bits(copy, boundary):
    stored = runner(copy)
    stored.updates = stored.logged_updates = boundary // 128 - 4
    stored.states = stored.states.replace(updates=jax.numpy.int32([stored.updates]))
    stored.save()
    arcade_jax.resume(copy, total_steps=boundary + 512, quiet=True)
    assert [row["env_steps"] for row in rows(copy)[-2:]] == [boundary, boundary + 512]
    assert 0 <= rows(copy)[-1]["schedule/learning_rate"] < 1e-6


def test_no_score_is_logged_when_no_episode_ended(tmp_path):
    train(tmp_path, params={"length": 48})
    assert ["train/score" in row for row in rows(tmp_path)[:4]] == [False, True, False, True]


def test_a_folder_in_use_is_refused_and_untouched(copy):
    before = contents(copy)
    with pytest.raises(InputError, match="moved is already in use"):
        train(copy)
    with locked(copy), pytest.raises(InputError, match="running process"):
        arcade_jax.resume(copy, total_steps=10**6)
    with pytest.raises(InputError, match="total_steps must be at least"):
        arcade_jax.resume(copy, total_steps=100)
    assert contents(copy) == before


def test_an_extended_run_learns_again_although_its_rate_had_reached_zero(copy):
    before = arcade_jax.load_policy(copy, final=True).weights["value_head"]["kernel"]
    assert rows(copy)[-1]["schedule/learning_rate"] < 0.0005
    arcade_jax.resume(copy, total_steps=2 * 7680, quiet=True)
    assert rows(copy)[15]["schedule/learning_rate"] == pytest.approx(0.005, rel=0.05)
    assert (
        arcade_jax.load_policy(copy, final=True).weights["value_head"]["kernel"] != before
    ).any()


def test_a_change_that_the_state_would_not_fit_is_refused_by_name(copy):
    before = contents(copy)
    with pytest.raises(InputError, match=r"cannot change num_envs \(16 to 32\)"):
        arcade_jax.resume(copy, num_envs=32, total_steps=10**5)
    with pytest.raises(InputError, match="cannot change hidden"):
        train(copy, resume=True, hidden=8)
    assert contents(copy) == before
    config = copy / "config.yaml"
    config.write_text(config.read_text().replace("rollout_steps: 8", "rollout_steps: 4"))
    with pytest.raises(InputError, match=r"cannot change rollout_steps \(8 to 4\)"):
        arcade_jax.resume(copy)


def test_the_same_call_with_resume_loads_a_finished_run(unbroken, copy, monkeypatch):
    monkeypatch.delattr(Program, "start")
    monkeypatch.delattr(conclusion, "evaluate")
    before = contents(copy)
    again = train(copy, resume=True)
    assert contents(copy) == before
    assert again.evaluations == unbroken.evaluations
    chex.assert_trees_all_equal(again.policies, unbroken.policies)


def test_a_resume_may_change_the_precision_and_how_it_is_scored(copy, monkeypatch):
    monkeypatch.setenv("HOME", str(copy.parent))
    monkeypatch.setattr(PPO, "update", chex.assert_max_traces(PPO.update, 1))
    changes = dict(total_steps=7808, compute_dtype="bfloat16", final_episodes=32)
    result = arcade_jax.resume("~/moved", quiet=True, **changes)
    assert result.policies[0].network.dtype == "bfloat16"
    assert result.evaluations[0]["episodes"] == 32


@pytest.mark.parametrize(
    "change", [{"learning_rate": 1e-5}, {"greedy": False}, {"final_episodes": 8}, {"clip": 0.1}]
)
def test_a_finished_runs_record_never_changes(copy, change):
    before, (name,) = contents(copy), change
    with pytest.raises(InputError, match=f"finished training, so it cannot change {name}"):
        train(copy, resume=True, **change)
    with pytest.raises(InputError, match=f"finished training, so it cannot change {name}"):
        arcade_jax.resume(copy, **change)
    assert contents(copy) == before


def test_the_same_call_less_a_keyword_does_not_pass_for_the_old_run(copy, caplog):
    def call_without(name):
        settings = SMALL | STAGED | {"curiosity_weight": 0.01, "curiosity_layers": 4}
        del settings[name]
        return arcade_jax.train("pacman-ppo", run_dir=copy, resume=True, quiet=True, **settings)

    before = contents(copy)
    with pytest.raises(InputError, match=r"differ in learning_rate \(0.01 to 0.005\)"):
        call_without("learning_rate")
    assert call_without("total_steps").env_steps == 7680
    assert "keeps its own total_steps 7680 (not 40000000)" in caplog.text
    assert contents(copy) == before


def test_a_run_begun_at_one_devices_sizes_goes_on_at_anothers(copy, monkeypatch):
    monkeypatch.setattr(choosing, "devices", mock.Mock(has_accelerator=lambda: True))
    sized = presets.PRESETS["pacman-ppo"].but("", on_accelerator={"total_steps": 1, "gamma": 0.5})
    monkeypatch.setitem(presets.PRESETS, "pacman-ppo", sized)
    assert train(copy, resume=True).config.learning.gamma == 0.98


@pytest.mark.parametrize("how", ["keyword", "edit"])
def test_a_change_in_mid_run_is_recorded_with_its_step(copy, how):
    stored = runner(copy)
    stored.standings[0].best["success"] = 2.0  # so that the best policy is from before the change
    stored.save()
    if how == "edit":
        config = copy / "config.yaml"
        config.write_text(config.read_text().replace("  learning_rate: 0.01", "  learning_rate: 0"))
    given = {"learning_rate": 0} if how == "keyword" else {}
    for _ in range(2):
        arcade_jax.resume(copy, total_steps=7808, quiet=True, **given)
    change = {
        "env_steps": 7680,
        "from": {"total_steps": 7680, "learning_rate": 0.01},
        "to": {"total_steps": 7808, "learning_rate": 0},
    }
    assert RunFolder.open(copy).changes == [change]
    best, final = (checkpoints.read_record(copy / name) for name in ("policy", "final-policy"))
    assert (best["config"]["learning"]["learning_rate"], best["changes"]) == (0.01, [])
    assert (final["config"]["learning"]["learning_rate"], final["changes"]) == (0, [change])
    assert "--learning-rate 0.01" in final["command"]


@pytest.mark.parametrize("name", ["lr[3e-4] **?", "bugs:", "-x", "~nobody-at-all", "\udcff\\%s\n"])
def test_any_name_that_the_system_allows_is_only_a_path(unbroken, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    run = shutil.copytree(unbroken.run_dir, Path(name, name))
    arcade_jax.resume(run, total_steps=7808, quiet=True)
    assert runner(run).env_steps == 7808
    loaded = arcade_jax.load_policy(run / "final-policy")
    chex.assert_trees_all_equal(loaded.weights, at(runner(run).states.weights, 0))


def test_a_folder_is_never_taken_for_the_shipped_policy_of_its_name(copy, monkeypatch):
    monkeypatch.chdir(copy.rename(copy.with_name("snake-ppo")).parent)
    with pytest.raises(InputError, match="both a shipped policy and a folder"):
        arcade_jax.load_policy("snake-ppo")
    assert arcade_jax.load_policy("./snake-ppo").env.game == Cue()
    assert arcade_jax.load_policy("shipped:snake-ppo").env.game != Cue()
    assert terminal.command("eval", Path("snake-ppo")).endswith(" eval ./snake-ppo")


def test_each_policy_folder_loads_and_other_parts_of_a_run_are_named(unbroken, copy):
    (copy / "seed-0.jaxexport").touch()
    for path in (copy, copy / "policy"):
        chex.assert_trees_all_equal(arcade_jax.load_policy(path), unbroken.policies[0])
    with pytest.raises(InputError, match="whole state, not a policy"):
        arcade_jax.load_policy(copy / "checkpoints")
    with pytest.raises(InputError, match="no final weights"):
        arcade_jax.load_policy(copy / "policy", final=True)
    with pytest.raises(InputError, match="only part of a run"):
        arcade_jax.resume(copy / "policy")


def test_a_measure_that_the_game_lacks_is_not_reported(unbroken, tmp_path):
    names = {*unbroken.evaluations[0], *rows(unbroken.run_dir)[-1]}
    assert {"success_rate", "train/success", "eval/success"} <= names
    assert not [name for name in names if "progress" in name]
    with pytest.raises(InputError, match="best_by cannot be progress, which cue does not measure"):
        train(tmp_path, best_by="progress")
    config = choosing.new_config("pacman-ppo-few-steps", {"env": "cue"}, sizes=None)
    assert config.run.best_by == "score"


def test_evaluations_more_frequent_than_rows_are_made(tmp_path):
    train(tmp_path, total_steps=5120, eval_every=256)
    assert sum("eval/score" in row for row in rows(tmp_path)) == 20


def test_a_long_stretch_between_rows_is_saved_and_stopped_part_way(unbroken, tmp_path, monkeypatch):
    advance = Program.advance

    def advance_and_signal(*arguments):
        monkeypatch.undo()
        os.kill(os.getpid(), signal.SIGTERM)
        return advance(*arguments)

    monkeypatch.setattr(Program, "advance", advance_and_signal)
    closed = mock.Mock(["write", "flush"])
    closed.write.side_effect = closed.flush.side_effect = OSError(errno.EIO, "closed")
    with mock.patch.multiple(sys, stdout=closed, stderr=closed), pytest.raises(SystemExit):
        train(tmp_path, quiet=False)
    assert closed.write.called
    assert (runner(tmp_path).env_steps, rows(tmp_path)) == (128, [])
    arcade_jax.resume(tmp_path, quiet=True)
    assert rows(tmp_path) == rows(unbroken.run_dir)


def test_a_signal_does_not_wait_for_an_evaluation(unbroken, tmp_path, monkeypatch):
    saved = threading.Event()

    def signal_and_hang(*_):
        monkeypatch.undo()
        os.kill(os.getpid(), signal.SIGTERM)
        saved.wait(60)
        raise AssertionError("the evaluation was waited for")

    monkeypatch.setattr(PPO, "evaluate", signal_and_hang)
    with pytest.raises(SystemExit):
        train(tmp_path)
    saved.set()
    assert runner(tmp_path).updates > runner(tmp_path).logged_updates
    arcade_jax.resume(tmp_path, quiet=True)
    assert rows(tmp_path) == rows(unbroken.run_dir)
    assert 0 not in [
        row.get("time/steps_per_second") for row in SeedFolder(tmp_path).read_metrics()
    ]


@pytest.mark.parametrize(("cost", "times"), [(1, [120, 241, 362, 483]), (10, [120, 410])])
def test_saves_come_every_two_minutes_unless_that_would_cost_5_percent(
    tmp_path, monkeypatch, cost, times
):
    clock, saves, advance = [0], [], Program.advance

    def advance_slowly(self, states, sums, counts):
        clock[0] += 40 * counts[0]
        return advance(self, states, sums, counts)

    def save_slowly(_):
        saves.append(clock[0])
        clock[0] += cost

    monkeypatch.setattr(PolicyRunner, "seconds", property(lambda _: clock[0]))
    monkeypatch.setattr(Program, "advance", advance_slowly)
    monkeypatch.setattr(PolicyRunner, "save", save_slowly)
    train(tmp_path, total_steps=128 * 12)
    assert saves[:-1] == times


def test_a_run_whose_checkpoint_went_missing_is_not_started_over(copy):
    shutil.rmtree(copy / "checkpoints")
    with pytest.raises(InputError, match="checkpoints holds no checkpoint"):
        arcade_jax.resume(copy)
    assert checkpoints.saved(copy / "policy")


def test_a_newer_format_is_refused(copy):
    checkpoints.save(copy / "policy", {"a": np.ones(1)}, {"format_version": 99}, keep=1)
    np.savez(copy / "play.npz", about='{"format_version": 99}')
    with pytest.raises(InputError, match="policy has format version 99"):
        arcade_jax.load_policy(copy)
    with pytest.raises(InputError, match="npz has format version 99"):
        arcade_jax.train("pong-dream", dataset=copy / "play.npz")
    (copy / "run.json").write_text('{"format_version": 99}')
    (copy / "config.yaml").write_text("a_setting_of_the_future: 1")
    with pytest.raises(InputError, match="format version 99"):
        arcade_jax.resume(copy)


def test_runs_get_new_folders_by_default(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs/pacman-ppo-1").mkdir(parents=True)
    assert str(train(None).run_dir) == "runs/pacman-ppo-2"


@pytest.mark.parametrize(
    ("total", "shown"),
    [(2560, "1,280 steps"), (10**6, "500,000 steps"), (7 * 10**6, "3.5 M steps")],
)
def test_progress_counts_in_units_that_suit_the_run(total, shown, capsys):
    with ProgressBar(0, total, quiet=False) as bar:
        bar.advance(total // 2, seeds=1, speed=100)
    assert capsys.readouterr().err.startswith(shown)
