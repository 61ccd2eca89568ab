"""The world model `sprites`, and the board that it works on."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from probes import SMALL, ProbeParams

import arcade_jax
from arcade_jax import InputError
from arcade_jax.envs.env import Spec
from arcade_jax.envs.game import Game, Status
from arcade_jax.learners.base import learner_of
from arcade_jax.training.choosing import new_config
from arcade_jax.world_model.boards import ABSENT, Board
from arcade_jax.world_model.fitted import FittedModel
from arcade_jax.world_model.sprite_network import Births, sprite_loss

KEY = jax.random.key(0)


@pytest.mark.parametrize("planes", [3, 8, 9, 16])
def test_a_board_keeps_two_frames_and_finds_their_sprites(planes):
    board = Board(5, 7, planes, (planes - 1, 0), 6)
    images = (np.random.default_rng(planes).random((3, 20, 5, 7, planes)) < 0.07).astype("u1")

    @jax.jit
    def read(images):
        first, second, third = board.pack(images)
        cells = board.follow(board.follow(first, second), third)
        frames = board.unpack(cells, 1), board.unpack(cells, 2)
        return *frames, board.totals(cells), board.find(cells)

    one, two, totals, found = read(images)
    np.testing.assert_array_equal(one, images[2])
    np.testing.assert_array_equal(two, np.concatenate(images[1:], axis=3))
    np.testing.assert_array_equal(totals, images[2].sum(axis=(1, 2)))
    for image, sprites in zip(images[2], found, strict=True):
        lit = np.flatnonzero([image[..., -1], image[..., 0]]).tolist()
        assert sprites.tolist() == (lit + [ABSENT] * 6)[:6]


def test_a_sprite_changes_only_what_its_kind_does_and_the_rest_stays():
    """A head paints the cell that it reaches, and a tail wipes the one that it leaves."""
    board = Board(1, 6, 3, (0, 1), 3)
    image = np.array([[0, 0, 1, 0, 0, 0], [1, 0, 0, 0, 0, 0], [1, 1, 1, 0, 0, 1]], "u1")
    flips = np.zeros((2, 2, 2, 3), bool)
    flips[1, 0, 0, 2] = flips[0, 1, 1, 2] = True

    def drawn(head, tail):
        before, after = np.int32([[2, 6, ABSENT]]), np.int32([[head, ABSENT, 6 + tail]])
        cells = board.draw(board.pack(image.T[None, None]), before, after, flips)
        return ["".join(map(str, plane)) for plane in np.asarray(board.unpack(cells, 1))[0, 0].T]

    assert drawn(head=3, tail=1) == ["000100", "010000", "011101"]
    assert drawn(head=3, tail=0) == ["000100", "100000", "111101"]
    assert drawn(head=0, tail=1) == ["100000", "010000", "111001"]


def test_sight_and_moves_wrap_around_the_edges():
    board, image = Board(6, 6, 1, (0,), 1), np.zeros((1, 6, 6, 1), "u1")
    image[0, 5, 4], corner = 1, np.zeros((1, 1), "i4")
    seen = board.surroundings(board.pack(image), corner)[0, 0, :25].reshape(5, 5)
    assert np.argwhere(seen).tolist() == [[1, 0]]
    assert board.destinations(corner)[0, 0].tolist() == [35, 30, 31, 5, 0, 1, 11, 6, 7]


LEFT, STAY, RIGHT, GONE = 3, 4, 5, 9


@pytest.mark.parametrize(
    ("before", "chances", "after", "likelihood"),
    [
        ([2, ABSENT], [{LEFT: 0.3, RIGHT: 0.6, GONE: 0.1}, {STAY: 1}], [1, ABSENT], 0.3),
        ([2, ABSENT], [{LEFT: 0.3, RIGHT: 0.6, GONE: 0.1}, {STAY: 1}], [ABSENT, ABSENT], 0.1),
        ([0, 4], [{RIGHT: 0.5, STAY: 0.5}, {LEFT: 0.2, STAY: 0.8}], [1, 4], 0.4),
        ([1, 3], [{RIGHT: 1}, {LEFT: 1}], [2, ABSENT], 1),  # they meet, and look like one
    ],
)
def test_the_loss_is_the_log_likelihood_of_the_next_sprites(before, chances, after, likelihood):
    moves = np.log([[[each.get(move, 1e-12) for move in range(10)] for each in chances]])
    none = Births(jnp.tile(jnp.array([-30.0, 0]), (1, 2, 1)), *(jnp.zeros((1, 2, 7)),) * 2)
    before, after = (jnp.array([sprites]) for sprites in (before, after))
    loss = sprite_loss(Board(7, 7, 1, (0,), 2), jnp.float32(moves), none, before, after)
    assert np.exp(-loss) == pytest.approx([likelihood], abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (dict(obs="features", world_model="sprites"), "needs one image of up to 16 planes"),
        (dict(sprite_planes=()), "must name the planes on which things move"),
        (dict(sprite_planes=(1, 8)), r"from 0 to 7, not \[1, 8\]"),
        (dict(sprite_planes=(1, 1)), "each once"),
        (dict(memory_size=8), "no effect with world_model sprites"),
    ],
)
def test_what_it_cannot_model_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        learner_of(new_config("pacman-dream-grid", settings, sizes="cpu")).initial_weights(KEY)


@dataclasses.dataclass(frozen=True)
class Rings(Game):
    """A walker eats the dots of the top ring. On another, a fly goes either way at random."""

    action_names = ("left", "right")
    default_params = ProbeParams()
    observation_spec = Spec((5, 7, 3), np.uint8, 0, 1, "binary")

    def reset(self, key, params):
        return jnp.int32(0), jnp.int32(3), jnp.arange(7) > 0

    def step(self, key, state, action, params):
        walker, fly, dots = state
        walker = (walker + 2 * action - 1) % 7
        fly = (fly + 2 * jax.random.bernoulli(key) - 1) % 7
        return (walker, fly, dots.at[walker].set(False)), jnp.float32(dots[walker])

    def status(self, state):
        return Status(terminated=~state[2].any(), score=6 - state[2].sum(), success=~state[2].any())

    def time_limit(self, state, params):
        return 8

    def observe(self, state):
        image = jnp.zeros((5, 7, 3), jnp.uint8).at[0, state[0], 0].set(1).at[3, state[1], 1].set(1)
        return image.at[0, :, 2].set(state[2].astype(jnp.uint8))


arcade_jax.register("rings", Rings)


@pytest.mark.slow
def test_a_dream_keeps_each_thing_whole_and_samples_what_is_random(tmp_path):
    settings = dict(env="rings", sprite_planes=(0, 1), sprite_count=3, model_updates=400)
    settings |= dict(model_hidden=32, dream_starts=1000, horizon=7, gamma=0.8)
    run = arcade_jax.train("pacman-dream-grid", run_dir=tmp_path, quiet=True, **SMALL | settings)
    assert run.evaluations[0]["success_rate"] > 0.9

    model = arcade_jax.load_world_model(tmp_path)
    start = model.observe(KEY, model.env.reset(KEY, model.params)[1].obs)

    def step(state, inputs):
        state, outcome = model.imagine(inputs[0], state, inputs[1])
        return state, (model.decode(state), outcome.reward)

    def dream(key):
        return jax.lax.scan(step, start, (jax.random.split(key, 3), jnp.array([0, 0, 1])))[1]

    frames, rewards = jax.jit(jax.vmap(dream))(jax.random.split(KEY, 500))
    assert (frames[..., :2].sum(axis=(2, 3)) == 1).mean() > 0.98
    assert frames[:, 0, 3, [2, 4], 1].mean(axis=0) == pytest.approx([0.5, 0.5], abs=0.1)
    walker, _, dots = np.median(frames[:, 2, 0], axis=0).T
    assert (walker.argmax(), dots.tolist()) == (6, [0, 1, 1, 1, 1, 0, 0])
    assert np.median(rewards, axis=0) == pytest.approx([1, 1, 0], abs=0.1)


def test_its_picture_is_its_planes_with_the_sprites_on_top():
    learner = learner_of(new_config("snake-dream", {}, sizes="cpu"))
    model, planes = FittedModel(None, learner.params, learner.model), np.zeros((10, 10, 5), "u1")
    planes[0, :2, 0] = planes[0, 1, 1] = 255  # two cells of the body, of which one is the head
    planes[0, 2, 4] = 254  # and a level that is not the greatest
    picture = jax.jit(lambda: model.render(model.observe(KEY, planes)))()
    assert picture.shape == (384, 384, 3)
    assert picture[10, [20, 60, 100]].tolist() == [[85, 73, 20], [255, 220, 60], [0, 0, 0]]
