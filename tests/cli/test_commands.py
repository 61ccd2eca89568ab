import csv
import json
import shlex
import signal
import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path

import chex
import imageio.v2 as imageio
import pytest
from PIL import Image
from probes import contents

import arcade_jax
from arcade_jax import terminal
from arcade_jax.cli.main import main
from arcade_jax.config import presets
from arcade_jax.storage import checkpoints
from arcade_jax.storage.folder import RunFolder, SeedFolder

COMMAND = Path(sys.executable).with_name("arcade-jax")
TRAIN = shlex.split(
    "train pong-ppo --num-envs 8 --rollout-steps 16 --minibatches 2 --hidden 8 --total-steps 1.6e5 "
    "--log-every 128 --eval-episodes 2 --final-episodes 2 --optimizer adam --params noop_max=5"
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "run"
    assert main([*TRAIN, "--run-dir", str(path)]) == 0
    return path


def test_a_run_records_its_command_and_a_clip(run):
    command = presets.command(RunFolder.open(run).config, accelerator=False)
    assert checkpoints.read_record(run / "policy")["command"] == command
    assert Image.open(run / "agent.gif").n_frames > 10


@pytest.mark.parametrize(
    "number", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)]
)
def test_a_signal_saves_and_a_new_process_resumes_bit_for_bit(run, tmp_path, number):
    with subprocess.Popen(
        [COMMAND, *TRAIN, "--run-dir", tmp_path], stdout=subprocess.PIPE
    ) as process:
        while process.poll() is None and not SeedFolder(tmp_path).read_metrics():
            time.sleep(0.005)
        process.send_signal(number)
        assert f"resume {tmp_path}" in process.communicate()[0].decode()
    assert process.returncode == 128 + number
    assert 0 < checkpoints.read_record(tmp_path / "checkpoints")["updates"] < 1250
    assert main(["resume", str(tmp_path)]) == 0
    resumed, unbroken = (arcade_jax.load_policy(path, final=True) for path in (tmp_path, run))
    chex.assert_trees_all_equal(resumed.weights, unbroken.weights)


def test_eval_prints_one_json_object(run, capsys):
    assert main(["eval", str(run), "--episodes", "2", "--sample", "--sticky", "0", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert {"score_mean", "success_rate", "progress_mean", "truncated_rate"} < set(scores)
    assert (scores["episodes"], scores["action_mode"]) == (2, "sample")


def test_the_suite_writes_a_row_for_each_setting(run, tmp_path):
    assert (
        main(["eval", str(run), "--suite", "--episodes", "2", "--out", str(tmp_path / "s.csv")])
        == 0
    )
    rows = list(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))
    assert len({(row["difficulty"], row["mode"], row["sticky"]) for row in rows}) == len(rows) == 16
    assert len({row["length_mean"] for row in rows}) > 1


def test_watch_writes_an_mp4_at_the_games_speed(run, tmp_path):
    assert main(["watch", str(run), "--out", str(tmp_path / "a b.mp4"), "--steps", "44"]) == 0
    with imageio.get_reader(tmp_path / "a b.mp4") as video:
        assert (video.count_frames(), video.get_meta_data()["fps"]) == (45, 15)


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("train pacman-pop", "did you mean 'pacman-ppo'"),
        ("train pacman-ppo --num-envs 3 --rollout-steps 3", "minibatches"),
        ("train pacman-ppo --difficulty 4", "difficulty must be"),
        ("train pacman-ppo --mode 1", "unknown game parameter 'mode'"),
        ("train pacman-ppo --obs grid --network per_action", "a row for each action"),
        ("train pacman-ppo --network cnn", "needs an image"),
        ("train pacman-ppo --lerning-rate 1", "--lerning-rate; did you mean --learning-rate?"),
        ("train pacman-ppo --config nowhere.yaml", "nowhere.yaml"),
        ("train pong-ppo --curriculum mixed --stages 0 7", "difficulty must be"),
        ("train pacman-ppo --stages 0 3", "stages has no effect with curriculum none"),
        ("train pong-ppo --options frame_skip", "NAME=VALUE"),
        ("train pong-ppo --run-dir RUN", "already in use"),
        ("train pong-ppo --run-dir gs://bucket/run", "gs://bucket/run is a URL"),
        ("train pacman-ppo --num-envs 1", "leaves one sample in each"),
        ("train pacman-dream --num-envs 1", "leaves one sample in each"),
        ("train snake-dqn --total-steps 1000", "ends before DQN starts to learn"),
        ("train snake-dqn --total-steps 3000", "ends before DQN starts to learn, at step 3,200"),
        ("train pong-ppo --num-envs 2", "too few for a mixed curriculum"),
        ("resume nowhere", "nowhere is not a run folder"),
        ("eval nowhere/at/all", "nowhere/at/all"),
        ("eval .", "policy holds no checkpoint"),
        ("eval RUN --mode 2", "mode must be"),
        ("eval RUN --sticky 1.5", "sticky must be"),
        ("eval RUN --difficulty 0.5", "difficulty must be"),
        ("eval RUN --episodes 0", "episodes must be"),
        ("collect RUN --episodes 1e12 --out a.npz", "episodes must be"),
        ("eval RUN --import nowhere.py", "cannot import nowhere.py"),
        ("eval RUN --import nowhere", "cannot import nowhere"),
        ("resume RUN --num-envs 16", "cannot change num_envs"),
        ("eval RUN --suite --mode 1", "varies mode"),
        ("eval RUN --out nowhere/s.csv", "no folder nowhere"),
        ("eval pacman-ppo --ale", "only Pong"),
        ("watch RUN --out a.avi", "a.avi must end in"),
        ("report nowhere", "nowhere is not a run folder"),
        ("bench nothing", "no benchmark matches"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(
    run, tmp_path, monkeypatch, capsys, line, named
):
    monkeypatch.chdir(tmp_path)
    assert main([str(run) if word == "RUN" else word for word in line.split()]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert named in message
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("export RUN --out", "notes.txt"),
        ("export RUN --out", "notes.jaxexport"),
        ("eval RUN --out", "notes.csv"),
        ("watch RUN --out", "notes.gif"),
        ("watch RUN --out", "notes.mp4"),
        ("collect RUN --out", "notes.npz"),
        ("bench --out", "bench.md"),
    ],
)
def test_out_replaces_no_file_of_another_kind(run, tmp_path, capsys, line, name):
    (tmp_path / name).write_text("name,score\nmine,1\n")
    out = tmp_path if name == "bench.md" else tmp_path / name
    assert main([*(str(run) if word == "RUN" else word for word in line.split()), str(out)]) == 2
    assert f"{name} already exists" in capsys.readouterr().err
    assert contents(tmp_path) == {tmp_path / name: b"name,score\nmine,1\n"}


@pytest.mark.parametrize(
    "line", ["export --out a", "eval --episodes 2 --out a.csv", "watch --steps 2 --out a.gif"]
)
def test_out_replaces_a_file_of_its_own_kind(run, tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    assert [main([*line.split(), str(run)]) for _ in range(2)] == [0, 0]
    assert len(contents(tmp_path)) == 1


def test_a_default_name_replaces_nothing(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("run.jaxexport").write_text("another run's")
    assert arcade_jax.export(run) == Path("run-2.jaxexport")
    assert Path("run.jaxexport").read_text() == "another run's"


@pytest.mark.parametrize("name", ["random.py", "my ideas.v2.py"])
def test_a_file_of_any_name_is_imported_and_named_in_hints(tmp_path, monkeypatch, capsys, name):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(terminal, "IMPORTS", [])
    (tmp_path / name).write_text("print('imported')")
    assert main(["list", "--import", str(tmp_path / name)]) == 0
    assert capsys.readouterr().out.startswith("imported")
    assert shlex.split(terminal.command("eval", tmp_path))[-2:] == [
        "--import",
        str(tmp_path / name),
    ]


@pytest.mark.slow
def test_the_host_is_left_as_it_was(tmp_path):
    python(f"""
import logging, os, signal, sys, jax, arcade_jax
from arcade_jax import *
assert not logging.root.handlers
from orbax.checkpoint._src.serialization.tensorstore_utils import get_ts_context
del os.environ["WANDB_ERROR_REPORTING"], os.environ["JAX_COMPILATION_CACHE_DIR"]
os.environ["XDG_CACHE_HOME"] = {str(tmp_path)!r}
jax.config.update("jax_compilation_cache_dir", None)
jax.devices()

def host():
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    libraries_own = dict.fromkeys(["PYGAME_HIDE_SUPPORT_PROMPT", "CRC32C_SW_MODE", "WANDB_SERVICE"])
    variables = dict(os.environ) | libraries_own
    return dict(jax.config.values), variables, list(logging.root.handlers), handlers, (
        logging.root.level, sys.unraisablehook, get_ts_context().spec.to_json()
    )

before = host()
run = arcade_jax.train(
    "pong-ppo", run_dir={str(tmp_path / "run")!r}, env="gymnax", total_steps=64, num_envs=4,
    rollout_steps=8, minibatches=1, optimizer="adam", eval_episodes=2, final_episodes=2,
    wandb="offline",
)
arcade_jax.load_policy(run.run_dir)
for old, new in zip(before, host()):
    assert old == new, (old, new)
assert "success_rate" not in run.evaluations[0]
""")


def python(code):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout


def test_list_needs_no_jax():
    printed = python(
        "import sys; from arcade_jax.cli.main import main\n"
        "main(['list']); assert 'jax' not in sys.modules"
    )
    assert all(name in printed for name in presets.PRESETS)


def test_no_import_starts_a_backend():
    python(
        "import importlib, pkgutil, jax, arcade_jax\n"
        "for found in pkgutil.walk_packages(arcade_jax.__path__, 'arcade_jax.'):\n"
        "    if 'peers' not in found.name: importlib.import_module(found.name)\n"
        "jax.config.update('jax_num_cpu_devices', 3); assert jax.device_count() == 3"
    )


def test_version_is_the_installed_one(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out.strip() == metadata.version("arcade-jax")
