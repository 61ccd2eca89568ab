"""What the notebooks' first cell installs. The kernel and pip are real, and the packages empty."""

import shutil
import sys
import tomllib
import zipfile

import nbformat
import pytest
from environments import NOTEBOOKS, ROOT, UPLOAD, Environment, build_wheel, code_cells
from packaging.requirements import Requirement

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PLUGINS = {"cuda12": "jax-cuda12-plugin", "cuda13": "jax-cuda13-plugin", "tpu": "libtpu"}
OLD, ENOUGH, NEW = "0.6.0", "0.10.2", "90.0"

pytestmark = pytest.mark.xdist_group("others")


def write_empty_wheel(folder, name, version, *needs):
    module = name.replace("-", "_")
    about = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {n}" for n in needs)]
    about += [f"Provides-Extra: {extra}" for extra in PLUGINS]
    with zipfile.ZipFile(folder / f"{module}-{version}-py3-none-any.whl", "w") as wheel:
        info = f"{module}-{version}.dist-info"
        wheel.writestr(f"{module}.py", f"version = {version!r}")
        wheel.writestr(f"{info}/METADATA", "\n".join(["Metadata-Version: 2.1", *about]))
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr(f"{info}/RECORD", f"{module}.py,,\n{info}/METADATA,,\n{info}/WHEEL,,")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_wheel(tmp_path_factory.mktemp("wheel"))


@pytest.fixture
def kernel_with(tmp_path, monkeypatch):
    """Makes an environment whose pip sees empty packages only. The newest JAX needs a new NumPy."""
    index = tmp_path / "index"
    index.mkdir()
    for name in {Requirement(line).name for line in PROJECT["dependencies"]} - {"jax", "psutil"}:
        write_empty_wheel(index, name, NEW)
    write_empty_wheel(index, "numpy", "2.1")
    for version in (OLD, ENOUGH, NEW):
        needs = [f"jaxlib=={version}", f"numpy>={NEW if version == NEW else 2}"]
        needs += [f"{name}=={version}; extra == '{extra}'" for extra, name in PLUGINS.items()]
        write_empty_wheel(index, "jax", version, *needs)
        for name in ("jaxlib", *PLUGINS.values()):
            write_empty_wheel(index, name, version)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(index))

    def make(**versions):
        wheels = [index / f"{name}-{v}-py3-none-any.whl" for name, v in versions.items()]
        return Environment.create(tmp_path / "a [b]", sys.executable, "ipykernel", "pip", *wheels)

    return make


def first_cell(source=""):
    return code_cells(NOTEBOOKS[0], source)[0]


def errors(outputs):
    return [each.evalue for each in outputs if each.output_type == "error"]


def jax_parts(environment):
    versions = environment.versions().items()
    return {name: v for name, v in versions if name.startswith(("jax", "libtpu"))}


def test_all_notebooks_are_set_up_alike():
    starts = {tuple(each.source for each in nbformat.read(p, 4).cells[1:5]) for p in NOTEBOOKS}
    assert (len(NOTEBOOKS), len(starts)) == (4, 1)


@pytest.mark.wheel
@pytest.mark.parametrize("plugin", ["jax-cuda13-plugin", "libtpu"])
def test_an_old_jax_is_replaced_with_its_plugin_as_far_as_numpy_allows(plugin, kernel_with, wheel):
    kernel = kernel_with(jax=OLD, jaxlib=OLD, numpy="2.1", **{plugin.replace("-", "_"): OLD})
    kernel.run_all(["import numpy", first_cell(wheel)])
    assert jax_parts(kernel) == dict.fromkeys(["jax", "jaxlib", plugin], ENOUGH)
    assert kernel.versions()["numpy"] == "2.1"


@pytest.mark.wheel
def test_an_old_jax_that_is_imported_stops_the_cell_until_a_restart(kernel_with, wheel):
    kernel = kernel_with(jax=OLD, jaxlib=OLD, numpy="2.1", jax_cuda12_plugin=OLD)
    cell = first_cell(wheel)
    first, second = errors(kernel.run_all(["import jax", cell, cell], allow_errors=True))
    assert first == second
    assert first.startswith("Restart the kernel")
    assert first.endswith(": jax")
    kernel.run_all(["import jax", cell, f"assert jax.version == {ENOUGH!r}"])
    assert jax_parts(kernel) == dict.fromkeys(["jax", "jaxlib", "jax-cuda12-plugin"], ENOUGH)


@pytest.mark.wheel
def test_a_jax_that_is_new_enough_is_left_alone(kernel_with, wheel):
    kernel = kernel_with(jax=ENOUGH, jaxlib=ENOUGH, numpy="2.1", jax_cuda12_plugin=OLD)
    before = kernel.versions()
    kernel.run_all([first_cell(wheel)])
    assert before.items() <= kernel.versions().items()
    assert kernel.versions()["flax"] == NEW


@pytest.mark.wheel
def test_it_asks_for_a_source_but_in_a_checkout_and_takes_no_bare_name(kernel_with, monkeypatch):
    kernel = kernel_with()
    cancelled = UPLOAD.format([])
    cells = [first_cell(), first_cell("arcade-jax"), cancelled, first_cell()]
    said = errors(kernel.run_all(cells, allow_errors=True))
    assert [each[:10] for each in said] == ["Set SOURCE"] * 3
    assert "arcade-jax" not in kernel.versions()

    clone = kernel.folder / "arcade_jax [2]"
    shutil.copytree(ROOT / "src", clone / "src", ignore=shutil.ignore_patterns("pretrained"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, clone)
    (clone / "notebooks").mkdir()
    monkeypatch.delenv("PIP_NO_INDEX")  # for the build's tools
    cell = first_cell().removesuffix("notebook.install()")
    kernel.run_all([cell], cwd=clone / "notebooks")
    assert kernel.versions()["arcade-jax"] == PROJECT["version"]
