import csv

import pytest
from probes import SMALL

import arcade_jax
from arcade_jax.view import tables
from arcade_jax.view.comparison import Trial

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
    assert float(learning["final_score_ci95_low"]) > 0.95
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


def test_one_run_gets_a_report_in_its_own_folder(runs):
    page = arcade_jax.report(runs[1])
    assert {file.name for file in (runs[1] / "report").iterdir()} == FILES
    assert "| pacman-ppo | 1 " in page.read_text()


def test_measures_count_only_steps_and_evaluations_on_the_target():
    rows = [
        {"env_steps": 100 * (index + 1), "curriculum/on_target": share, "eval/score": score}
        for index, (share, score) in enumerate([(0, 16), (0.5, 4), (1, 10), (1, 20)])
    ]
    assert Trial("run", 0, rows, {"score_mean": 19}, []).measures(15) == {
        "final_score": 19,
        "jumpstart": 4,
        "area_under_curve": 700 + 1500,
        "steps_to_threshold": 250,
        "total_steps_to_threshold": 100,
        "target_steps": 250,
    }


def test_names_stay_text_in_markdown():
    assert tables.markdown([{"run": "<b>|*x*\n[a](b)"}]).endswith(r"| \<b\>\|\*x\* \[a\](b) |")
