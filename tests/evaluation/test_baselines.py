"""Scoring what was not trained here."""

import json

import jax.numpy as jnp
import numpy as np
import probes  # noqa: F401 (registers the games)
import pytest

import arcade_jax
from arcade_jax import InputError
from arcade_jax.cli.main import main


def test_a_function_is_scored_with_changed_params():
    scores = arcade_jax.evaluate(
        lambda key, obs: jnp.int32(obs[0]), env=arcade_jax.make("cue"), length=3, episodes=50
    )
    assert (scores["success_rate"], scores["length_mean"]) == (1, 3)
    assert scores["action_mode"] == "its own"


def test_ordinary_python_is_scored_on_the_host_with_its_own_randomness():
    def act(rng, obs):
        assert isinstance(obs, np.ndarray)
        return int(obs[0]) if rng.random() < 0.75 else 1 - int(obs[0])

    scores = [arcade_jax.evaluate(act, env="cue", host=True, episodes=400) for _ in range(2)]
    assert scores[0] == scores[1]
    assert scores[0]["success_rate"] == pytest.approx(0.75, abs=0.07)


@pytest.mark.parametrize(
    ("player", "options", "message"),
    [
        (lambda key, obs: int(obs[0]), dict(env="cue"), "pass host=True"),
        (lambda key, obs: obs[0], dict(env="cue"), "one integer, not float32"),
        (lambda key, obs: [0, 1], dict(env="cue", host=True), r"one integer, .* \(2,\)"),
        (lambda key, obs: 0, {}, "needs an env"),
        ("random", {}, "needs an env"),
        ("random", dict(env="cue", greedy=True), "for a trained policy"),
        ("scripted", dict(env="cue"), "Cue has no scripted player"),
        ("pong-ppo", dict(env="cue"), "a policy has its env"),
    ],
)
def test_a_player_that_cannot_be_scored_is_refused(player, options, message):
    with pytest.raises(InputError, match=message):
        arcade_jax.evaluate(player, **options)


def test_eval_random_plays_any_game(capsys):
    assert main(["eval", "random", "--env", "cue", "--params", "length=2", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["success_rate"] == pytest.approx(0.5, abs=0.05)
    assert scores["length_mean"] == 2


def test_eval_scripted_takes_the_observation_that_its_rule_needs(capsys):
    line = ["eval", "scripted", "--env", "snake", "--episodes", "8", "--options", "size=4"]
    assert main([*line, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["success_rate"] == 1
    assert main([*line, "obs=features"]) == 2
    assert "needs obs=grid" in capsys.readouterr().err
