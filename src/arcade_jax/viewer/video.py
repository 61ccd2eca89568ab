"""Video files."""

import contextlib
import itertools
import re
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from arcade_jax import paths
from arcade_jax.errors import InputError

_LEAST_HEIGHT = 400  # players blur a smaller picture when they enlarge it
_SIGNATURES = {".gif": rb"GIF8[79]a", ".mp4": rb"(?s).{4}ftyp"}
_FASTEST_GIF = 50  # frames a second; browsers slow a faster one down to 10


class _EncoderError(Exception):
    """Why ffmpeg gave up."""


def checked_path(path: str | Path) -> Path:
    """Returns a path that `write` can use, or raises `InputError`."""
    suffix = Path(path).suffix.lower()
    if suffix not in _ENCODERS:
        raise InputError(f"{path} must end in .gif or .mp4")
    return paths.require_output(
        path, "a video", lambda file: bool(re.match(_SIGNATURES[suffix], paths.head(file)))
    )


def write(path: Path, frames: Iterable[np.ndarray], rate: float) -> None:
    """Writes uint8 `[H, W, 3]` frames, `rate` of them a second, holding one at a time.

    Whatever is at `path` stays there until the new video is whole.

    Raises:
        OSError: If the encoder fails.
    """
    frames, suffix = iter(frames), path.suffix.lower()
    first = next(frames)
    height, width = first.shape[:2]
    source = f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {rate} -i -"
    encode, frames = _ENCODERS[suffix], itertools.chain([first], frames)
    with paths.replacing(path) as draft:
        try:
            encode(draft, source, frames)
        except _EncoderError as error:
            raise OSError(f"cannot write {path}: {error}") from error


def _encode_gif(draft: Path, source: str, frames: Iterable[np.ndarray]) -> None:
    # The palette depends on every frame, so the frames wait for it on disk, without loss.
    folder, pacing = draft.parent, f"fps='min(source_fps,{_FASTEST_GIF})'"
    _ffmpeg(folder, f"{source} -vf {pacing} -c:v qtrle frames.mov", frames)
    _ffmpeg(folder, "-i frames.mov -vf palettegen palette.png")
    painting = "paletteuse=dither=none:diff_mode=rectangle"
    _ffmpeg(folder, f"-i frames.mov -i palette.png -lavfi {painting} {draft.name}")


def _encode_mp4(draft: Path, source: str, frames: Iterable[np.ndarray]) -> None:
    zoom = f"ceil({_LEAST_HEIGHT}/ih)"
    sizing = f"scale=iw*{zoom}:ih*{zoom}:flags=neighbor,pad=ceil(iw/2)*2:ceil(ih/2)*2"
    coding = "-c:v libx264 -preset veryfast -crf 16 -pix_fmt yuv420p -movflags +faststart"
    _ffmpeg(draft.parent, f"{source} -vf {sizing} {coding} {draft.name}", frames)


_ENCODERS = {".gif": _encode_gif, ".mp4": _encode_mp4}


def _ffmpeg(folder: Path, arguments: str, frames: Iterable[np.ndarray] = ()) -> None:
    """Runs ffmpeg in `folder`, with the frames on its standard input."""
    with tempfile.TemporaryFile() as log:
        try:
            command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", *arguments.split()]
            process = subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stderr=log)
        except (OSError, RuntimeError) as error:
            raise _EncoderError(f"ffmpeg did not start: {error}") from error
        try:
            assert process.stdin
            with contextlib.suppress(BrokenPipeError), process.stdin:  # The log will say why.
                process.stdin.writelines(frame.tobytes() for frame in frames)
        finally:
            status = process.wait()
        if status:
            log.seek(0)
            cause = log.readline().decode(errors="replace").strip() or f"exit status {status}"
            raise _EncoderError(f"ffmpeg failed: {cause}")
