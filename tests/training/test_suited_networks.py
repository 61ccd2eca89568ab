"""A preset with another observation picks a network that fits."""

import shlex

import pytest
from probes import OBSERVATIONS

import arcade_jax
from arcade_jax.cli.main import main
from arcade_jax.config import presets
from arcade_jax.learners.base import learner_of
from arcade_jax.training import choosing, runs

SUITED = {
    ("pacman", "features"): "per_action",
    ("pacman", "places"): "per_action",
    ("pacman", "grid"): "foveated",
    ("snake", "grid"): "foveated",
    ("snake", "pixels"): "foveated",
}


def choose(preset, **settings):
    return choosing.new_config(preset, settings, sizes=None)


@pytest.mark.slow
@pytest.mark.parametrize("preset", presets.PRESETS)
def test_each_preset_takes_each_observation_of_its_game(preset):
    usual = choose(preset)
    for obs in OBSERVATIONS[usual.game.env]:
        config = choose(preset, obs=obs)
        if obs == usual.game.obs:
            assert config == usual
            continue
        by_shape = "cnn" if obs == "pixels" else "mlp"
        sees_latents = config.settings().get("world_model") == "rssm"
        suited = "mlp" if sees_latents else SUITED.get((usual.game.env, obs), by_shape)
        assert config.model.network == suited
        assert 0 < learner_of(config).weight_bytes < 100e6


def test_another_game_takes_its_own_network_and_frames():
    config = choose("snake-ppo-pixels", env="pacman", obs="grid")
    assert config.model.model_dump().items() >= {"fovea_cell": 1, "fovea_plane": 1}.items()
    assert config.game.frame_stack == 2
    assert choose("pacman-ppo-grid", env="pong").model.network == "mlp"


def test_what_the_user_gives_stays():
    config = choose("pacman-ppo", obs="grid", hidden=7, frame_stack=3)
    assert (config.model.hidden, config.game.frame_stack) == ((7,), 3)
    assert choose("pong-ppo", obs="pixels", network="cnn").model.kernels == (8, 4, 3)
    assert choose("pacman-ppo-grid", obs="features", network="mlp").game.frame_stack is None


def test_the_run_says_which_network_it_took(caplog):
    def said(**settings):
        caplog.clear()
        config = choose("snake-ppo", **settings)
        choosing.name_what_made_way(config, "snake-ppo", settings, sizes=None)
        return caplog.text

    assert "The network is foveated" in said(obs="pixels")
    assert said(obs="features") == said(obs="pixels", network="cnn") == ""


@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("pacman-ppo", dict(obs="grid")),
        ("pacman-ppo-grid", dict(obs="features")),
        ("snake-ppo", dict(obs="pixels", network="mlp")),
    ],
)
def test_the_recorded_command_gives_the_same_network(preset, settings, monkeypatch):
    def stop(config, callback):
        raise arcade_jax.InputError(chosen.append(config))

    chosen, config = [], choose(preset, **settings)
    monkeypatch.setattr(runs, "_prepare", stop)
    main(shlex.split(presets.command(config, accelerator=False))[1:])
    assert chosen == [config]
