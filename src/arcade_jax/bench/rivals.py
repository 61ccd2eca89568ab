"""rejax beside this package's learners: the same game, network and settings, and a race."""

import tempfile
import time
from typing import Any

import jax
import numpy as np
import optax

from arcade_jax.bench import ours
from arcade_jax.bench.timing import Result, measure
from arcade_jax.config import overrides, presets
from arcade_jax.config.schema import Config
from arcade_jax.envs.arrays import select
from arcade_jax.envs.env import Tree
from arcade_jax.hardware import devices
from arcade_jax.training.runs import train

_SHARED = dict(optimizer="adam", reward_scaling="none", hidden=(64, 64), total_steps=10**8)
SETTINGS: dict[str, dict[str, Any]] = {
    # rejax gives the actor and the critic a network each, and its Q-networks are always 64 x 64.
    "ppo": dict(num_envs=512, rollout_steps=32, minibatches=8, hidden=(), head_hidden=(64, 64)),
    "pqn": dict(num_envs=512, rollout_steps=32, minibatches=8, layer_norm=True),
    "dqn": dict(num_envs=256, rollout_steps=1, minibatches=1, batch_size=512, double=True),
}
_STEPS_A_CALL = 2**17

RACE_TARGET = 0.5
"""The share of Pac-Man's mazes to clear, greedily, over 1,000 fresh episodes."""
RACE_STEPS = 2_500_000
# The best of 13 settings of its rate, network, activation, batch, discount and normalisation.
REJAX_RACE: dict[str, Any] = dict(
    total_steps=40_000_000,
    hidden=(64, 64),
    activation="swish",
    learning_rate=1e-3,
    num_envs=512,
    num_steps=32,
    num_minibatches=16,
    gamma=0.98,
    gae_lambda=0.8,
    ent_coef=0.01,
    normalize_observations=True,
)


def our_learner(learner: str, game: str) -> Result:
    """The runner's compiled chunk."""
    devices.start()
    return ours.chunk(_config(learner, game))


def rejax_learner(learner: str, game: str) -> Result:
    """The training iteration of rejax in a compiled loop, on the game's gymnax adapter."""
    import rejax

    config = _config(learner, game)
    learning = config.learning
    options: dict[str, Any] = {"agent_kwargs": {"activation": "relu"}}
    if learner == "dqn":
        options |= dict(
            num_epochs=learning.minibatches,
            batch_size=config.learning.batch_size,
            buffer_size=config.learning.replay_capacity,
            fill_buffer=config.learning.warm_up_steps,
            target_update_freq=config.learning.target_period * learning.num_envs,
            polyak=0.0,
        )
    else:
        options |= dict(
            num_epochs=learning.epochs,
            num_steps=learning.rollout_steps,
            num_minibatches=learning.minibatches,
        )
    algorithm = rejax.get_algo(learner).create(
        **_as_gymnax(config),
        **options,
        num_envs=learning.num_envs,
        max_grad_norm=learning.max_gradient_norm,
    )
    count, state = _STEPS_A_CALL // learning.steps_per_update, None
    run = jax.jit(lambda state: _iterate(algorithm, state, count), donate_argnums=0)

    def call() -> Tree:
        nonlocal state
        state = run(state or jax.jit(algorithm.init_state)(jax.random.key(0)))
        return state

    return measure(call, _STEPS_A_CALL)


def our_race(seed: int) -> Result:
    """`pacman-ppo`, cut to a length that reaches the target, through `train`."""
    with tempfile.TemporaryDirectory() as folder:
        result = train("pacman-ppo", run_dir=folder, seed=seed, total_steps=RACE_STEPS, quiet=True)
    return _finish(result.seconds, result.evaluations[0]["success_rate"])


def rejax_race(seed: int, **changes: Any) -> Result:
    """The PPO of rejax on `pacman-ppo`'s game and rewards, with a rate that falls to 0."""
    import rejax

    began, settings = time.perf_counter(), REJAX_RACE | changes
    updates = settings.pop("total_steps") // (settings["num_envs"] * settings["num_steps"])
    rate = optax.linear_schedule(
        settings.pop("learning_rate"), 0, updates * settings["num_minibatches"]
    )
    network = {
        "hidden_layer_sizes": settings.pop("hidden"),
        "activation": settings.pop("activation"),
    }
    algorithm = rejax.PPO.create(
        **_as_gymnax(presets.resolve("pacman-ppo", accelerator=False)),
        **settings,
        agent_kwargs=network,
        learning_rate=rate,
        num_epochs=1,
        normalize_rewards=True,
    )
    keys = jax.random.split(jax.random.key(seed))
    state = jax.jit(lambda key: _iterate(algorithm, algorithm.init_state(key), updates))(keys[0])
    outcome = jax.tree.map(float, jax.jit(lambda state: _play(algorithm, state, keys[1]))(state))
    return _finish(time.perf_counter() - began, outcome.pop("success")) | outcome


def _finish(seconds: float, success: float) -> Result:
    verdict = "reached" if success >= RACE_TARGET else "MISSED"
    return {"seconds": seconds, "success": success, "note": f"{success:.1%} cleared: {verdict}"}


def _config(learner: str, game: str) -> Config:
    return overrides.from_settings(_SHARED | SETTINGS[learner] | {"learner": learner, "env": game})


def _as_gymnax(config: Config) -> dict[str, Any]:
    from arcade_jax.adapters.gymnax_env import to_gymnax

    changes: dict[str, Any] = config.game.params
    env, params = to_gymnax(config.game.env, step_values=5, **changes)
    return {"env": env, "env_params": params}


def _iterate(algorithm: Any, state: Tree, count: int) -> Tree:
    return jax.lax.fori_loop(0, count, lambda _, state: algorithm.train_iteration(state), state)


def _play(algorithm: Any, state: Tree, key: jax.Array, episodes: int = 1000) -> Tree:
    """The mean outcome of first episodes, with the likeliest actions of rejax's actor."""
    params = algorithm.env_params

    def step(loop: Tree) -> Tree:
        key, obs, games, over, outcome = loop
        if algorithm.normalize_observations:
            obs = algorithm.normalize_obs(state.obs_rms_state, obs)
        policy = algorithm.actor.apply(state.actor_ts.params, obs, method="_action_dist")
        keys = jax.random.split(key, episodes + 1)
        obs, games, _, done, info = algorithm.vmap_step(keys[1:], games, policy.mode(), params)
        outcome = select(over, outcome, {name: info[name] for name in outcome})
        return keys[0], obs, games, over | done, outcome

    start = algorithm.vmap_reset(jax.random.split(jax.random.fold_in(key, 0), episodes), params)
    nobody = np.zeros(episodes, bool)
    loop: Tree = key, *start, nobody, {"success": nobody, "progress": nobody.astype(np.float32)}
    return jax.tree.map(np.mean, jax.lax.while_loop(lambda loop: ~loop[3].all(), step, loop)[4])
