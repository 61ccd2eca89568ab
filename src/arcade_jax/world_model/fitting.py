"""Fitting a world model to recorded play."""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcade_jax.envs.arrays import at
from arcade_jax.envs.env import Tree, Weights, blank, bytes_each, size_in_bytes
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.rl import shards
from arcade_jax.rl.metrics import Mean, Metrics
from arcade_jax.rl.optimizers import COPIES, Optimizer, Trainable
from arcade_jax.rl.replay import Replay
from arcade_jax.rl.schedules import ramp
from arcade_jax.world_model import quality
from arcade_jax.world_model.model import Windows, WorldModel

_WARM_UP = 0.01
_MEASURED_BATCHES = 8
_GROUPS = 8  # of a batch, at most; a window stays in its group, and so on its device


class FitInputs(struct.PyTreeNode):
    """Packed episodes, and the length of the fit."""

    replay: Replay  # those to fit
    held_out: Replay | None  # those to judge the fit by
    total_updates: Array | np.int32  # int32 []


class FitState(struct.PyTreeNode):
    """One seed's fitting."""

    updates: Array  # int32 []
    key: Array  # key []
    model: Trainable
    last: Windows  # the last batch, with the model's guesses and the states that it ended with

    @property
    def weights(self) -> Tree:
        return self.model.weights


class Fit:
    """The `Algorithm` that fits a world model."""

    def __init__(self, model: WorldModel) -> None:
        config = model.config
        self.model, self.steps_per_update = model, config.window_length * config.window_count
        self.optimizer, self.specs = Optimizer(config.model_optimizer, 100), model.frame_spec
        self.batch_size = self.steps_per_update
        self.most_shards = math.gcd(config.window_count, _GROUPS)

    @functools.cached_property
    def weight_bytes(self) -> int:
        return size_in_bytes(jax.eval_shape(self.model.init, jax.random.key(0)))

    @property
    def footprint(self) -> dict[str, int]:
        return {
            "window_count x window_length": self.batch_size * bytes_each(self.specs),
            "the world model": COPIES * self.weight_bytes,
        }

    @standard_promotion()
    def init(self, key: Array, inputs: FitInputs | None = None) -> FitState:
        key, weights_key = jax.random.split(key)
        config, model = self.model.config, self.optimizer.init(self.model.init(weights_key))
        row = blank(self.specs, shards.local(config.window_count))
        row = row.replace(first=~row.first)  # so that no loss counts it
        frames = jax.tree.map(lambda leaf: jnp.stack([leaf] * config.window_length), row)
        deter = self.model.blank(len(row.first)).deter
        return FitState(jnp.int32(0), key, model, Windows(frames, frames.obs, deter))

    @standard_promotion()
    def update(self, state: FitState, inputs: FitInputs) -> tuple[FitState, Metrics]:
        key, sample_key, loss_key = jax.random.split(state.key, 3)
        windows = self._next_windows(sample_key, inputs.replay, state.last)
        progress = state.updates / inputs.total_updates
        rate = ramp(progress, self.model.config.model_learning_rate, 0, since=0.3)
        rate *= ramp(progress, 0.1, 1, until=_WARM_UP)

        gradients, (metrics, windows) = jax.grad(self.loss, has_aux=True)(
            state.weights, loss_key, windows
        )
        model = self.optimizer.step(state.model, gradients, rate)
        metrics["schedule/model_learning_rate"] = Mean.of(rate)
        return FitState(state.updates + 1, key, model, windows), metrics

    def loss(
        self, weights: Weights, key: Array, windows: Windows
    ) -> tuple[Array, tuple[Metrics, Windows]]:
        """This shard's part of the model's and the scene's mean loss; and the next `last`."""
        losses = self.model.loss(weights, shards.keys(key, windows.frames.first.shape[1]), windows)
        scene = Mean.of(*self.model.scene_loss(weights, losses.latents, windows.frames))
        metrics = {f"loss/{name}": Mean.of(x, losses.mask) for name, x in losses.terms.items()}
        shown = windows.shown if losses.guesses is None else losses.guesses
        last = Windows(windows.frames, shown, at(losses.latents.deter, -1))
        total = Mean.of(losses.total, losses.mask).share + scene.share
        return total, (metrics | {"loss/scene": scene}, last)

    def with_weights(self, state: FitState, weights: Weights) -> FitState:
        return state.replace(model=state.model.replace(weights=weights))

    def weights(self, state: FitState, inputs: FitInputs) -> Weights:
        return state.weights

    def evaluate(self, key: Array, weights: Weights, inputs: FitInputs) -> dict[str, Array]:
        """The model's errors on the held-out episodes."""
        batches = [
            quality.measure(self.model, weights, key, inputs.held_out)
            for key in jax.random.split(key, _MEASURED_BATCHES)
        ]
        totals = jax.tree.map(lambda *values: np.sum(values), *jax.device_get(batches))
        return {name: mean.total / mean.weight for name, mean in totals.items() if mean.weight}

    def _next_windows(self, key: Array, replay: Replay, last: Windows) -> Windows:
        """Fresh windows, and then the newest of the last batch, which now show the model's guesses.

        This is scheduled sampling. A dream feeds the model its own slightly wrong frames. Fitted to
        exact ones only, it would not know a danger that it has placed a little too far off.

        Each window is offered the deterministic state that another of the last batch ended with.
        """
        config, groups = self.model.config, shards.local(self.most_shards)
        size = config.window_count // self.most_shards
        share = 0 if "reshown_share" in self.model.ignores else config.reshown_share
        kept = min(round(share * size), size - 1)
        places = replay.draw(
            key,
            length=config.window_length,
            count=self.most_shards * (size - kept),
            death_weight=config.death_weight,
        )
        fresh = replay.read(shards.own(places), self.specs)

        def renew(new: Array, old: Array) -> Array:
            parts = (leaf.reshape(len(leaf), groups, -1, *leaf.shape[2:]) for leaf in (new, old))
            return jnp.concatenate(list(parts), axis=2)[:, :, :size].reshape(old.shape)

        def pass_on(deter: Array) -> Array:
            return jnp.roll(deter.reshape(groups, size, -1), 1, axis=1).reshape(deter.shape)

        frames, shown = jax.tree.map(renew, (fresh, fresh.obs), (last.frames, last.shown))
        return Windows(frames, shown, jax.tree.map(pass_on, last.deter))
