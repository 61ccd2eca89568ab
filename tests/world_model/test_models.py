"""Choosing a world model, and one of a user's own."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import optax
import pytest
from probes import SMALL, SMALL_MODEL

import arcade_jax
from arcade_jax import InputError
from arcade_jax.config import overrides, presets
from arcade_jax.envs.arrays import merge_axes
from arcade_jax.learners.base import learner_of
from arcade_jax.training.choosing import name_what_made_way, new_config
from arcade_jax.world_model import Losses, Outcome, WorldModel, likelihoods

KEY = jax.random.key(0)
PUBLISHED = dict(free_nats=1, representation_weight=0.1, outcome_weight=1, reward_bins=255)


def chosen(preset, **settings):
    return new_config(preset, settings, sizes="cpu")


@pytest.mark.parametrize("preset", ["pacman-dream", "pong-dream", "pacman-dream-online"])
def test_rssm_comes_with_its_published_settings_unless_the_user_says_otherwise(preset):
    config = chosen(preset, world_model="rssm", memory_size=7)
    assert config.settings().items() >= (PUBLISHED | dict(memory_size=7, network="mlp")).items()
    back = overrides.override(config, dict(world_model="next-frame"))
    assert (back.learning.free_nats, back.learning.reward_bins) == (0.1, 63)


def test_the_reference_is_an_rssm_of_the_published_size():
    learner = learner_of(presets.resolve("pacman-dream-reference", accelerator=False))
    assert learner.run.settings().items() >= (PUBLISHED | dict(world_model="rssm")).items()
    assert (
        sum(spec.shape[0] for spec in jax.tree.leaves(learner.training_env.observation_spec))
        == 2560
    )
    assert learner.fit.weight_bytes / 4 == pytest.approx(28e6, rel=0.03)


def test_a_dream_of_the_rssm_needs_neither_its_encoder_nor_its_decoder():
    learner = learner_of(chosen("pacman-dream", world_model="rssm", obs="grid"))
    model, dream = learner.model, learner.training_env
    weights = jax.eval_shape(model.init, KEY)

    def step(weights):
        latent = model.imagine(weights, KEY, model.blank(1), jnp.zeros(1, int))
        return dream.view(latent), model.outcome(weights, latent)

    view, _ = jax.eval_shape(step, {part: weights[part] for part in ("core", "prior", "outcome")})
    assert [leaf.shape for leaf in jax.tree.leaves(view)] == [(256,), (256,)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (dict(world_model="rsm"), "unknown world_model 'rsm'; did you mean 'rssm'"),
        (dict(world_model="rssm", reshown_share=0.2), "no effect with world_model rssm"),
        (dict(sprite_count=3), "no effect with world_model next-frame"),
        (dict(pooled=True), "needs a network that pools images, and per_action does not"),
    ],
)
def test_a_wrong_choice_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        learner_of(chosen("pacman-dream", **settings)).initial_weights(KEY)


@pytest.mark.parametrize("network", ["extremes", "centroids", "cnn"])
def test_a_dream_of_pooled_frames_stays_in_range_however_wrong_the_model(network):
    model = learner_of(chosen("pong-dream-100k", network=network)).model
    spec = model.specs["obs"]
    wild = likelihoods.likeliest(spec, jnp.full((1, *spec.shape), 50.0))
    assert wild.max() == spec.high <= 255


def test_a_model_that_does_not_remember_dreams_the_same_whatever_came_before():
    def dreams(remembers):
        model = learner_of(chosen("pong-dream", remembers=remembers)).model
        fresh = model.blank(1)
        old = fresh.replace(deter=fresh.deter + 0.5, stoch=fresh.stoch.at[..., 0].set(1))
        step = functools.partial(model.imagine, model.init(KEY), KEY, action=jnp.zeros(1, int))
        return step(fresh).frame, step(old).frame

    same = jax.jit(lambda: [jnp.array_equal(*dreams(remembers)) for remembers in (True, False)])
    assert same() == [False, True]


@pytest.mark.parametrize(
    ("preset", "settings", "teacher"),
    [
        ("snake-ppo", {}, "snake-ppo"),
        ("snake-pqn", dict(options=dict(size=6)), "random"),
        ("pacman-pqn", {}, "pacman-ppo"),
        ("pacman-ppo-grid", {}, "pacman-ppo-grid"),
        ("pong-ppo-cnn", {}, "pong-ppo-cnn"),
        ("platformer-ppo", {}, "platformer-ppo"),
        ("platformer-ppo-reference", {}, "random"),
        ("pacman-dream", dict(env="snake"), "snake-dqn"),
        ("pacman-dream", dict(env="cue"), "random"),
        ("snake-dream", dict(env="pong"), "pong-ppo"),
        ("pacman-dream-rssm", dict(obs="places"), "pacman-ppo"),
    ],
)
def test_any_game_can_be_dreamt_with_no_further_settings(preset, settings, teacher):
    frozen = learner_of(chosen(preset, learner="dream", **settings))
    assert frozen.config.teacher == teacher
    frozen.check()
    frozen.check_sources()
    online = learner_of(chosen(preset, learner="dream-online", **settings))
    online.check()
    assert online.total_updates < 100
    for learner in (frozen, online):
        assert learner.env.frame_stack == 1
        assert sum(learner.footprint.values()) < 2e9
        jax.eval_shape(learner.initial_weights, KEY)


def test_a_curriculum_that_a_dream_drops_is_not_blamed_on_the_difficulty(caplog):
    given = dict(learner="dream")
    name_what_made_way(chosen("pong-ppo", **given), "pong-ppo", given, sizes="cpu")
    assert not caplog.text


@pytest.mark.parametrize("name", ["pacman", "platformer"])
def test_a_dreams_picture_does_not_show_the_score(name):
    env = arcade_jax.make(name)

    @jax.jit
    def differences():
        scene = env.game.scene(env.reset(KEY, env.default_params)[0].game)
        other = scene.replace(score=scene.score + 7)
        return [(draw(scene) != draw(other)).any() for draw in (env.game.draw, env.game.draw_dream)]

    assert differences() == [True, False]


@dataclasses.dataclass(frozen=True)
class Table(WorldModel):
    """The corridor's cell is the stochastic state, and tables hold all that follows from it."""

    defaults = dict(latent_variables=1, latent_classes=6, model_learning_rate=0.1)  # noqa: RUF012

    def initial_weights(self, key):
        return {"head": {"next": jnp.zeros((6, 2, 6)), "reward": jnp.zeros(6), "end": jnp.zeros(6)}}

    def observe(self, weights, key, latent, action, obs, first):
        return latent.replace(stoch=jax.nn.one_hot(obs, 6)[:, None])

    def imagine(self, weights, key, latent, action):
        cell = jax.random.categorical(
            key, weights["head"]["next"][self.decode(weights, latent), action]
        )
        return self.observe(weights, key, latent, action, cell, False)

    def outcome(self, weights, latent):
        cell = self.decode(weights, latent)
        ended = jax.nn.sigmoid(weights["head"]["end"][cell])
        return Outcome(weights["head"]["reward"][cell], ended, ended)

    def decode(self, weights, latent):
        return latent.stoch[..., 0, :].argmax(axis=-1)

    def loss(self, weights, keys, windows):
        frames, tables = windows.frames, weights["head"]
        last, now = merge_axes((frames.obs[:-1], jax.tree.map(lambda x: x[1:], frames)))
        cross_entropy = optax.softmax_cross_entropy_with_integer_labels
        terms = {
            "next": cross_entropy(tables["next"][last, now.action], now.obs),
            "reward": (tables["reward"][now.obs] - now.reward) ** 2,
            "end": optax.sigmoid_binary_cross_entropy(tables["end"][now.obs], now.terminated),
        }
        latents = self.filter(weights, keys, frames, windows.deter)
        return Losses(sum(terms.values()), terms, ~now.first, latents)


arcade_jax.register("table", Table)


@pytest.mark.slow
def test_a_model_of_ones_own_is_fitted_to_random_play_and_dreamt_in(tmp_path):
    small = {name: value for name, value in SMALL_MODEL.items() if name not in Table.defaults}
    settings = SMALL | small | dict(env="corridor", world_model="table", model_updates=200)
    run = arcade_jax.train("pacman-dream", run_dir=tmp_path, quiet=True, **settings)
    assert run.config.learning.teacher == "random"
    assert run.evaluations[0]["success_rate"] > 0.95
    assert isinstance(arcade_jax.load_world_model(tmp_path).model, Table)


def test_a_model_that_lacks_a_method_is_refused():
    class Half(WorldModel):
        initial_weights, observe, imagine = Table.initial_weights, Table.observe, Table.imagine

    with pytest.raises(InputError, match="must define decode, loss, outcome"):
        arcade_jax.register("half", Half)
