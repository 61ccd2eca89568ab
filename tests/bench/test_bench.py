import inspect
import json
import pkgutil

import jax
import jax.numpy as jnp

from arcade_jax.bench import suite, timing
from arcade_jax.cli.main import main


def test_the_timed_program_makes_every_step_that_it_counts(monkeypatch):
    seen = {}
    monkeypatch.setattr(
        timing, "measure", lambda call, steps: seen.update(envs=call(), steps=steps)
    )
    timing.measure_env(
        lambda key, params: jnp.int32(0),
        lambda key, count, action, params: count + 1,
        None,
        num_actions=2,
        num_envs=3,
    )
    assert jax.device_get(seen["envs"]).sum() == seen["steps"] == 3000


def test_a_case_comes_after_those_that_it_is_held_against():
    names = list(suite.CASES)
    for name, case in suite.CASES.items():
        assert set(case.against) <= set(names[: names.index(name)])


def test_each_case_names_a_function_that_takes_its_arguments():
    for case in suite.CASES.values():
        function = pkgutil.resolve_name(f"arcade_jax.bench.{case.function}")
        assert inspect.signature(function).bind(**case.arguments)


def test_arithmetic_is_counted_through_loops_and_convolutions():
    def work(image, kernel, matrix):
        conv = jax.lax.conv(image, kernel, (1, 1), "VALID")  # 2 x 7 x 4 x 4 sums of 3 x 2 x 2
        return conv, jax.lax.scan(lambda m, _: (m @ m, None), matrix, length=10)

    arrays = map(jnp.ones, [(2, 3, 5, 5), (7, 3, 2, 2), (6, 6)])
    assert timing.count_flop(work, *arrays) == 2 * (224 * 12 + 10 * 6**3)


def test_bench_writes_its_files_and_leaves_out_peers_that_it_was_not_given(tmp_path, capsys):
    assert main(["bench", "env-pong-state-1024", "--json", "--out", str(tmp_path)]) == 0
    assert {file.name for file in tmp_path.iterdir()} == {"bench.json", "bench.md", "bench.png"}
    (row,) = json.loads(capsys.readouterr().out)["results"]
    assert set(row) == {"name", "num_envs", "observation_bytes", "per_second", "compile_seconds"}
