"""New virtual environments, and real kernels in them."""

import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))

# Stands in for Colab's dialogue, which saves the chosen file in the working folder.
UPLOAD = """
import shutil, sys, types
files = types.SimpleNamespace(upload=lambda: {{shutil.copy(each, "."): b"" for each in {}}})
sys.modules["google.colab"] = types.SimpleNamespace(files=files)
"""


def variables():
    """Without what is meant for the tests' own JAX and the checkout."""
    names = os.environ.keys() - {"XLA_FLAGS", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE"}
    return {name: os.environ[name] for name in names}


def run(*words, cwd, check=True):
    done = subprocess.run(words, cwd=cwd, env=variables(), capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stderr[-3000:]
    return done.stdout + done.stderr


def build_wheel(folder):
    run(UV, "build", "--wheel", "--out-dir", folder, cwd=ROOT)
    (wheel,) = folder.glob("*.whl")
    return wheel


def code_cells(path, source=""):
    """A notebook's code, with `SOURCE` filled in as a user would."""
    cells = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    return [cells[0].replace('SOURCE = ""', f"SOURCE = {str(source)!r}"), *cells[1:]]


@dataclasses.dataclass
class Environment:
    """`.venv` in a folder, which is also the working folder."""

    folder: Path

    @classmethod
    def create(cls, folder, python, *packages):
        folder.mkdir(exist_ok=True)
        run(UV, "venv", "--python", python, cwd=folder)
        run(UV, "pip", "install", "--python", ".venv", *packages, cwd=folder)
        return cls(folder)

    def versions(self):
        listed = run(UV, "pip", "list", "--format", "freeze", "--python", ".venv", cwd=self.folder)
        return dict(re.findall(r"^(\S+)==(\S+)", listed, re.MULTILINE))

    def run_all(self, cells, *, cwd=None, allow_errors=False):
        """Runs the cells in a new kernel, and returns their outputs."""
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
        client = nbclient.NotebookClient(notebook, timeout=900, allow_errors=allow_errors)
        client.create_kernel_manager().kernel_spec.argv[0] = str(self.folder / ".venv/bin/python")
        client.execute(cwd=cwd or self.folder, env=variables())
        return [output for cell in notebook.cells for output in cell.outputs]
