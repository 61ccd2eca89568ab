"""Each test runs a program of its own, because it matters when JAX starts."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

OPENING = """
import dataclasses, logging, os, gymnasium, jax, numpy as np, probes, arcade_jax.gym
arcade_jax.gym.register("Corridor-v0", "corridor")

def play(mode, name="Corridor-v0", **keywords):
    envs = gymnasium.make_vec(name, 2, mode, keywords, screen=True)
    played = [envs.reset(seed=0), *(envs.step([0, 1]) for _ in range(6))]
    envs.set_attr("difficulty", [1, 2])
    assert envs.get_attr("difficulty") == (1, 2)
    envs.close()
    return played
"""


def run(tmp_path, program):
    script = tmp_path / "host.py"
    script.write_text(OPENING + program)
    paths = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    env = os.environ | {"PYTHONPATH": paths, "XDG_CACHE_HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, script], env=env, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done


def test_workers_fork_before_jax_starts_and_it_starts_with_no_lasting_setting(tmp_path):
    program = """
from jax._src import xla_bridge

def settings():
    return dict(os.environ), dict(jax.config.values), list(logging.root.handlers)

def spy(*arguments, make=xla_bridge.xla_client.make_cpu_client, **keywords):
    print(os.getenv("XLA_PYTHON_CLIENT_PREALLOCATE"), keywords["asynchronous"])
    return make(*arguments, **keywords)

os.environ.pop("XLA_PYTHON_CLIENT_PREALLOCATE", None)
jax.config.update("jax_compilation_cache_dir", None)
before = settings()
forked = play("async", context="fork")
xla_bridge.xla_client.make_cpu_client = spy
np.testing.assert_equal(forked, play("sync"))
assert settings() == before
"""
    assert run(tmp_path, program).stdout.split() == ["false", "False"]


@pytest.mark.slow
def test_workers_that_start_after_jax_play_too(tmp_path):
    program = """
@dataclasses.dataclass(frozen=True)
class InScript(probes.Corridor):
    pass

arcade_jax.register("in-script", InScript)
arcade_jax.gym.register("InScript-v0", "in-script")
if __name__ == "__main__":
    expected = play("sync")
    np.testing.assert_equal(play("async", context="fork"), expected)
    np.testing.assert_equal(play("async", "InScript-v0", context="spawn"), expected)
    try:
        play("async", "InScript-v0", context="fork")
    except arcade_jax.InputError as error:
        print(error)
"""
    assert "define the game in a module" in run(tmp_path, program).stdout
