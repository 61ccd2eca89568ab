"""Fitting a world model to recorded play."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import struct
from jax import Array

from arcade_jax.envs.env import Tree
from arcade_jax.learners.learner import Inputs
from arcade_jax.learners.optimizers import build_optimizer
from arcade_jax.rl.metrics import Mean, Metrics
from arcade_jax.rl.schedules import ramp
from arcade_jax.world_model import quality
from arcade_jax.world_model.frames import Frames, frame_spec, sample_windows
from arcade_jax.world_model.loss import model_loss
from arcade_jax.world_model.rssm import RSSM

_WARM_UP = 0.01
_MEASURED_BATCHES, _MEASURED_WINDOWS = 8, 256


class Split(struct.PyTreeNode):
    """Packed episodes: those to fit, and those to judge the fit by."""

    training: Frames
    held_out: Frames


class FitState(struct.PyTreeNode):
    """One seed's fitting."""

    updates: Array  # int32 []
    key: Array
    weights: Tree
    optimizer: optax.OptState


class Fit:
    """The `Learner` of a world model. `inputs.data` is a `Split`."""

    def __init__(self, model: RSSM) -> None:
        config = model.config
        self.model, self.steps_per_update = model, config.window_length * config.window_count
        self.optimizer = build_optimizer("muon", max_gradient_norm=100)
        self._sample = functools.partial(sample_windows, specs=frame_spec(model.env))
        self._sample_held_out = jax.jit(
            functools.partial(self._sample, length=quality.WINDOW, count=_MEASURED_WINDOWS)
        )

    def init(self, key: Array, inputs: Inputs) -> FitState:
        key, weights_key = jax.random.split(key)
        weights = self.model.init(weights_key)
        return FitState(jnp.int32(0), key, weights, self.optimizer.init(weights))

    def update(self, state: FitState, inputs: Inputs) -> tuple[FitState, Metrics]:
        config = self.model.config
        key, sample_key, loss_key = jax.random.split(state.key, 3)
        frames = self._sample(
            sample_key, inputs.data.training, length=config.window_length, count=config.window_count
        )
        gradients, metrics = jax.grad(model_loss, has_aux=True)(
            state.weights, self.model, loss_key, frames
        )
        progress = state.updates / inputs.total_updates
        rate = ramp(progress, config.model_learning_rate, 0, since=0.3)
        rate *= ramp(progress, 0.1, 1, until=_WARM_UP)
        steps, optimizer = self.optimizer.update(gradients, state.optimizer, state.weights)
        weights = optax.tree.add_scale(state.weights, rate, steps)
        metrics["schedule/learning_rate"] = Mean.of(rate)
        return FitState(state.updates + 1, key, weights, optimizer), metrics

    def evaluate(self, key: Array, state: FitState, inputs: Inputs) -> dict[str, Array]:
        """Quality on held-out episodes. `score` is the mean error one step ahead, negated."""
        batches = [
            quality.measure(
                self.model, state.weights, key, self._sample_held_out(key, inputs.data.held_out)
            )
            for key in jax.random.split(key, _MEASURED_BATCHES)
        ]
        results = jax.tree.map(lambda *values: np.mean(values), *jax.device_get(batches))
        hits = results.pop("hits")
        for name, count in [("precision", "foreseen"), ("recall", "deaths")]:
            if total := results.pop(count):
                results[f"death_{name}"] = hits / total
        # An error has no value where no episode lasted that long.
        results = {name: value for name, value in results.items() if np.isfinite(value)}
        errors = [value for name, value in results.items() if name.startswith("error_1/obs")]
        return results | {"score": -np.mean(errors)}

    def export(self, state: FitState, inputs: Inputs) -> FitState:
        return state
