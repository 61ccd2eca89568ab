"""A dream of an exact model, in which action 0 pays and ends, and action 1 does nothing."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from probes import SMALL, SMALL_MODEL

import arcade_jax
from arcade_jax.config import overrides
from arcade_jax.world_model import RSSM, Outcome
from arcade_jax.world_model.dream_env import DreamParams, blank_starts
from arcade_jax.world_model.dreaming import Dreamer, DreamInputs


@dataclasses.dataclass(frozen=True)
class Exact(RSSM):
    def imagine(self, weights, key, latent, action):
        return latent.replace(deter=jnp.zeros_like(latent.deter) + (action[:, None] == 0))

    def outcome(self, weights, latent):
        won = jnp.float32(latent.deter[:, 0] > 0)
        return Outcome(reward=won, terminated=won, died=0 * won)


def test_the_winning_action_is_not_weighted_by_its_own_ending():
    config = overrides.from_settings(SMALL | SMALL_MODEL | dict(learner="dream", gamma=0.5))
    dreamer = Dreamer(config)
    dreamer.model = model = Exact(dreamer.model.config, arcade_jax.make("cue"))
    inputs = DreamInputs(None, np.int32(60), DreamParams(None, blank_starts(model)))

    @jax.jit
    def learn(key):
        state = dreamer.init(key, inputs)
        state = jax.lax.scan(lambda s, _: dreamer.update(s, inputs), state, length=60)[0]
        agent = dreamer.export(state, inputs).agent
        return agent.predict(
            agent.initial_carry(), dreamer.training_env.reset(key, inputs.dream)[1].obs
        )[0]

    assert learn(jax.random.key(0))[0] > 0.95
