import sys
import weakref

import imageio.v2 as imageio
import numpy as np
import pytest
from PIL import Image, ImageSequence

from arcade_jax.viewer import video


def frames(count, height=9, width=11):
    return (
        np.full((height, width, 3), (8 * step % 256, 200, 7), np.uint8) for step in range(count)
    )


def read_gif(path):
    with Image.open(path) as gif:
        return [
            (frame.convert("RGB").getpixel((0, 0)), frame.info["duration"])
            for frame in ImageSequence.Iterator(gif)
        ]


def test_a_gif_keeps_its_colours_and_its_speed(tmp_path):
    video.write(tmp_path / "a.gif", frames(30), 15)
    colours, durations = zip(*read_gif(tmp_path / "a.gif"), strict=True)
    np.testing.assert_allclose(colours, [(8 * step, 200, 7) for step in range(30)], atol=3)
    assert sum(durations) == pytest.approx(2000, abs=10)


def test_a_gif_drops_frames_that_browsers_would_slow_down(tmp_path):
    video.write(tmp_path / "a.gif", frames(60), 60)
    assert [duration for _, duration in read_gif(tmp_path / "a.gif")] == [20] * 50


def test_an_mp4_is_enlarged_to_even_sides(tmp_path):
    video.write(tmp_path / "-a b.MP4", frames(3), 7.5)
    with imageio.get_reader(tmp_path / "-a b.MP4") as reader:
        about = reader.get_meta_data()
    assert (about["size"], about["fps"]) == ((496, 406), 7.5)


def test_frames_are_not_kept(tmp_path):
    alive = []

    def watched():
        for frame in frames(50):
            alive.append(weakref.ref(frame))
            yield frame
        assert sum(each() is not None for each in alive) <= 3

    video.write(tmp_path / "a.gif", watched(), 10)


@pytest.fixture(params=["a.gif", "a.mp4"])
def good(request, tmp_path):
    """A file that must come through the test unharmed and alone."""
    path = tmp_path / "videos" / request.param
    path.parent.mkdir()
    path.write_text("good")
    yield path
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == "good"


def test_an_interruption_leaves_the_old_file(good):
    def interrupted():
        yield from frames(5)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        video.write(good, interrupted(), 10)


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in encoder is a shell script")
@pytest.mark.parametrize("count", [1, 100])  # The second overfills the pipe.
def test_a_failed_encoder_gives_one_line(good, tmp_path, monkeypatch, count):
    encoder = tmp_path / "ffmpeg"
    encoder.write_text("#!/bin/sh\necho 'No space left' >&2\necho more >&2\nexit 1\n")
    encoder.chmod(0o755)
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", str(encoder))
    with pytest.raises(OSError, match=rf"^cannot write .*{good.name}: .* No space left$"):
        video.write(good, frames(count, 64, 64), 10)


def test_a_missing_encoder_is_named(good, tmp_path, monkeypatch):
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", str(tmp_path / "absent"))
    with pytest.raises(OSError, match=r"ffmpeg did not start.*absent"):
        video.write(good, frames(1), 10)
