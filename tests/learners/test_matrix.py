"""Every learner on every game and observation."""

import chex
import jax
import numpy as np
import pytest
from probes import OBSERVATIONS, build_learner

from arcade_jax.config import overrides, presets
from arcade_jax.envs.arrays import at
from arcade_jax.envs.env import blank
from arcade_jax.world_model import Windows
from arcade_jax.world_model.quality import open_loop
from arcade_jax.world_model.recording import recorded_spec

KEY = jax.random.key(0)
CASES = [(env, obs) for env, kinds in OBSERVATIONS.items() for obs in kinds]
LEARNERS = ("ppo", "dqn", "pqn")
TINY = dict(hidden=4, num_envs=4, rollout_steps=8, minibatches=1, batch_size=8, warm_up_steps=0)


def build(learner, env, obs):
    settings = TINY | dict(learner=learner, env=env, obs=obs, replay_capacity=256)
    return build_learner(overrides.from_settings(settings))


def assert_types_hold(learner, inputs):
    state = jax.eval_shape(learner.init, KEY, inputs)
    assert jax.eval_shape(learner.update, state, inputs)[0] == state


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(("env", "obs"), CASES)
def test_an_update_gives_a_state_of_the_same_types(learner, env, obs):
    assert_types_hold(*build(learner, env, obs))


@pytest.mark.parametrize("kind", ["next-frame", "rssm"])
@pytest.mark.parametrize(("env", "obs"), CASES)
def test_a_world_model_fits_and_dreams_in_each(env, obs, kind):
    sizes = dict(memory_size=4, model_hidden=4, model_channels=2, compute_dtype="bfloat16")
    settings = dict(learner="dream", world_model=kind, env=env, obs=obs, **sizes)
    fit = build_learner(overrides.from_settings(settings))[0].fit
    model = fit.model
    frames = jax.tree.map(lambda leaf: leaf[None], blank(recorded_spec(model.env), 1))

    def use(frames):
        frames = jax.tree.map(lambda leaf: leaf.repeat(3, axis=0), frames)
        weights, start = model.init(KEY), model.blank(1)
        loss, _ = fit.loss(weights, KEY, Windows(frames, frames.obs, start.deter))
        return loss, open_loop(model, weights, KEY, start, at(frames.scene, 0), frames.action[:1])

    loss, dreamt = jax.eval_shape(use, frames)
    assert loss.shape == ()
    chex.assert_trees_all_equal_shapes_and_dtypes(dreamt, dict(obs=frames.obs, scene=frames.scene))


@pytest.mark.parametrize(
    ("learner", "obs"),
    [("dqn", "egocentric"), ("pqn", "features"), ("ppo", "grid"), ("dqn", "pixels")],
)
def test_an_update_moves_the_weights(learner, obs):
    learner, inputs = build(learner, "snake", obs)

    def change():
        state = learner.init(KEY, inputs)
        return jax.tree.map(
            jax.numpy.subtract, learner.update(state, inputs)[0].weights, state.weights
        )

    moved = jax.jit(change)()["policy_head"]["kernel"]
    assert 0 < np.abs(moved).max() < 1


@pytest.mark.parametrize("preset", presets.PRESETS)
def test_each_preset_builds_for_each_device(preset):
    for accelerator in (False, True):
        config = presets.resolve(preset, accelerator=accelerator)
        learner, inputs = build_learner(config)
        assert int(inputs.total_updates) * learner.steps_per_update >= config.run.total_steps
