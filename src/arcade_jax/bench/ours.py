"""This package's side of each benchmark."""

from typing import Any

import jax
import numpy as np

from arcade_jax import registry
from arcade_jax.bench.timing import measure, measure_env
from arcade_jax.config import presets
from arcade_jax.envs.arrays import at
from arcade_jax.envs.env import Tree, blank
from arcade_jax.nets.actor_critic import build_network
from arcade_jax.rl.replay import Replay, frame_spec
from arcade_jax.run import devices
from arcade_jax.run.assembly import build_env, build_learner
from arcade_jax.run.program import CHUNK, Program


def env(game: str, obs: str, **options: Any) -> dict[str, float]:
    """Random play in 1,024 envs on a CPU; on an accelerator, in as many as fill it."""
    made = registry.make(game, obs=obs, **options)
    images = any(spec.is_image for spec in jax.tree.leaves(made.observation_spec))
    num_envs = (2**15 if images else 2**20) if devices.has_accelerator() else 1024
    return {"num_envs": num_envs} | measure_env(
        made.reset,
        lambda key, before, action, params: made.step(key, before[0], action, params),
        made.default_params,
        num_actions=made.num_actions,
        num_envs=num_envs,
    )


def training(preset: str) -> dict[str, float]:
    """The runner's compiled chunk: rollouts and updates, with no evaluation."""
    devices.start()
    config = presets.resolve(preset, accelerator=devices.has_accelerator())
    learner, inputs = build_learner(config)
    program = Program(learner, inputs, [0], devices.mesh(learner, None))
    count = min(max(config.run.log_every // learner.steps_per_update, 1), CHUNK)
    states = None

    def call() -> None:
        nonlocal states
        states, _ = program.advance(states or program.start().result(), [{}], [count])

    speed = measure(call, count * learner.steps_per_update)
    return {"num_envs": config.learning.num_envs} | speed


def replay(preset: str, capacity: int, *, envs: int = 16, steps: int = 100) -> dict[str, float]:
    """A full ring: each step adds a frame of each env, and samples one of the preset's batches."""
    config = presets.resolve(preset, accelerator=devices.has_accelerator())
    made, _ = build_env(config.game)
    specs, rows = frame_spec(made.game.observation_spec, made.num_actions), capacity // envs
    sizes = {"length": made.frame_stack + config.q.n_step, "count": config.q.batch_size}

    def sample(ring: Replay, key: jax.Array) -> Tree:
        return ring.sample(key, specs, **sizes)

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


def gradient(preset: str, *, in_scan: bool, batch: int = 128, steps: int = 2) -> dict[str, float]:
    """Gradient steps of a preset's network, inside one scan or called one by one from Python."""
    config = presets.resolve(preset, accelerator=devices.has_accelerator())
    made, _ = build_env(config.game)
    network = build_network(config, made)
    weights = jax.jit(network.initial_weights, static_argnums=1)(jax.random.key(0), made)
    draw = np.random.default_rng(0).integers
    obs = jax.tree.map(
        lambda leaf: jax.device_put(draw(2, size=(batch, *leaf.shape[1:])).astype(leaf.dtype)),
        blank(made.observation_spec, 1),
    )

    def descend(weights: Tree, obs: Tree) -> Tree:
        def loss(weights: Tree) -> jax.Array:
            logits, value = network.run(weights, obs)
            return (logits**2).mean() + (value**2).mean()

        return jax.tree.map(lambda w, g: w - 1e-4 * g, weights, jax.grad(loss)(weights))

    def scanned(weights: Tree, obs: Tree) -> Tree:
        return jax.lax.scan(lambda w, _: (descend(w, obs), None), weights, length=steps)[0]

    step = jax.jit(scanned if in_scan else descend, compiler_options=devices.compiler_options())
    return measure(lambda: step(weights, obs), batch * (steps if in_scan else 1))
