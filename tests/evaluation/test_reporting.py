import csv
import json
import shutil
from pathlib import Path

import jax
import pytest
from matplotlib.figure import Figure
from probes import SMALL, contents

import arcade_jax
from arcade_jax.config import overrides
from arcade_jax.evaluation import scoring, tables
from arcade_jax.storage import checkpoints
from arcade_jax.storage.folder import RunFolder

FILES = {
    "method_summary.csv",
    "seed_summary.csv",
    "eval_suite_summary.csv",
    "training_curve_total_steps.png",
    "target_curve_difficulty3_steps.png",
    "summary_bars.png",
    "cross_difficulty_heatmap.png",
    "comparison_report.md",
    "metrics",
}


def read(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    staged = dict(difficulty=3, curriculum="schedule", stages=(0, 3), stage_starts=(0, 0.5))
    changes = {"=a": {"seeds": 2}, "b": {"seed": 2}, "c": {"learning_rate": 0, "seeds": 2}}
    return [
        arcade_jax.train(
            "pacman-ppo", run_dir=root / name, quiet=True, **SMALL | staged | change
        ).run_dir
        for name, change in changes.items()
    ]


def test_runs_are_grouped_by_what_differs(runs, tmp_path):
    page = arcade_jax.report(*runs, runs[0], out=tmp_path, threshold=0.95)
    assert {file.name for file in tmp_path.iterdir()} == FILES
    learning, frozen = read(tmp_path / "method_summary.csv")
    assert (learning["method"], learning["seeds"]) == ("learning_rate=0.01", "3")
    assert float(learning["final_score_mean"]) > 0.95
    assert "less that of learning_rate=0.01 is -0." in page.read_text()
    assert (frozen["steps_to_threshold_mean"], frozen["steps_to_threshold_seeds"]) == ("", "0")
    assert [row["run"] for row in read(tmp_path / "seed_summary.csv")] == [
        "'=a",
        "'=a",
        "b",
        "c",
        "c",
    ]
    assert len(read(tmp_path / "eval_suite_summary.csv")) == 2 * 4
    assert len(read(tmp_path / "metrics/3-b-seed-2.csv")) == 15
    assert "never" in page.read_text()


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Reports into `out`, and saves the time of drawing."""
    monkeypatch.setattr(Figure, "savefig", lambda _, path: path.write_bytes(b"\x89PNG"))
    return lambda *runs, **options: arcade_jax.report(*runs, **{"out": tmp_path / "out"} | options)


def copy(run, to, **settings):
    """A copy of a run, whose config has these changes."""
    shutil.copytree(run, to)
    RunFolder(to, overrides.override(RunFolder.open(to).config, settings)).write_config()
    return to


def rewrite(policy, change=lambda weights: weights, **record):
    weights = arcade_jax.load_policy(policy.parent, final=True).weights
    checkpoints.save(policy, change(weights), checkpoints.read_record(policy) | record, keep=1)


def seeds(page):
    return [(row["run"], int(row["seed"])) for row in read(page.with_name("seed_summary.csv"))]


def test_one_run_gets_a_report_in_its_own_folder(runs, report):
    page = report(runs[1], out=None)
    assert {file.name for file in (runs[1] / "report").iterdir()} == FILES
    assert "| pacman-ppo env=cue | 1 " in page.read_text()


def test_one_seed_of_a_run_can_be_named(runs, report):
    page = report(runs[2] / "seed-1", out=None)
    assert (page.parent, seeds(page)) == (runs[2] / "seed-1/report", [("c", 1)])
    assert seeds(report(runs[2] / "seed-1", runs[2])) == [("c", 0), ("c", 1)]


def test_a_copy_of_a_result_counts_once(runs, report, tmp_path):
    page = report(runs[1], copy(runs[1], tmp_path / "twin"))
    assert seeds(page) == [("b", 2)]
    assert "the same:** seed 2 of pacman-ppo env=cue in b and twin." in page.read_text()


def test_different_results_of_one_seed_are_named_and_not_pooled(runs, report, tmp_path):
    first, second = copy(runs[1], tmp_path / "x/run"), copy(runs[1], tmp_path / "y/run")
    rewrite(second / "final-policy", lambda weights: jax.tree.map(lambda leaf: -leaf, weights))
    page = report(first, second)
    methods = [(row["method"], row["seeds"]) for row in read(page.with_name("method_summary.csv"))]
    assert methods == [("pacman-ppo env=cue in x/run", "1"), ("pacman-ppo env=cue in y/run", "1")]
    assert (
        "different weights:** seed 2 of pacman-ppo env=cue in x/run and y/run." in page.read_text()
    )


def test_an_unfinished_seed_is_named_and_left_out(runs, report, tmp_path):
    stopped = copy(runs[1], tmp_path / "stopped")
    rewrite(stopped / "final-policy", env_steps=2560)
    page = report(runs[0], stopped)
    assert seeds(page) == [("'=a", 0), ("'=a", 1)]
    assert (
        "seed 2 of pacman-ppo env=cue in stopped, saved at step 2,560 of 7,680" in page.read_text()
    )
    shutil.rmtree(stopped / "final-policy")
    with pytest.raises(arcade_jax.InputError, match=r"no seed has finished .* step 0 of 7,680"):
        report(stopped)


def test_a_run_is_finished_early_only_once_it_has_its_stop_at_score(runs, report, tmp_path):
    reached = copy(runs[1], tmp_path / "reached", total_steps=10**6, stop_at_score=0.9)
    assert seeds(report(reached)) == [("reached", 2)]
    with pytest.raises(arcade_jax.InputError, match="no seed has finished"):
        report(copy(runs[1], tmp_path / "short", total_steps=10**6, stop_at_score=2))


def test_runs_of_two_tasks_are_refused_and_nothing_is_written(runs, report, tmp_path):
    longer = copy(runs[1], tmp_path / "longer", params={"length": 2})
    with pytest.raises(arcade_jax.InputError, match="length is 1 in b and 2 in longer"):
        report(runs[1], longer)
    assert not (tmp_path / "out").exists()


def test_every_level_is_played_equally_often(runs, report, monkeypatch):
    monkeypatch.setattr("arcade_jax.evaluation.reporting.level_names", lambda _: ("a", "b", "c"))
    final = {"score_mean": 1, "action_mode": "greedy"}
    monkeypatch.setattr(scoring, "evaluate", lambda _, **options: final | options)
    assert "on 6 fresh episodes" in report(runs[1], episodes=4).read_text()


def test_a_game_without_a_goal_has_no_success_in_any_file(runs, report, monkeypatch):
    final = {"score_mean": 1, "action_mode": "greedy"}
    monkeypatch.setattr(scoring, "evaluate", lambda _, **options: final | options)
    written = b"".join(contents(report(runs[2]).parent).values())
    assert [word in written for word in (b"eval/score", b"success", b"progress")] == [1, 0, 0]


def test_any_name_of_a_run_works(runs, report, tmp_path):
    name = "[a]* $%é" + "x" * 240
    page = report(copy(runs[1], tmp_path / name), out=tmp_path / "[out]*")
    assert seeds(page) == [(name, 2)]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"episodes": 0}, "episodes must be a whole number"),
        ({"threshold": float("nan")}, "threshold must be a finite number"),
        ({"threshold": "15"}, "threshold must be a finite number"),
    ],
)
def test_bad_options_are_named(runs, report, options, words):
    with pytest.raises(arcade_jax.InputError, match=words):
        report(runs[1], **options)


def test_a_world_model_is_no_agent(runs, report, tmp_path):
    run = copy(runs[1], tmp_path / "dream", learner="dream", until="model", curriculum="none")
    with pytest.raises(arcade_jax.InputError, match="resume it with --until agent"):
        report(run)
    stage = copy(runs[1], run / "model")
    (stage / "run.json").write_text(json.dumps(RunFolder.open(stage).about | {"stage": "model"}))
    with pytest.raises(arcade_jax.InputError, match="name the folder above it"):
        report(stage)


def test_a_second_report_replaces_the_first_and_keeps_all_else(runs, report, tmp_path):
    out = report(runs[2]).parent
    (out / "target_curve_difficulty3_steps.png").rename(out / "target_curve_mode1_steps.png")
    page = out / "comparison_report.md"
    page.write_text(page.read_text().replace("difficulty3", "mode1") + "![mine](mine.png)")
    mine = {
        out / "notes.txt": b"mine",
        out / "mine.png": b"\x89PNG mine",
        out / "target_curve_mine_steps.png": b"\x89PNG mine",
        out / "metrics/kept.csv": (out / "metrics/1-c-seed-0.csv").read_bytes(),
        out / "metrics/9-mine-seed-0.csv": b"env_steps,mine",
    }
    for file, data in mine.items():
        file.write_bytes(data)
    report(runs[1])
    fresh = contents(report(runs[1], out=tmp_path / "fresh").parent)
    moved = {out / file.relative_to(tmp_path / "fresh"): data for file, data in fresh.items()}
    assert contents(out) == moved | mine


@pytest.mark.parametrize(
    "name",
    [
        "",
        "metrics",
        "comparison_report.md",
        "method_summary.csv",
        "summary_bars.png",
        "metrics/1-b-seed-2.csv",
    ],
)
def test_a_file_of_the_users_is_never_replaced(runs, report, tmp_path, name):
    file = tmp_path / "out" / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(b"method,mine")
    with pytest.raises(arcade_jax.InputError, match=file.name):
        report(runs[1])
    assert contents(tmp_path) == {file: b"method,mine"}


@pytest.mark.parametrize("owner", [Figure, Path], ids=["drawing", "moving"])
def test_a_report_that_fails_leaves_the_earlier_one(runs, report, tmp_path, monkeypatch, owner):
    report(runs[2])
    before, method = contents(tmp_path), "savefig" if owner is Figure else "rename"
    works = getattr(owner, method)

    failures = [OSError("the disk is full")]

    def fail_once(self, path):
        final = owner is Figure or path.parent.name == "out"
        if failures and final and path.name == "summary_bars.png":
            raise failures.pop()
        return works(self, path)

    monkeypatch.setattr(owner, method, fail_once)
    with pytest.raises(OSError, match="the disk is full"):
        report(runs[1])
    assert contents(tmp_path) == before


def test_names_stay_text_in_markdown():
    assert tables.markdown([{"run": "<b>|*x*\n[a](b)"}]).endswith(r"| \<b\>\|\*x\* \[a\](b) |")
