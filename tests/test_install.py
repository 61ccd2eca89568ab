"""The package as a user gets it: in a new environment, outside the checkout, from a notebook."""

import re
import shutil
from pathlib import Path

import pytest
from environments import NOTEBOOKS, ROOT, UPLOAD, Environment, build_wheel, code_cells, run
from PIL import Image

NEWEST = re.findall(r"^jax==\S+", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[-1]
SMALL = "--total-steps 2e4 --eval-episodes 2 --final-episodes 2"
IMPORTS = "import filelock, flax.linen, google.protobuf.message, jax, matplotlib.pyplot, optax"
IMPORTS += ", orbax.checkpoint, PIL.Image, psutil, pydantic, rich.console, scipy.stats, wandb"
SHRINK = (ROOT / "tests/shrink.py").read_text()

pytestmark = pytest.mark.wheel


def python(version):
    """It is taken from pyenv; else uv finds one."""
    pyenv = shutil.which("pyenv") and run("pyenv", "root", cwd=ROOT).strip()
    found = sorted(Path(pyenv).glob(f"versions/{version}.*/bin/python")) if pyenv else []
    return found[0] if found else version


def run_notebook(environment, path, prelude, source=""):
    first, *others = code_cells(path, source)
    outputs = environment.run_all([prelude, first, f"exec({SHRINK!r}, {{}})", *others])
    assert any(re.match(r"JAX \S+ on .* CPU", each.get("text", "")) for each in outputs)
    pictures = [each.data["image/png"] for each in outputs if "image/png" in each.get("data", {})]
    assert {picture[:4] for picture in pictures} == {"iVBO", "R0lG"}  # curves, and a clip
    return outputs


def arcade_jax(environment, words, **options):
    command = environment.folder / ".venv/bin/arcade-jax"
    return run(command, *words.split(), cwd=environment.folder, **options)


def check_the_command(environment):
    said = arcade_jax(environment, f"train pacman-ppo {SMALL} --wandb offline")
    assert "trained and scored" in said
    assert "failed" not in said
    assert (environment.folder / "runs/pacman-ppo-1/agent.gif").exists()
    arcade_jax(environment, "watch pacman-ppo --out x.gif --steps 20")
    assert Image.open(environment.folder / "x.gif").n_frames > 10


@pytest.mark.xdist_group("colab")  # the longest has a worker to itself
def test_an_uploaded_wheel_works_beside_colabs_versions_and_changes_none(tmp_path):
    """They include the oldest supported JAX, and are imported before the first cell."""
    packages = ["--requirement", ROOT / "tests/colab.txt"]
    colab = Environment.create(tmp_path / "content", python("3.12"), *packages)
    before = colab.versions()
    prelude = f"{IMPORTS}, gymnasium, pygame, tensorflow_probability"
    prelude += UPLOAD.format([str(build_wheel(tmp_path))])
    for path in NOTEBOOKS:
        run_notebook(colab, path, prelude)
    assert before.items() <= colab.versions().items()
    assert not {"pygame-ce", "tfp-nightly"} & colab.versions().keys()  # they overwrite Colab's
    check_the_command(colab)

    # Again, as after a lost machine.
    stored = {file: file.read_bytes() for file in colab.folder.glob("runs/**/metrics.jsonl")}
    assert colab.folder / "runs/catch/metrics.jsonl" in stored
    for path in (NOTEBOOKS[1], NOTEBOOKS[3]):
        assert any("best policy" in str(each) for each in run_notebook(colab, path, prelude))
    assert all(file.read_bytes() == content for file, content in stored.items())


@pytest.mark.xdist_group("others")
def test_a_git_url_works_beside_the_newest_jax_in_a_folder_of_any_name(tmp_path):
    """The rest is new too, but for Colab's Flax, which fails on this JAX."""
    packages = [NEWEST, "flax==0.11.2", "filelock", "ipykernel", "ipywidgets", "matplotlib", "pip"]
    packages += ["scipy", "wandb"]
    newest = Environment.create(tmp_path / "my lr[3e-4] é", python("3.12"), *packages)
    for path in NOTEBOOKS:
        run_notebook(newest, path, IMPORTS, source=f"git+{ROOT.as_uri()}")
    assert f"jax=={newest.versions()['jax']}" == NEWEST
    check_the_command(newest)
    assert "pip install 'pygame-ce>=2.5'" in arcade_jax(newest, "play snake", check=False)


@pytest.mark.xdist_group("others")
def test_the_command_works_on_the_newest_python(tmp_path):
    newest = Environment.create(tmp_path / "newest", python("3.15"), build_wheel(tmp_path))
    check_the_command(newest)
