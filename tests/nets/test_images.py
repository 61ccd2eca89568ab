"""The fixed pooling of `cnn`, `foveated` and `extremes`, against plain versions."""

import itertools

import chex
import jax
import numpy as np
import pytest
import scipy.signal

import arcade_jax
from arcade_jax.envs.env import Spec
from arcade_jax.nets.downsampling import downsample
from arcade_jax.nets.extremes import extreme_points
from arcade_jax.nets.foveated import Foveated, TurnedDense, fold
from arcade_jax.nets.torsos import CNN

KEY = jax.random.key(0)


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, 256, shape).astype(dtype)


@pytest.mark.parametrize(("factor", "dtype"), [(2, "u1"), (6, "u1"), (3, "f4"), (12, "u1")])
def test_downsampling_is_a_strided_convolution_with_a_triangle(factor, dtype):
    images = np.maximum(noise(2, 50, 39, 3, dtype=dtype), 200)  # bright enough to overflow
    triangle = scipy.signal.windows.triang(2 * factor) / factor
    blurred = scipy.signal.convolve(images, np.outer(triangle, triangle)[None, ..., None], "valid")
    shrunk = jax.jit(downsample, static_argnums=1)(images, factor)
    np.testing.assert_allclose(shrunk, blurred[:, ::factor, ::factor], rtol=1e-5)


def test_a_cnn_finds_a_dot_to_a_fraction_of_a_cell_on_a_striped_background():
    network = arcade_jax.make_learner("pong-ppo-cnn")[0].network
    images = np.tile(np.uint8(40 + np.arange(84))[:, None, None], (6, 1, 84, 4))
    images[range(6), range(30, 36), 50] += 100
    rows = np.reshape(network.pool(images), (6, 13, -1)).sum(axis=2)
    np.testing.assert_allclose(np.diff(rows @ np.arange(13) / rows.sum(1)), 1 / 6, atol=1e-3)


def test_frame_differences_keep_the_newest_frame_and_the_changes():
    settings = dict(obs="grid", network="cnn", frame_stack=3, frame_differences=True)
    learner, _ = arcade_jax.make_learner("snake-ppo", channels=4, kernels=3, strides=1, **settings)
    frames = noise(3, 2, 10, 10, 5)
    pooled = learner.network.pool(np.concatenate(frames, axis=-1))
    expected = np.concatenate([frames[-1] / 255, *3 * np.diff(frames / 255, axis=0)], axis=-1)
    np.testing.assert_allclose(pooled, expected.reshape(2, -1), atol=1e-6)


@pytest.mark.parametrize(("dtype", "high"), [(bool, 1), ("i1", 1), ("f4", np.inf)])
@pytest.mark.parametrize("factor", [1, 2])
def test_a_cnn_subtracts_the_background_of_any_kind_of_image(dtype, high, factor):
    def pool(images, high):
        spec = Spec(images.shape[1:], images.dtype, 0, high)
        return CNN((), (), (), 0, True, factor, False, (), (spec,)).pool(images)

    images = noise(2, 8, 8, 1) % 2
    np.testing.assert_allclose(pool(images.astype(dtype), high), pool(images, 1), atol=1e-6)


@pytest.mark.parametrize(("low", "high"), [(-1, 1), (0, np.inf)])
def test_a_view_of_negative_or_unbounded_values_is_refused(low, high):
    spec = Spec((4, 4, 1), np.float32, low, high)
    with pytest.raises(arcade_jax.InputError, match="bounded and not negative"):
        Foveated((4,), 0, 1, (0, 1), (), (spec,)).pool(np.zeros((1, 4, 4, 1), np.float32))


def plain_view(image, row, column, rings, frames):
    edges = [*(-end for end in rings[::-1]), *(end + 1 for end in rings)]
    bins = list(itertools.pairwise(edges))
    view = np.zeros((image.shape[2] + 1, len(bins), len(bins)), int)
    for (i, (top, bottom)), (j, (left, right)) in itertools.product(enumerate(bins), repeat=2):
        part = image[slice(*np.maximum([row + top, row + bottom], 0))]
        part = part[:, slice(*np.maximum([column + left, column + right], 0))]
        if part.size:
            view[:, i, j] = [*part.max(axis=(0, 1)), 255]
    *older, newest = np.split(view[:-1], frames)
    faded = [(frame - newest).clip(0).max(axis=0) for frame in older]
    return fold([plane.ravel() for plane in (*newest, *faded, view[-1])])


@pytest.mark.parametrize(
    ("cell", "rings", "frames", "dtype"),
    [(1, (0, 1, 3, 20), 1, "u1"), (3, (1, 2, 7), 3, "u1"), (1, (0, 2), 2, "f4")],
)
def test_the_view_holds_the_greatest_value_in_each_bin(cell, rings, frames, dtype):
    places = [(0, 0), (4, 2), (1, 3)]
    images = noise(3, 16, 13, 2 * frames, dtype=dtype)
    images[..., -1] //= 2
    for image, (row, column) in zip(images, places, strict=True):
        image[row * cell :, column * cell :, -1][:cell, :cell] = 200
    spec = Spec(images.shape[1:], dtype, 0, 255, frames=frames)
    views = jax.jit(Foveated((4,), 1, cell, rings, (), (spec,)).pool)(images)
    for view, image, place in zip(views, images, places, strict=True):
        row, column = np.array(place) * cell + cell // 2
        np.testing.assert_array_equal(view, plain_view(image, row, column, rings, frames))


def test_the_turned_layer_equals_one_layer_over_four_turned_views():
    planes, layer = jax.random.normal(KEY, (3, 5, 5)), TurnedDense(width=2, side=5)
    folded = fold([plane.ravel() for plane in planes])[None]
    weights = layer.init(KEY, folded)
    counts = 1 + np.outer(*[np.arange(5) == 2] * 2)  # both halves hold the centre
    views = np.stack([np.rot90(planes * counts, -turns, (1, 2)).ravel() for turns in range(4)])
    expected = views @ weights["params"]["kernel"]
    np.testing.assert_allclose(layer.apply(weights, folded)[:, 0], expected, atol=1e-5)


def test_turning_the_picture_turns_the_actions():
    learner, _ = arcade_jax.make_learner("snake-ppo", obs="grid", options={"actions": "absolute"})
    network, names = learner.network, learner.env.action_names
    weights = learner.initial_weights(KEY)
    images = noise(3, 10, 10, 5) // 2
    images[:, 2, 6, 1] = 255
    play = jax.jit(lambda images: network.run(weights, network.pool(images)))
    logits, value = play(images)
    came_from = {"left": "up", "down": "left", "right": "down", "up": "right"}
    order = [names.index(came_from[name]) for name in names]
    turned = play(np.rot90(images, axes=(1, 2)))
    chex.assert_trees_all_close(turned, (logits[:, order], value), atol=1e-6)
    assert np.ptp(logits, axis=1).min() > 1e-5


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (dict(network="foveated"), "needs a fovea_plane"),
        (dict(fovea_plane=5), "5 planes"),
        (dict(fovea_cell=11), "frames of 10 x 10"),
        (dict(fovea_rings=(0, 2, 2)), "must rise"),
        (dict(network="cnn", downsampling=6), "downsampling 6 is too large"),
    ],
)
def test_pooling_that_does_not_fit_the_image_is_refused(settings, cause):
    with pytest.raises(arcade_jax.InputError, match=cause):
        arcade_jax.make_learner("snake-ppo", obs="grid", **settings)


def test_extremes_are_the_outermost_and_the_brightest_points_above_each_rows_background():
    plane = np.tile(np.uint8(20 + 5 * np.arange(20))[:, None], (1, 40))
    empty = plane.copy()
    plane[0, :3] = 0  # a dark blot, which must not light its row
    plane[2:10, 4] += 40
    plane[9:13, 30:32] += 40
    plane[16, 19:21] += np.uint8([42 + 60, 42 + 20])
    found, nothing = jax.jit(jax.vmap(extreme_points))(np.stack([plane, empty]))
    pixels = (np.asarray(found) + 1) / 2 * plane.shape - 0.5
    left, right, top, brightest = (5.5, 4), (10.5, 31), (2, 4), (16, 19.25)
    np.testing.assert_allclose(pixels[[0, 1, 2, 4]], [left, right, top, brightest], atol=1e-3)
    np.testing.assert_allclose(pixels[3], (16, 19 + 62 / 164), atol=1e-3)
    assert not nothing.any()
