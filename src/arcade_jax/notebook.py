"""What a notebook needs around `train`: packages, a place for its runs, and their pictures inline.

`install` runs before the dependencies are there, so at first this imports only what a kernel has.
"""

import importlib.metadata
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from IPython.display import Image, Markdown, display
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

if TYPE_CHECKING:
    from arcade_jax.training.runs import Result

_WIDTH = 800
_FIGURE = re.compile(r"^!\[.*\]\((.*)\)$", re.MULTILINE)
_JAX_EXTRAS = {
    "jax-cuda12-plugin": "cuda12",
    "jax-cuda13-plugin": "cuda13",
    "libtpu": "tpu",
    "libtpu-nightly": "tpu",
}
_JAX_PARTS = {"jax", "jaxlib", "jax-cuda12-pjrt", "jax-cuda13-pjrt", *_JAX_EXTRAS}

_stale: set[str] = set()  # packages that were replaced after this kernel had imported them


def install() -> None:
    """Installs the dependencies that are missing or too old, and disturbs the kernel least.

    A JAX that is new enough stays as it is. An older one is replaced, with its CUDA or TPU plugin.

    Raises:
        RuntimeError: If pip fails, or the kernel must be restarted.
    """
    before = _versions()
    needed = _requirements(before)
    if unmet := [each for each in needed if not _is_met(each, before)]:
        imported = _imported()
        going: set[str] = {canonicalize_name(each.name) for each in unmet}
        going |= _JAX_PARTS if "jax" in going else set()
        pins = {name: f"{name}=={before[name]}" for name in before.keys() - going}
        print("Installing", ", ".join(map(str, unmet)))
        for held in (set(before), imported | _JAX_PARTS, _JAX_PARTS):  # as many as pip can keep
            pip = _pip_install(needed, [pins[name] for name in held & pins.keys()])
            if pip.returncode == 0:
                break
        after = _versions()
        _stale.update(name for name in imported if after.get(name) != before.get(name))
        if pip.returncode:
            raise RuntimeError(f"pip could not install them:\n{pip.stderr}")
    if _stale == {"flax"}:  # It is plain Python, and can be imported afresh.
        for module in [name for name in sys.modules if name.partition(".")[0] == "flax"]:
            del sys.modules[module]
        _stale.clear()
    if _stale:
        raise RuntimeError(
            "Restart the kernel (in Colab: Runtime > Restart session), and choose Run all again. "
            f"These have been replaced, but the old ones are in use: {', '.join(sorted(_stale))}"
        )


def _requirements(versions: dict[str, str]) -> list[Requirement]:
    """This package's, and what follows from the JAX that is there."""
    listed = map(Requirement, importlib.metadata.requires("arcade-jax") or ())
    needed = {each.name: each for each in listed if not each.marker}
    if not _is_met(needed["jax"], versions):
        needed["jax"].extras = {_JAX_EXTRAS[name] for name in _JAX_EXTRAS.keys() & versions}
    if not (_is_met(needed["jax"], versions) and _is_met(Requirement("jax<0.11"), versions)):
        needed["flax"].specifier &= ">=0.12.7"  # An older Flax fails on JAX 0.11, and does not say.
    return list(needed.values())


def _is_met(requirement: Requirement, versions: dict[str, str]) -> bool:
    version = versions.get(canonicalize_name(requirement.name))
    return version is not None and requirement.specifier.contains(version, prereleases=True)


def _versions() -> dict[str, str]:
    """Of each installed package. If it is on the path twice, the first counts."""
    found = [each.metadata for each in importlib.metadata.distributions()]
    return {canonicalize_name(m["Name"]): m["Version"] for m in reversed(found) if "Name" in m}


def _imported() -> set[str]:
    owners = importlib.metadata.packages_distributions()
    names = [name for module in owners.keys() & sys.modules for name in owners[module]]
    return {canonicalize_name(name) for name in names if name}


def _pip_install(wanted: list[Requirement], pins: list[str]) -> subprocess.CompletedProcess:
    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder, "constraints.txt")
        constraints.write_text("\n".join(pins))
        command = [sys.executable, "-m", "pip", "install", "--constraint", str(constraints)]
        return subprocess.run([*command, *map(str, wanted)], capture_output=True, text=True)


def start(*, on_drive: bool = False) -> Path:
    """Readies JAX, shows the backend, and returns the folder to keep runs in.

    Args:
        on_drive: In Colab, mount Google Drive and keep them there, where they outlive the machine.
    """
    from arcade_jax.hardware import devices

    runs = Path("runs").absolute()
    if on_drive:
        from google.colab import drive

        drive.mount("/content/drive")
        runs = Path("/content/drive/MyDrive/arcade_jax")
    runs.mkdir(exist_ok=True)
    devices.start()
    about = devices.describe()
    print(f"JAX {about['versions']['jax']} on {about['device']}. Runs go to {runs}")
    return runs


def show(thing: "Result | Path") -> None:
    """Shows a run's curve and clips, a report's page, or a picture."""
    if not isinstance(thing, Path):
        for picture in [*thing.run_dir.glob("*.png"), *sorted(thing.run_dir.glob("*.gif"))]:
            show(picture)
    elif thing.suffix == ".md":
        page = thing.read_text(encoding="utf-8")
        display(Markdown(_FIGURE.sub("", page)))
        for name in _FIGURE.findall(page):
            show(thing.with_name(name))
    else:
        # A GIF goes as a PNG, which every front end shows, and which browsers play all the same.
        width = _WIDTH if thing.suffix == ".png" else None
        display(Image(thing.read_bytes(), format="png", width=width))
