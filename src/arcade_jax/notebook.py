"""What a notebook needs around `train`: a place for its runs, and their pictures inline."""

import re
from pathlib import Path

from IPython.display import Image, Markdown, display

from arcade_jax.run import devices
from arcade_jax.run.training import Result

_WIDTH = 800
_FIGURE = re.compile(r"!\[.*\]\((.*)\)")


def start(*, on_drive: bool = False) -> Path:
    """Readies JAX, shows the backend, and returns the folder to keep runs in.

    Args:
        on_drive: In Colab, mount Google Drive and keep them there, where they outlive the machine.
    """
    runs = Path("runs")
    if on_drive:
        from google.colab import drive

        drive.mount("/content/drive")
        runs = Path("/content/drive/MyDrive/arcade_jax")
    runs.mkdir(exist_ok=True)
    devices.start()
    about = devices.describe()
    print(f"JAX {about['versions']['jax']} on {about['device']}. Runs go to {runs}")
    return runs


def show(thing: Result | Path) -> None:
    """Shows a run's curve and clips, a report's page, or a picture."""
    if isinstance(thing, Result):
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
