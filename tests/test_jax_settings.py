"""Every game and learner under JAX's strictness and 64-bit settings."""

import contextlib
import dataclasses

import chex
import jax
import jax.numpy as jnp
import numpy as np
import probes
import pytest
from probes import build_learner

import arcade_jax
from arcade_jax.config import overrides
from arcade_jax.envs.arrays import at
from arcade_jax.envs.env import blank
from arcade_jax.envs.game import GameEnv
from arcade_jax.envs.rewards import Reward
from arcade_jax.rl.evaluation import play_episodes
from arcade_jax.rl.replay import Replay
from arcade_jax.world_model import quality
from arcade_jax.world_model.dream_env import DreamParams, find_starts
from arcade_jax.world_model.dream_policy import DreamPolicy
from arcade_jax.world_model.dreaming import compare_returns

slow = pytest.mark.slow

STRICT = dict(jax_numpy_rank_promotion="raise", jax_numpy_dtype_promotion="strict")
X64 = dict(jax_enable_x64=True)
# Settings that do not hide each other's faults share a trace.
STRICTEST = (STRICT | X64) | dict(
    jax_default_prng_impl="rbg", jax_legacy_prng_key="error", jax_debug_key_reuse=True
)
OTHERS = {
    "strict": STRICT | dict(jax_default_prng_impl="unsafe_rbg", jax_check_tracer_leaks=True),
    "legacy keys": X64 | dict(jax_threefry_partitionable=False, jax_legacy_prng_key="allow"),
}

OBSERVATIONS = {
    "pacman": ("features", "grid", "pixels", "places"),
    "pong": ("state", "pixels"),
    "pong-return": ("pixels", "state"),
    "platformer": ("tiles", "pixels"),
    "snake": ("egocentric", "features", "grid", "pixels"),
}
ENVS = [
    *(
        pytest.param(name, dict(obs=obs), id=f"{name}-{obs}", marks=() if obs == kinds[0] else slow)
        for name, kinds in OBSERVATIONS.items()
        for obs in kinds
    ),
    pytest.param("snake", dict(obs="grid", actions="relative", frame_stack=5), id="deep-stack"),
]

TINY = dict(
    env="snake",
    obs="features",
    hidden=4,
    num_envs=4,
    rollout_steps=8,
    minibatches=2,
    total_steps=320,
)
CNN = dict(network="cnn", channels=(4, 2), kernels=(4, 3), strides=(2, 1))
CURIOUS = dict(curiosity_weight=1, curiosity_layers=(4, 4))
ONLINE = dict(
    learner="dream-online",
    memory_size=4,
    model_hidden=4,
    model_channels=2,
    window_length=3,
    window_count=4,
    death_weight=2,
    horizon=2,
    dream_starts=4,
    real_envs=2,
    round_steps=4,
    round_model_updates=1,
    round_agent_updates=1,
    replay_capacity=64,
)
LEARNERS = {
    "ppo": dict(recurrent=4, previous_actions=2, optimizer="muon", **CURIOUS)
    | dict(env="pong", obs="state", curriculum="schedule", stages=(0, 1), stage_starts=(0, 0.1)),
    "dqn": dict(learner="dqn", obs="grid", frame_stack=2, double=True, dueling=True, n_step=3)
    | dict(batch_size=8, warm_up_steps=0, replay_capacity=256, reward_scaling="clip", **CNN),
    "pqn": dict(learner="pqn", layer_norm=True, optimizer="rmsprop", reward_scaling="standardize")
    | dict(curriculum="mixed", stage_param="patience", stages=(1, 2)),
    "per-action": dict(env="pacman", network="per_action", curriculum="adaptive", stages=(0, 1)),
    "centroids": dict(env="pong", obs="pixels", network="centroids", strips=0.5, greedy=True),
    "levels": dict(env="platformer", obs="pixels", compute_dtype="bfloat16", **CNN)
    | dict(curriculum="levels", extra_levels="generated:count=1", subtract_background=True),
    "dream-rows": ONLINE | dict(env="pacman"),
    "dream-images": ONLINE | dict(obs="pixels", options=dict(size=4), compute_dtype="bfloat16"),
}
QUICK = ("ppo", "dqn", "pqn")


@contextlib.contextmanager
def under(settings):
    """Sets them for the whole process, as a user does."""
    before = {name: getattr(jax.config, name) for name in settings}
    try:
        for name, value in settings.items():
            jax.config.update(name, value)
        yield
    finally:
        for name, value in before.items():
            jax.config.update(name, value)


def traced(function, settings):
    """The shapes and dtypes of what `function(key)` gives, keys aside."""
    with under(settings):
        legacy = settings.get("jax_legacy_prng_key") == "allow"
        key = jax.random.PRNGKey(0) if legacy else jax.random.key(0)
        return jax.jit(lambda key: function(key)).trace(key).out_info


def assert_same_types(function, settings):
    chex.assert_trees_all_equal_shapes_and_dtypes(traced(function, settings), traced(function, {}))


def without_keys(tree):
    return jax.tree.map_with_path(
        lambda path, leaf: None if jax.tree_util.keystr(path).endswith(".key") else leaf, tree
    )


def play(env, steps):
    """Under `vmap` of `jit`, which batches the rules after their own trace has ended."""
    reset = jax.vmap(jax.jit(lambda key: env.reset(key, env.default_params)))
    step = jax.vmap(jax.jit(lambda *arguments: env.step(*arguments, env.default_params)))
    actions = np.random.default_rng(0).integers(env.num_actions, size=(steps, 2))

    def advance(states, inputs):
        return step(jax.random.split(inputs[0]), states, inputs[1])

    def run(key):
        keys = jax.random.split(key, steps + 2)
        start = reset(keys[:2])
        states, timesteps = jax.lax.scan(advance, start[0], (keys[2:], actions))
        return start, states, timesteps, env.render(at(states, 0))

    return run


def learn(settings):
    """An update, and all that is done with the policy that it gives."""

    def run(key):
        learner, inputs = build_learner(overrides.from_settings(TINY | settings))
        keys = jax.random.split(key, 4)
        first = learner.init(keys[0], inputs)
        state, metrics = learner.update(first, inputs)
        policy = learner.export(state, inputs)
        carry, obs = policy.initial_carry(), at(blank(policy.env.observation_spec, 1), 0)
        return (
            without_keys((first, state)),
            metrics,
            play_episodes(keys[1], policy, 2),
            policy.act(keys[2], carry, obs),
            policy.predict(carry, obs),
            judge_model(keys[3], learner, policy) if isinstance(policy, DreamPolicy) else None,
        )

    return run


def judge_model(key, learner, policy):
    keys, model, weights = jax.random.split(key, 3), learner.model, policy.weights["model"]
    replay = Replay.empty(learner.fit.specs, rows=32, envs=1).replace(filled=jnp.int32(32))
    dream = DreamParams(weights, find_starts(model, weights, keys[0], replay))
    return quality.measure(model, weights, keys[1], replay), compare_returns(keys[2], policy, dream)


def assert_same_run(function, settings):
    def result():
        return jax.device_get(jax.jit(lambda key: function(key))(jax.random.key(0)))

    with under(settings):
        theirs = result()
    chex.assert_trees_all_equal(theirs, result(), strict=True)


@pytest.mark.parametrize(("name", "options"), ENVS)
def test_a_game_keeps_its_types(name, options):
    assert_same_types(play(arcade_jax.make(name, **options), 1), STRICTEST)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else slow) for name in LEARNERS]
)
def test_a_learner_keeps_its_types(name):
    assert_same_types(learn(LEARNERS[name]), STRICTEST)


@slow
def test_seeds_side_by_side_learn_a_users_game_that_is_not_strict():
    run = learn(dict(env="cue", obs="vector"))  # it draws with `jax.random`
    shapes = traced(lambda key: jax.vmap(run)(jax.random.split(key))[0][1].weights, STRICTEST)
    assert {leaf.dtype for leaf in jax.tree.leaves(shapes)} == {np.dtype(np.float32)}


@slow
@pytest.mark.parametrize("settings", OTHERS.values(), ids=OTHERS)
def test_the_other_settings_change_no_type(settings):
    games = [play(arcade_jax.make(name), 1) for name in OBSERVATIONS]
    learners = [learn(LEARNERS[name]) for name in QUICK]
    for function in (*games, *learners):
        assert_same_types(function, settings)


@slow
@pytest.mark.parametrize("name", OBSERVATIONS)
def test_a_key_gives_the_same_trajectory_in_64_bit_mode(name):
    assert_same_run(play(arcade_jax.make(name), 300), STRICT | X64 | dict(jax_debug_nans=True))


@slow
@pytest.mark.parametrize("name", QUICK)
def test_a_key_gives_the_same_weights_in_64_bit_mode(name):
    assert_same_run(learn(LEARNERS[name]), STRICT | X64 | dict(jax_debug_nans=True))


def test_check_env_passes():
    with under(STRICTEST):
        arcade_jax.check_env(arcade_jax.make("snake", obs="features", size=3), steps=30)


@pytest.mark.parametrize("name", OBSERVATIONS)
def test_a_games_own_methods_take_64_bit_actions(name):
    game = arcade_jax.make(name).game

    def run(key):
        state = game.reset(key, game.default_params)
        state, reward = game.step(key, state, jnp.ones((), int), game.default_params)
        return state, reward, game.status(state).progress

    assert_same_types(run, STRICTEST)


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("pacman", lambda state: state.elroy),
        ("platformer", lambda state: state.world.player.height),
    ],
)
def test_a_strict_reward_can_read_the_state(name, read):
    env = GameEnv(arcade_jax.make(name).game, reward=Reward("own", lambda t: read(t.state)))
    assert traced(play(env, 1), STRICTEST)[2].reward.dtype == np.float32


@dataclasses.dataclass(frozen=True)
class Precise(probes.Corridor):
    """It is made for 64-bit mode."""

    def reset(self, key, params):
        return jnp.float64(1)

    def step(self, key, state, action, params):
        return state + action.astype(state.dtype), 0

    def time_limit(self, state, params):
        return jnp.int64(30)


def test_a_users_game_keeps_the_users_settings():
    def step(env):
        params = env.default_params
        return lambda key: env.step(key, env.reset(key, params)[0], 1, params)[0].game

    assert traced(step(GameEnv(Precise())), STRICT | X64).dtype == np.float64
    with pytest.raises(ValueError, match="no available implicit dtype promotion"):
        traced(step(arcade_jax.make("cue")), STRICT)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("snake", dict(size=5, view=3)),
        ("pong", dict(size=40, frame_skip=2)),
        ("pong-return", dict(frame_skip=2)),
        ("platformer", dict(actions=7, frame_skip=2)),
    ],
)
def test_options_may_be_numpy_integers(name, options):
    plain = arcade_jax.make(name, **options).game
    game = type(plain)(**{option: np.uint8(value) for option, value in options.items()})
    assert repr(game) == repr(plain)


def test_a_frame_stack_may_be_a_numpy_integer():
    game = arcade_jax.make("snake", obs="grid").game
    assert repr(GameEnv(game, np.int64(2))) == repr(GameEnv(game, 2))
