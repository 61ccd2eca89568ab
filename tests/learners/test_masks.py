"""Every learner, policy, export and adapter obeys a game's action mask."""

import dataclasses

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from probes import SMALL_MODEL, Cue, blank_policy, late, small_learner

import arcade_jax
from arcade_jax import InputError, rl
from arcade_jax.adapters.gymnax_env import to_gymnax
from arcade_jax.gym import register
from arcade_jax.rl.replay import Frames, Replay
from arcade_jax.rl.rollout import Games

KEY = jax.random.key(0)


@dataclasses.dataclass(frozen=True)
class Gated(Cue):
    """Of two further actions, which are never right, the cue forbids one."""

    action_names = ("zero", "one", "not with zero", "not with one")

    def action_mask(self, state):
        return jnp.arange(4) != 2 + state["cue"]


arcade_jax.register("gated", Gated)
register("Probe/Gated-v0", "gated")

Q = dict(final_epsilon=0.3, batch_size=64, warm_up_steps=0, reward_scaling="none")
ONLINE = dict(real_envs=8, round_steps=16, round_model_updates=20, round_agent_updates=4)
LEARNERS = {
    "ppo": {},
    "dqn": Q | dict(learner="dqn", dueling=True, double=True, n_step=2),
    "pqn": Q | dict(learner="pqn"),
    "dream": pytest.param(
        SMALL_MODEL | ONLINE | dict(learner="dream-online"), marks=pytest.mark.slow
    ),
}


@pytest.mark.parametrize("settings", LEARNERS.values(), ids=LEARNERS)
def test_a_learner_tries_every_allowed_action_and_no_other(monkeypatch, settings):
    tried, step = np.zeros((2, 4), int), Games.step

    def note(allowed, actions):
        np.add.at(tried, (np.int32(allowed[np.arange(len(actions)), actions]), actions), 1)

    def step_and_note(games, keys, env, params_of, actions):
        jax.debug.callback(note, games.timestep.action_mask, actions)
        return step(games, keys, env, params_of, actions)

    monkeypatch.setattr(Games, "step", step_and_note)
    learner, inputs = small_learner(env="gated", total_steps=128 * 50, **settings)
    state = jax.jit(learner.init)(KEY, inputs)
    _, metrics = jax.lax.scan(lambda s, _: learner.update(s, inputs), state, length=50)
    jax.effects_barrier()
    assert not tried[0].any()
    assert tried[1].all()
    assert late(metrics, "train/success") > 0.75


@pytest.mark.parametrize("double", [False, True])
def test_dqn_bootstraps_from_the_best_allowed_action(double):
    learner, _ = small_learner(env="gated", learner="dqn", gamma=0.5, double=double)
    weights = jax.tree.map(jnp.zeros_like, learner.initial_weights(KEY))
    weights["policy_head"]["bias"] = jnp.float32([1, 2, 8, 4])
    allowed = np.array([[[1, 1, 1, 1]] * 2, [[1, 1, 0, 1], [1, 1, 1, 0]]], bool)
    nothing, specs = np.zeros((2, 2), bool), learner.buffer.specs
    frames = Frames(np.zeros((2, 2, 3)), 0 * nothing, 0.0 * nothing, nothing, nothing, allowed)
    replay = Replay.empty(specs, rows=2, envs=2).insert(frames, specs)
    sample = learner.buffer.read(replay, np.arange(4).reshape(2, 2))
    assert learner.target(weights, weights, sample).tolist() == [2, 4]


def test_exploration_is_uniform_over_what_is_allowed():
    uniform = np.float32([0, 1 - 2**-24, *np.random.default_rng(0).random(30_000)])
    allowed = np.tile([False, True, True, False, True, False], (len(uniform), 1))
    values = np.tile(np.float32([-1e9, 0, 1, -1e9, 0, -1e9]), (len(uniform), 1))
    counts = np.bincount(rl.epsilon_greedy(uniform, values, 0.6, allowed), minlength=6)
    np.testing.assert_allclose(counts / len(uniform), [0, 0.2, 0.6, 0, 0.2, 0], rtol=0.05)


def test_a_policy_and_its_export_need_the_mask_and_obey_it(tmp_path):
    policy = blank_policy(small_learner(env="gated", greedy=True)[0].run)
    weights = jax.tree.map(jnp.zeros_like, policy.weights)
    weights["policy_head"]["bias"] = jnp.float32([1, 2, 8, 4])
    policy, obs = policy.replace(weights=weights), np.zeros(3, np.float32)
    with pytest.raises(InputError, match="pass action_mask"):
        policy.act(KEY, policy.initial_carry(), obs)
    allowed = np.array([[1, 1, 0, 1], [1, 1, 0, 0]], bool)
    assert policy.act(KEY, policy.initial_carry(), obs, action_mask=allowed[0])[1] == 3
    assert policy.predict(policy.initial_carry(), obs, action_mask=allowed[0])[0][2] == 0

    exported = jax.export.deserialize(
        bytearray(arcade_jax.export(policy, tmp_path / "a").read_bytes())
    )
    keys, carry, obs = np.zeros((2, 2), np.uint32), np.zeros((2, 0), "f"), np.zeros((2, 3), "f")
    assert exported.call(keys, carry, obs, np.ones(2, bool), allowed)[1].tolist() == [3, 1]


def test_masked_pacman_cannot_reverse_and_other_games_have_no_mask():
    def turned(**options):
        env = arcade_jax.make("pacman", **options)
        state, timestep = env.reset(KEY, env.default_params)
        state, _ = jax.jit(env.step)(KEY, state, 3, env.default_params)
        return timestep.action_mask, int(state.game.heading)

    (none, reversed_), (allowed, kept) = turned(), turned(masked=True)
    assert (none, reversed_) == (None, 3)
    assert (allowed.tolist(), kept) == ([False, False, True, False], 2)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_gymnasium_passes_on_the_mask_of_the_observation_that_it_gives(mode):
    envs = gymnasium.make_vec("Probe/Gated-v0", 8, autoreset_mode=mode)
    obs, info = envs.reset(seed=0)
    for _ in range(4):
        expected = np.arange(4) != 2 + obs[:, :1]
        np.testing.assert_array_equal([info["action_mask"], envs.action_masks()], [expected] * 2)
        obs, *_, info = envs.step(np.zeros(8, int))
    env = gymnasium.make("Probe/Gated-v0")
    obs, info = env.reset(seed=0)
    drawn = {env.action_space.sample(info["action_mask"]) for _ in range(100)}
    assert drawn == set(np.flatnonzero(env.unwrapped.action_masks())) == {0, 1, 3 - obs[0]}


def test_gymnax_passes_on_the_mask_of_the_observation_that_it_gives():
    env, params = to_gymnax("gated")
    keys = jax.random.split(KEY, (2, 16))
    _, states = jax.vmap(env.reset, (0, None))(keys[0], params)
    obs, states, *_, info = jax.vmap(env.step, (0, 0, None, None))(keys[1], states, 0, params)
    np.testing.assert_array_equal(info["action_mask"], np.arange(4) != 2 + obs[:, :1])
    np.testing.assert_array_equal(jax.vmap(env.action_mask)(states), info["action_mask"])
