"""The package as a user gets it: in a new environment, outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")
OLDEST, NEWEST = re.findall(r"^jax==(\S+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
SMALL = "--total-steps 2e4 --eval-episodes 2 --final-episodes 2"

pytestmark = pytest.mark.wheel


def run(*words, cwd, check=True):
    variables = {name: value for name, value in os.environ.items() if name != "XLA_FLAGS"}
    done = subprocess.run(words, cwd=cwd, env=variables, capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stderr[-3000:]
    return done.stdout + done.stderr


def newer_python():
    """The newest JAX needs 3.12. It is taken from pyenv if that has one; else uv finds one."""
    pyenv = shutil.which("pyenv") and run("pyenv", "root", cwd=ROOT).strip()
    found = sorted(Path(pyenv).glob("versions/3.1[2-4].*/bin/python")) if pyenv else []
    return found[0] if found else ">=3.12"


@pytest.mark.parametrize("jax", [OLDEST, NEWEST])
def test_it_installs_beside_a_supported_jax_and_works(jax, tmp_path):
    """A wheel goes beside the oldest, and a git URL beside the newest."""
    run(UV, "venv", "--python", sys.executable if jax == OLDEST else newer_python(), cwd=tmp_path)
    install = [UV, "pip", "install", "--python", ".venv", "--compile-bytecode"]
    run(*install, f"jax=={jax}", f"jaxlib=={jax}", cwd=tmp_path)
    if jax == OLDEST:
        run(UV, "build", "--wheel", "--out-dir", tmp_path, cwd=ROOT)
        (source,) = tmp_path.glob("*.whl")
    else:
        source = f"git+{ROOT.as_uri()}"
    run(*install, source, cwd=tmp_path)
    assert f"\njax=={jax}\n" in run(UV, "pip", "freeze", "--python", ".venv", cwd=tmp_path)

    command = tmp_path / ".venv/bin/arcade-jax"
    assert "trained and scored" in run(command, "train", "pacman-ppo", *SMALL.split(), cwd=tmp_path)
    assert (tmp_path / "runs/pacman-ppo-1/agent.gif").exists()
    run(command, "watch", "pacman-ppo", "--out", "x.gif", "--steps", "20", cwd=tmp_path)
    assert Image.open(tmp_path / "x.gif").n_frames > 10
    assert "pip install 'pygame-ce>=2.5'" in run(
        command, "play", "snake", cwd=tmp_path, check=False
    )
