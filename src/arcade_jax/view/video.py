"""Video files."""

import itertools
import os
from collections.abc import Iterable
from pathlib import Path

import imageio.v2 as imageio
import jax.numpy as jnp
import numpy as np
from jax import Array
from PIL import Image

from arcade_jax.errors import InputError, require_output

_BAR_WIDTH = 6
_LEAST_HEIGHT = 400  # players blur a smaller picture when they enlarge it


def checked_path(path: str | Path) -> Path:
    """Returns a path that `write` can use, or raises `InputError`."""
    path = require_output(path)
    if path.suffix.lower() not in (".gif", ".mp4"):
        raise InputError(f"{path} must end in .gif or .mp4")
    return path


def write(path: Path, frames: Iterable[np.ndarray], rate: float) -> None:
    """Writes uint8 `[H, W, 3]` frames, `rate` of them a second."""
    if path.suffix.lower() == ".gif":
        _write_gif(path, frames, rate)
    else:
        _write_mp4(path, frames, rate)


def side_by_side(left: Array, right: Array) -> Array:
    """Joins two clips `[T, H, W, 3]`, with a bar between them that fills as they play."""
    steps, height = left.shape[:2]
    filled = np.linspace(1, 0, height) <= np.linspace(0, 1, steps)[:, None]
    bar = np.where(filled, 230, 60).astype(np.uint8)[..., None, None]
    return jnp.concatenate([left, np.tile(bar, (1, 1, _BAR_WIDTH, 3)), right], axis=2)


def _write_gif(path: Path, frames: Iterable[np.ndarray], rate: float) -> None:
    # A GIF counts in hundredths of a second, so durations are rounded without drift.
    images = [Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE) for frame in frames]
    ends = [10 * round(100 * index / rate) for index in range(len(images) + 1)]
    durations = [end - start for start, end in itertools.pairwise(ends)]
    images[0].save(path, save_all=True, append_images=images[1:], duration=durations, loop=0)


def _write_mp4(path: Path, frames: Iterable[np.ndarray], rate: float) -> None:
    # Otherwise imageio starts ffmpeg by a bare fork, which is unsafe beside JAX's threads.
    os.environ.setdefault("IMAGEIO_FFMPEG_NO_PREVENT_SIGINT", "1")
    with imageio.get_writer(path, fps=rate, macro_block_size=2, quality=8) as writer:
        for frame in frames:
            zoom = -(-_LEAST_HEIGHT // len(frame))
            writer.append_data(frame.repeat(zoom, axis=0).repeat(zoom, axis=1))
