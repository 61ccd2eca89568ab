"""Fitting a world model to recorded play."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcade_jax.envs.env import Tree, blank
from arcade_jax.learners.learner import Inputs
from arcade_jax.learners.optimizers import Optimizer, Trainable
from arcade_jax.rl.metrics import Mean, Metrics
from arcade_jax.rl.replay import Replay
from arcade_jax.rl.schedules import ramp
from arcade_jax.world_model import quality
from arcade_jax.world_model.loss import Windows, model_loss
from arcade_jax.world_model.recording import recorded_spec
from arcade_jax.world_model.rssm import RSSM

_WARM_UP = 0.01
_MEASURED_BATCHES = 8


class Split(struct.PyTreeNode):
    """Packed episodes: those to fit, and those to judge the fit by."""

    training: Tree  # a `Replay`
    held_out: Tree


class FitState(struct.PyTreeNode):
    """One seed's fitting."""

    updates: Array  # int32 []
    key: Array
    model: Trainable
    last: Windows  # the last batch, as the loss returned it

    @property
    def weights(self) -> Tree:
        return self.model.weights


class Fit:
    """The `Learner` of a world model. `inputs.data` is a `Split`."""

    def __init__(self, model: RSSM) -> None:
        config = model.config
        self.model, self.steps_per_update = model, config.window_length * config.window_count
        self.optimizer, self.specs = Optimizer("muon", 100), recorded_spec(model.env)

    def init(self, key: Array, inputs: Inputs) -> FitState:
        key, weights_key = jax.random.split(key)
        config, model = self.model.config, self.optimizer.init(self.model.init(weights_key))
        row = blank(self.specs, config.window_count)
        row = row.replace(first=~row.first)  # so that no loss counts it
        frames = jax.tree.map(lambda leaf: jnp.stack([leaf] * config.window_length), row)
        memory = self.model.blank(config.window_count).memory
        return FitState(jnp.int32(0), key, model, Windows(frames, frames.obs, memory))

    def update(self, state: FitState, inputs: Inputs) -> tuple[FitState, Metrics]:
        key, sample_key, loss_key = jax.random.split(state.key, 3)
        windows = self._next_windows(sample_key, inputs.data.training, state.last)
        progress = state.updates / inputs.total_updates
        rate = ramp(progress, self.model.config.model_learning_rate, 0, since=0.3)
        rate *= ramp(progress, 0.1, 1, until=_WARM_UP)

        def loss(weights: Tree, windows: Windows) -> tuple[Array, Tree]:
            return model_loss(weights, self.model, loss_key, windows)

        model, (metrics, windows) = self.optimizer.descend(loss, rate, state.model, windows)
        metrics["schedule/model_learning_rate"] = Mean.of(rate)
        return FitState(state.updates + 1, key, model, windows), metrics

    def evaluate(self, key: Array, state: FitState, inputs: Inputs) -> dict[str, Array]:
        """Quality on held-out episodes. `score` is the mean error one step ahead, negated."""
        batches = [
            quality.measure(self.model, state.weights, key, inputs.data.held_out)
            for key in jax.random.split(key, _MEASURED_BATCHES)
        ]
        totals = jax.tree.map(lambda *values: np.sum(values), *jax.device_get(batches))
        results = {name: mean.total / mean.weight for name, mean in totals.items() if mean.weight}
        errors = [value for name, value in results.items() if name.startswith("error_1/obs")]
        return results | {"score": -np.mean(errors)}

    def export(self, state: FitState, inputs: Inputs) -> Trainable:
        return Trainable(state.weights, None)

    def _next_windows(self, key: Array, replay: Replay, last: Windows) -> Windows:
        """Fresh windows, and then the newest of the last batch, which now show the model's guesses.

        A dream feeds the model its own slightly wrong frames. Fitted to exact ones only, it would
        not know a danger that it has placed a little too far off.

        Each window starts with the memory that one of the last batch ended with. From a blank, the
        GRU would never be seen past a window's length, and could drift in a long game.
        """
        config = self.model.config
        kept = min(round(config.reshown_share * config.window_count), config.window_count - 1)
        fresh = replay.sample(
            key,
            self.specs,
            length=config.window_length,
            count=config.window_count - kept,
            death_weight=config.death_weight,
        )
        frames, shown = jax.tree.map(
            lambda new, old: jnp.concatenate([new, old[:, :kept]], axis=1),
            (fresh, fresh.obs),
            (last.frames, last.shown),
        )
        return Windows(frames, shown, jnp.roll(last.memory, 1, axis=0))
