import numpy as np
import pytest

from arcade_jax.evaluation.comparison import Comparison, Trial
from arcade_jax.evaluation.report_page import differences, write_report


def trial(curve=(), score=0.0, **fields):
    rows = [{"env_steps": steps, "eval/score": value} for steps, value in dict(curve).items()]
    final = {"score_mean": score, "episodes": 10, "action_mode": "greedy"}
    return Trial("run", 0, rows, final, [{"setting": {}, **final}], **fields)


def compare(**methods):
    return Comparison(methods, 5, "")


def measure(comparison, name):
    return [row[name] for row in comparison.seed_rows()]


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


def test_one_evaluation_gives_no_area_and_no_jumpstart_and_takes_none_from_others():
    comparison = compare(once=[trial({300: 7})], twice=[trial({100: 2, 200: 4})])
    assert measure(comparison, "area_under_curve") == [None, 300]
    assert measure(comparison, "jumpstart") == [None, 2]


def test_areas_are_taken_over_the_steps_that_all_curves_cover():
    short, long = trial({100: 1, 200: 2, 300: 3}), trial({50: 0.5, 400: 4, 900: 9})
    assert measure(compare(a=[short], b=[long]), "area_under_curve") == pytest.approx([400, 400])
    late = trial({500: 5, 600: 6})
    assert measure(compare(a=[short], b=[late]), "area_under_curve") == [None, None]


def test_jumpstarts_are_compared_only_at_one_step():
    early = trial({100: 1, 900: 9})
    assert measure(compare(a=[early], b=[trial({104: 2, 900: 9})]), "jumpstart") == [1, 2]
    assert measure(compare(a=[early], b=[trial({500: 5, 900: 9})]), "jumpstart") == [None, None]


def test_imagined_steps_are_not_compared_with_real_ones():
    real, dream = trial({100: 2, 200: 6}, 6), trial({800: 6, 900: 8}, 8, imagined=True)
    mixed = compare(real=[real], dream=[dream])
    assert measure(mixed, "final_score") == [6, 8]
    assert measure(mixed, "steps_to_threshold") == [200, None]
    assert measure(mixed, "area_under_curve") == [400, None]
    assert measure(compare(dream=[dream]), "steps_to_threshold") == [800]


@pytest.mark.parametrize("seeds", [2, 5])
def test_a_report_of_many_methods_seldom_declares_any_false_difference(seeds):
    spreads = np.array([0.01, *[1] * 7])[:, None]  # a steady baseline leaves them independent
    declared = []
    for scores in np.random.default_rng(0).normal(0, spreads, (400, 8, seeds)):
        methods = {str(n): [trial(score=each) for each in row] for n, row in enumerate(scores)}
        declared.append("excludes 0" in "".join(differences(compare(**methods))))
    assert np.mean(declared) <= 0.07


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ([0, 1], [100, 101], "is +100; its interval, +91.02 to +109, excludes 0"),
        ([0, 0.001], [0.003, 0.004], "is +0.003; its interval, -0.005985 to +0.01198, includes 0"),
        ([0, 1], [100], "one seed cannot tell that from chance"),
        ([0, 0], [1, 1], "gives no interval"),
    ],
)
def test_the_verdict_on_a_difference(first, second, words):
    a, b = ([trial(score=score) for score in scores] for scores in (first, second))
    assert words in differences(compare(a=a, b=b))[0]


def test_what_was_not_measured_is_not_written(tmp_path):
    page = write_report(compare(a=[trial({300: 1}, 1), trial({300: 1}, 1)]), tmp_path)
    row = page.read_text().splitlines()[4]
    assert row.replace("|", "").split() == ["a", "2", "1", "n/a", "never", "never", "n/a", "300"]
    assert not [file for file in tmp_path.glob("*.csv") if "success" in file.read_text()]
