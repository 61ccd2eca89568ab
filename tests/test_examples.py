"""A learner of one's own does all that a built-in one does."""

import ast
import csv
import json
import re
import shutil
import signal
from pathlib import Path

import chex
import jax
import numpy as np
import pytest
from PIL import Image
from probes import SMALL, rows, small_learner

import arcade_jax
from arcade_jax import InputError, rl
from arcade_jax.cli import flags
from arcade_jax.cli.main import main
from arcade_jax.hardware import devices
from arcade_jax.training.program import Program

EXAMPLES = Path(__file__).parents[1] / "examples"
FILES = {"kl-ppo": ("kl_ppo.py", 40), "sac": ("discrete_sac.py", 200)}
OWN = {"kl-ppo": dict(kl_weight=0.3), "sac": dict(batch_size=64, replay_capacity=1024, gamma=0.9)}
each_learner = pytest.mark.parametrize("learner", FILES)


@pytest.fixture(scope="module", autouse=True)
def registered():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("arcade_jax.terminal.IMPORTS", [])
        flags.run_imports([str(EXAMPLES / name) for name, _ in FILES.values()])
        yield


def train(path, learner, **options):
    settings = SMALL | OWN[learner] | dict(env="corridor", learner=learner, quiet=True)
    return arcade_jax.train("pacman-ppo", run_dir=path, **settings | options)


@pytest.fixture(scope="module", params=["kl-ppo", pytest.param("sac", marks=pytest.mark.slow)])
def run(request, tmp_path_factory):
    return train(tmp_path_factory.mktemp(request.param), request.param)


@each_learner
def test_it_is_short_and_uses_only_public_names(learner):
    name, most_lines = FILES[learner]
    text = (EXAMPLES / name).read_text()
    assert len(text.splitlines()) < most_lines
    imports = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.ImportFrom)]
    ours = [node for node in imports if node.module.startswith("arcade_jax")]
    assert {node.module for node in ours} <= {"arcade_jax"}
    used = {alias.name for node in ours for alias in node.names}
    assert used | set(re.findall(r"arcade_jax\.(\w+)", text)) <= {*arcade_jax.__all__, "rl"}
    assert set(re.findall(r"\brl\.(\w+)", text)) <= set(rl.__all__)
    assert "self._" not in text


def test_it_learns_and_logs_its_own_metrics(run):
    assert rows(run.run_dir)[0]["train/success"] < 0.8
    assert run.evaluations[0]["success_rate"] == 1
    assert {"loss/kl", "schedule/temperature"} & rows(run.run_dir)[-1].keys()


def test_it_resumes_bit_for_bit(run, tmp_path):
    def stop(row):
        if row["env_steps"] == 1024:
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(SystemExit):
        train(tmp_path, run.config.run.learner, callback=stop)
    assert len(rows(tmp_path)) == 2
    arcade_jax.resume(tmp_path, quiet=True)
    assert rows(tmp_path) == rows(run.run_dir)
    last = (arcade_jax.load_policy(path, final=True).weights for path in (tmp_path, run.run_dir))
    chex.assert_trees_all_equal(*last)


@pytest.mark.slow
@each_learner
def test_four_devices_give_the_weights_of_one(learner):
    built, inputs = small_learner(learner=learner, learning_rate=1e-3, **OWN[learner])
    results = []
    for count in (1, 4):
        mesh = devices.mesh(built, count)
        program = Program(built, inputs, [0], mesh, 1000)
        states, sums = program.advance(program.start().result(), [{}], [3])
        means = {name: total / max(weight, 1e-9) for name, (total, weight) in sums[0].items()}
        # Adam would hide a gradient that is four times too large, but its moments would not.
        results.append((mesh.size, jax.device_get((states.network, means))))
    assert [size for size, _ in results] == [1, 4]
    chex.assert_trees_all_close(results[0][1], results[1][1], atol=1e-5, rtol=2e-3)


def test_every_command_takes_its_run(run, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(run.run_dir, "run")
    assert main(["eval", "run", "--episodes", "32", "--greedy", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["success_rate"] == 1
    assert main(["watch", "run", "--greedy", "--out", "a.gif"]) == 0
    assert Image.open("a.gif").n_frames == 5

    assert main(["export", "run", "--greedy"]) == 0
    exported = jax.export.deserialize(bytearray(Path("run.jaxexport").read_bytes()))
    keys, carry, cells = np.zeros((4, 2), np.uint32), np.zeros((4, 0), "f"), np.int32([1, 2, 3, 4])
    assert exported.call(keys, carry, cells, cells == 1)[1].tolist() == [1] * 4

    assert main(["report", "run", "--episodes", "32"]) == 0
    (row,) = csv.DictReader(Path("run/report/seed_summary.csv").read_text().splitlines())
    assert f"learner={run.config.run.learner}" in row["method"]
    assert float(row["success_rate"]) == 1


def test_the_penalty_holds_the_policy_back():
    def moved(kl_weight):
        learner, inputs = small_learner(learner="kl-ppo", kl_weight=kl_weight, epochs=8)
        return jax.jit(lambda key: learner.update(learner.init(key, inputs), inputs)[1])(
            jax.random.key(0)
        )["loss/kl"].value

    assert moved(100) < moved(0) / 4


def test_its_settings_are_flags_and_are_refused_for_another_learner(monkeypatch, capsys):
    given = {}
    with monkeypatch.context() as patch:
        patch.setattr(arcade_jax, "train", lambda _, **flags: given.update(flags), raising=False)
        assert main(["train", "snake-sac", "--temperature", "0.5"]) == 0
    assert given["temperature"] == "0.5"
    assert main(["train", "pacman-ppo", "--kl-weight", "0.3"]) == 2
    assert "it is a setting of learner kl-ppo" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        main(["resume", "--help"])
    assert "The weight of KL(old || new)." in capsys.readouterr().out


def test_a_learner_that_could_not_work_is_refused_when_it_is_registered():
    class Clashing(arcade_jax.PPO):
        class Config(arcade_jax.PPO.Config):
            seed: int = 3

    class Stranger(arcade_jax.PPO):
        Config = arcade_jax.Learner.Config

    for name, thing, message in [
        ("mine", Clashing, "cannot have a setting seed"),
        ("mine", Stranger, "must extend PPO.Config"),
        ("mine", arcade_jax.Learner, "must define update"),
        ("ppo", arcade_jax.PPO, "built in"),
        ("pacman-ppo", arcade_jax.Preset("", {}), "built in"),
    ]:
        with pytest.raises(InputError, match=message):
            arcade_jax.register(name, thing)
