"""This package's side of each benchmark."""

import tempfile
from pathlib import Path
from typing import Any

import jax
import numpy as np

from arcade_jax.bench.timing import Result, count_flop, measure, measure_env
from arcade_jax.config import overrides, presets
from arcade_jax.config.schema import Config
from arcade_jax.envs.arrays import at
from arcade_jax.envs.env import Tree, blank, bytes_each
from arcade_jax.envs.factory import build_env, make
from arcade_jax.evaluation.scoring import evaluate
from arcade_jax.hardware import devices
from arcade_jax.learners.algorithm import Algorithm
from arcade_jax.learners.base import learner_of
from arcade_jax.rl.replay import Replay, frame_spec
from arcade_jax.storage.folder import RunFolder
from arcade_jax.storage.policies import load_policy
from arcade_jax.training.policy_runner import PolicyRunner
from arcade_jax.training.program import Program


def env(game: str, obs: str, num_envs: int, **options: Any) -> Result:
    """Random play in a scan."""
    made = make(game, obs=obs, **options)
    size = bytes_each(made.observation_spec)
    return {"num_envs": num_envs, "observation_bytes": size} | measure_env(
        made.reset,
        lambda key, before, action, params: made.step(key, before[0], action, params),
        made.default_params,
        num_actions=made.num_actions,
        num_envs=num_envs,
    )


def rendering(game: str, num_envs: int) -> Result:
    """Drawing a batch of pictures."""
    made = make(game)
    keys = jax.random.split(jax.random.key(0), num_envs)
    states, _ = jax.jit(jax.vmap(made.reset, (0, None)))(keys, made.default_params)
    render = jax.jit(jax.vmap(made.render))
    return {"num_envs": num_envs, "unit": "frames"} | measure(lambda: render(states), num_envs)


def training(preset: str, **settings: Any) -> Result:
    """A preset's compiled chunk."""
    return chunk(resolve(preset, **settings))


def resolve(preset: str, **settings: Any) -> Config:
    """The config that `train` would use here."""
    devices.start()
    sized = presets.resolve(preset, accelerator=devices.has_accelerator())
    return overrides.override(sized, settings)


def chunk(config: Config) -> Result:
    """Rollouts and updates, with no evaluation."""
    learner = learner_of(config)
    return {"num_envs": config.learning.num_envs} | updates(learner, learner.inputs, config)


def updates(learner: Algorithm, inputs: Any, config: Config) -> Result:
    """Any learner's updates, on the devices that the runner would use."""
    seeds, mesh = range(config.run.seeds), devices.mesh(learner, config.run.devices)
    steps = config.run.log_every if devices.has_accelerator() else min(config.run.log_every, 2**18)
    program, states = Program(learner, inputs, seeds, mesh, steps), None
    count = program.chunk

    def call() -> None:
        nonlocal states
        start = states or program.start().result()
        states, _ = program.advance(start, [{} for _ in seeds], [count for _ in seeds])

    state = jax.eval_shape(learner.init, jax.random.key(0), inputs)
    flop = count_flop(learner.update, state, inputs) / learner.steps_per_update
    speed = measure(call, count * learner.steps_per_update * len(seeds))
    return {"devices": mesh.size, "flop_each": flop, **speed}


def evaluation(policy: str, episodes: int) -> Result:
    """`evaluate` of a shipped policy."""
    loaded = load_policy(policy)
    return {"unit": "episodes"} | measure(lambda: evaluate(loaded, episodes=episodes), episodes)


def saving(preset: str) -> Result:
    """One save of a run: its whole state and its policies."""
    config = resolve(preset)
    with tempfile.TemporaryDirectory() as path:
        learner = learner_of(config)
        runner = PolicyRunner(learner, learner.inputs, RunFolder(Path(path), config))
        with runner.starting():
            pass
        seconds = 1 / measure(runner.save, 1)["per_second"]
    return {"seconds": seconds, "share_of_training": seconds / config.run.save_seconds}


def replay(preset: str, capacity: int, *, envs: int = 16, steps: int = 100) -> Result:
    """A full ring: each step adds a frame of each env, and samples one of the preset's batches."""
    config = resolve(preset)
    made, _ = build_env(config.game)
    specs, rows = frame_spec(made.game.observation_spec, made.num_actions), capacity // envs

    def sample(ring: Replay, key: jax.Array) -> Tree:
        keys = jax.random.split(key, config.learning.batch_size)
        return ring.read(
            ring.draw_evenly(keys, length=made.frame_stack + config.learning.n_step), specs
        )

    def step(carry: Tree, key: jax.Array) -> tuple[Tree, None]:
        ring = carry[0].insert(at(carry[1], np.s_[:1, :envs]), specs)
        return jax.lax.optimization_barrier((ring, sample(ring, key))), None

    keys = jax.random.split(jax.random.key(0), steps)
    ring = Replay.empty(specs, rows=rows, envs=envs).replace(filled=np.int32(rows))
    carry = ring, sample(ring, keys[0])
    run = jax.jit(lambda carry: jax.lax.scan(step, carry, keys)[0], donate_argnums=0)

    def call() -> Tree:
        nonlocal carry
        carry = run(carry)
        return carry

    return measure(call, steps)


def gradient(preset: str, *, in_scan: bool, batch: int, steps: int = 2) -> Result:
    """Gradient steps of a preset's network, inside one scan or called one by one from Python."""
    config = resolve(preset)
    made, _ = build_env(config.game)
    network = learner_of(config).network
    weights = jax.jit(network.initial_weights, static_argnums=1)(jax.random.key(0), made)
    draw = np.random.default_rng(0).integers
    obs = jax.tree.map(
        lambda leaf: jax.device_put(draw(2, size=(batch, *leaf.shape[1:])).astype(leaf.dtype)),
        blank(made.observation_spec, 1),
    )

    def gradient_step(weights: Tree, obs: Tree) -> Tree:
        def loss(weights: Tree) -> jax.Array:
            logits, value = network.run(weights, obs)
            return (logits**2).mean() + (value**2).mean()

        return jax.tree.map(lambda w, g: w - 1e-4 * g, weights, jax.grad(loss)(weights))

    def scanned(weights: Tree, obs: Tree) -> Tree:
        return jax.lax.scan(lambda w, _: (gradient_step(w, obs), None), weights, length=steps)[0]

    step = jax.jit(
        scanned if in_scan else gradient_step, compiler_options=devices.compiler_options()
    )
    result = measure(lambda: step(weights, obs), batch * (steps if in_scan else 1))
    return result | {
        "unit": "samples",
        "flop_each": count_flop(gradient_step, weights, obs) / batch,
    }
