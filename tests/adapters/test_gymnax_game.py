import json
import shlex

import jax
import jax.numpy as jnp
import pytest

import arcade_jax
from arcade_jax.cli.main import main


def test_it_keeps_the_contract():
    arcade_jax.check_env(arcade_jax.make("gymnax", name="Catch-bsuite"))


def test_it_steps_under_strict_promotion_although_gymnax_does_not():
    env, key = arcade_jax.make("gymnax", name="CartPole-v1"), jax.random.key(0)
    with jax.numpy_dtype_promotion("strict"):
        state, _ = jax.jit(env.reset)(key, env.default_params)
        assert jax.jit(env.step)(key, state, 1, env.default_params)[1].reward == 1


def test_the_time_limit_truncates_unless_the_pole_falls_on_that_step():
    env, key = arcade_jax.make("gymnax", name="CartPole-v1"), jax.random.key(0)

    @jax.jit
    def push(params):
        state, _ = env.reset(key, params)
        return jax.lax.scan(lambda s, a: env.step(key, s, a, params), state, jnp.ones(20, int))[1]

    def ending(limit):
        played = push(env.default_params.replace(max_steps_in_episode=limit))
        end = int(played.last.argmax())
        assert played.score[end] == end + 1
        return end + 1, bool(played.terminated[end]), bool(played.truncated[end])

    fall = ending(500)[0]
    assert ending(500) == ending(fall) == (fall, True, False)
    assert ending(fall - 1) == (fall - 1, False, True)


@pytest.mark.parametrize(
    ("name", "message"),
    [("Pendulum-v1", "continuous actions"), ("Cartpole", "did you mean 'CartPole-v1'")],
)
def test_what_cannot_be_played_is_refused(name, message):
    with pytest.raises(arcade_jax.InputError, match=message):
        arcade_jax.make("gymnax", name=name)


def test_the_command_line_trains_resumes_and_evaluates(tmp_path, capsys):
    train = shlex.split(
        "train pong-ppo --env gymnax --options name=CartPole-v1 --params max_steps_in_episode=100 "
        "--num-envs 16 --rollout-steps 16 --minibatches 2 --hidden 16 --optimizer adam "
        "--learning-rate 0.01 --total-steps 2e4 --eval-episodes 20 --final-episodes 20"
    )
    assert main([*train, "--run-dir", str(tmp_path)]) == 0
    assert main(["resume", str(tmp_path), "--total-steps", "6e4"]) == 0
    capsys.readouterr()
    assert main(["eval", str(tmp_path), "--episodes", "20", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert 80 < scores["score_mean"] <= 100
    assert scores["truncated_rate"] > 0.5
