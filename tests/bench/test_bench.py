import json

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
        steps=7,
    )
    assert jax.device_get(seen["envs"]).sum() == seen["steps"] == 21


def test_a_case_comes_after_those_that_it_is_held_against():
    names = list(suite.CASES)
    for name, case in suite.CASES.items():
        assert set(case.against) <= set(names[: names.index(name)])


def test_bench_prints_json_and_leaves_out_peers_that_it_was_not_given(capsys):
    assert main(["bench", "env-pong-state", "--json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)["results"]
    assert set(row) == {"name", "num_envs", "steps_per_second", "compile_seconds"}
