import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import probes
import pytest
from gymnax.wrappers.purerl import FlattenObservationWrapper, LogWrapper
from matplotlib import pyplot

import arcade_jax
from arcade_jax import InputError
from arcade_jax.adapters.gymnax_api import STEP_VALUES
from arcade_jax.adapters.gymnax_env import to_gymnax


def play(env, params, actions):
    def step(state, inputs):
        obs, state, *rest = env.step(inputs[0], state, inputs[1], params)
        return state, (obs, *rest)

    keys = jax.random.split(jax.random.PRNGKey(0), len(actions) + 1)
    state = env.reset(keys[0], params)[1]
    return jax.device_get(jax.lax.scan(step, state, (keys[1:], jnp.array(actions)))[1])


def test_five_values_and_the_last_step_shows_the_next_episode():
    env, params = to_gymnax("corridor", raw=True, step_values=5)
    obs, reward, done, info = play(env, params, [1, 1, 1, 1, 1, 0, 0])
    assert obs.tolist() == [2, 3, 4, 1, 2, 1, 1]
    assert reward.tolist() == info["score"].tolist() == [0, 0, 0, 1, 0, 0, 0]
    assert done.tolist() == (1 - info["discount"]).tolist() == [0, 0, 0, 1, 0, 0, 1]


def test_six_values_tell_the_endings_apart_and_keep_the_final_frame():
    env, params = to_gymnax("corridor", raw=True, step_values=6)
    params = params.replace(max_steps_in_episode=3)
    obs, _, terminated, truncated, info = play(env, params, [1, 1, 1, 1, 0, 0])
    assert obs.tolist() == [2, 3, 1, 2, 1, 1]
    assert info["final_observation"].tolist() == [2, 3, 4, 2, 1, 0]
    assert truncated.tolist() == [0, 0, 1, 0, 0, 0]
    assert terminated.tolist() == [0, 0, 0, 0, 0, 1]


def test_the_games_own_time_limit_truncates_and_starts_vary():
    env, params = to_gymnax("cue", step_values=6, length=9, limit=2)
    obs, _, terminated, truncated, _ = play(env, params, [0] * 100)
    assert truncated.tolist() == [0, 1] * 50
    assert not terminated.any()
    assert 10 < obs[truncated, 0].sum() < 40


def test_no_stacked_frame_outlives_its_episode():
    env, params = to_gymnax("corridor", obs="image", frame_stack=2, step_values=6)
    obs, *_, info = play(env, params, [1] * 5)
    assert obs[:, 1].argmax(axis=1).tolist() == [[1, 2], [2, 3], [3, 4], [1, 1], [1, 2]]
    assert info["final_observation"][3, 1].argmax(axis=0).tolist() == [4, 5]


def test_gymnaxs_wrappers_log_episodes_of_a_dict_made_one_vector():
    env, params = to_gymnax("snake", size=4, view=3)
    env = LogWrapper(FlattenObservationWrapper(env))
    obs, reward, *_, info = play(env, params, [2] * 20)
    space = env.observation_space(params)
    assert (obs.shape[1:], obs.dtype, obs.max()) == (space.shape, np.float32, 1)
    assert space.contains(obs)
    end = info["returned_episode"].argmax()
    assert info["returned_episode_lengths"][end] == end + 1 > 1
    assert info["returned_episode_returns"][end] == pytest.approx(reward[: end + 1].sum())


def test_raw_observations_keep_their_dict():
    env, params = to_gymnax("snake", raw=True)
    obs, _ = jax.eval_shape(env.reset, jax.random.key(0))
    boxes = env.observation_space(params).spaces
    assert {name: (leaf.shape, leaf.dtype) for name, leaf in obs.items()} == {
        name: (box.shape, box.dtype) for name, box in boxes.items()
    }


def test_another_count_of_values_is_refused():
    with pytest.raises(InputError, match="step_values"):
        to_gymnax("cue", step_values=4)


@pytest.mark.parametrize(
    ("game", "keywords", "steps"),
    [
        ("pacman", {}, 3000),
        ("pacman", {"difficulty": 3, "maze_steps": 10}, 255 * 10),
        ("pong", {}, 65_000 // 4),
        ("pong-return", {"balls": 2}, 2 * 600 // 4),
        ("snake", {"size": 4}, 13 * 4 * 16),
        ("platformer", {"levels": "1-1"}, 400 * 24 // 4),
        ("platformer", {"levels": "1-1", "max_steps": 9}, 9),
        ("cue", {"limit": 7}, 7),
        ("cue", {"max_steps_in_episode": 5}, 5),
    ],
)
def test_the_limit_is_an_int_that_bounds_every_episode(game, keywords, steps):
    limit = to_gymnax(game, **keywords)[1].max_steps_in_episode
    assert (type(limit), limit) == (int, steps)


def test_a_limit_that_moves_in_an_unknown_way_cuts_no_episode_short():
    @dataclasses.dataclass(frozen=True)
    class Moving(probes.Corridor):
        def time_limit(self, state, params):
            return state + 1

    arcade_jax.register("moving", Moving)
    env, params = to_gymnax("moving", step_values=5)
    assert play(env, params, [1] * 4)[2].tolist() == [0, 0, 0, 1]


def test_the_games_params_are_attributes_and_the_limit_follows_them_unless_it_was_set():
    params = to_gymnax("pacman")[1]
    shorter = params.replace(maze_steps=50)
    assert shorter.maze_steps == shorter.game.maze_steps == shorter.max_steps_in_episode == 50
    assert params.replace(game=shorter.game).max_steps_in_episode == 50
    assert params.replace(max_steps_in_episode=9).replace(maze_steps=50).max_steps_in_episode == 9
    swept = jax.vmap(lambda level: params.replace(difficulty=level))(jnp.arange(2, 4))
    assert swept.max_steps_in_episode.tolist() == [3000, 255 * 3000]
    with pytest.raises(InputError, match="did you mean 'difficulty'"):
        params.replace(dificulty=1)


@pytest.mark.parametrize("step_values", [5, 6])
def test_gymnaxs_own_methods_agree_with_the_step_without_reset(step_values):
    env, params = to_gymnax("corridor", obs="image", frame_stack=2, step_values=step_values)
    key, short = jax.random.key(0), params.replace(max_steps_in_episode=2)
    obs, state = env.reset(key, params)
    for time in range(1, 5):
        np.testing.assert_array_equal(env.get_obs(state, params), obs)
        obs, state, reward, done, info = env.step_env(key, state, 1, params)
        assert (state.time, obs[1].argmax(axis=0).tolist()) == (time, [time, time + 1])
        assert done == env.is_terminal(state, params) == reward == (time == 4)
        assert env.discount(state, params) == info["discount"] == 1 - done
        assert env.is_truncated(state, short) == (time in (2, 3))
        assert env.is_terminal(state, short) == (time >= (2 if step_values == 5 else 4))
    figure, axes = env.render(state, params)
    pyplot.close(figure)
    assert axes.images[0].get_array()[0, :, 0].argmax() == 10


def test_the_state_space_holds_the_state():
    env, params = to_gymnax("snake", size=4, view=3)
    space, state = env.state_space(params), env.reset(jax.random.key(0), params)[1]
    assert space.contains(state)
    assert list(space.spaces) == ["time", "game"]
    assert space.spaces["game"].spaces["fed_at"].dtype == state.game.fed_at.dtype


def test_it_works_under_strict_and_64_bit_settings():
    with (
        jax.enable_x64(),
        jax.default_prng_impl("rbg"),
        jax.numpy_rank_promotion("raise"),
        jax.numpy_dtype_promotion("strict"),
    ):
        env, params = to_gymnax("corridor", step_values=5, max_steps_in_episode=3)
        obs, _, done, _ = play(env, params.replace(limit=5), [1] * 4)
    assert (obs.dtype, done.tolist()) == (np.float32, [0, 0, 1, 0])


@pytest.mark.skipif(STEP_VALUES != 5, reason="rejax needs gymnax 0.0.9")
def test_rejax_learns():
    rejax = pytest.importorskip("rejax")
    env, params = to_gymnax("cue")
    ppo = rejax.PPO.create(
        env=env,
        env_params=params,
        agent_kwargs={"hidden_layer_sizes": (8,)},
        num_envs=16,
        num_steps=8,
        num_epochs=1,
        num_minibatches=2,
        learning_rate=0.03,
        total_timesteps=4096,
        eval_freq=4096,
        skip_initial_evaluation=True,
    )
    _, (_, returns) = jax.jit(ppo.train)(jax.random.PRNGKey(0))
    assert returns[-1].mean() > 0.9
