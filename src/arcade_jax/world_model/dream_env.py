"""The short dreams that an agent is trained in, as an env over a world model's states."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcade_jax.envs.arrays import at, merge_axes, select
from arcade_jax.envs.env import TimeStep, Tree
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.rl.replay import Replay
from arcade_jax.world_model.model import Latent, WorldModel

_START_WINDOWS = 256


class Starts(struct.PyTreeNode):
    """States filtered from real play, from which dreams set out."""

    deter: Tree  # float16 [N, H]
    classes: Tree  # uint8 [N, V]
    frame: Tree  # [N, ...], if the model holds one
    terminated: Array  # bool [N]


class DreamParams(struct.PyTreeNode):
    """All that a dream is made from."""

    weights: Tree
    starts: Starts


class DreamState(struct.PyTreeNode):
    """One dream."""

    latent: Latent  # with a batch axis of 1
    steps: Array  # int32 []


@functools.partial(jax.jit, static_argnums=0)
@standard_promotion()
def find_starts(model: WorldModel, weights: Tree, key: Array, replay: Replay) -> Starts:
    """Filters random windows, and keeps their later states, which have seen enough."""
    length, specs = model.config.window_length, model.frame_spec
    later = np.s_[length // 3 :]

    def batch(deter: Tree, key: Array) -> tuple[Tree, Starts]:
        sample_key, filter_key = jax.random.split(key)
        frames = replay.sample(sample_key, specs, length=length, count=_START_WINDOWS)
        keys = jax.random.split(filter_key, _START_WINDOWS)
        latents = model.filter(weights, keys, frames, deter)
        return at(latents.deter, -1), merge_axes(at(_as_starts(latents, frames.terminated), later))

    batches = -(-model.config.dream_starts // (_START_WINDOWS * (length - later.start)))
    blank = model.blank(_START_WINDOWS).deter
    return merge_axes(jax.lax.scan(batch, blank, jax.random.split(key, batches))[1])


def blank_starts(model: WorldModel) -> Starts:
    """One start, for where dreams are needed before any play has been seen."""
    return _as_starts(model.blank(1), jnp.zeros(1, bool))


def _as_starts(latents: Latent, terminated: Array) -> Starts:
    deter = jax.tree.map(jnp.float16, latents.deter)
    classes = jax.tree.map(lambda stoch: stoch.argmax(axis=-1).astype(jnp.uint8), latents.stoch)
    return Starts(deter, classes, latents.frame, terminated)


@dataclasses.dataclass(frozen=True)
class DreamEnv:
    """An `Env` of short dreams. None terminates: `discount` is the chance of going on."""

    model: WorldModel

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.model.env.action_names

    @property
    def num_actions(self) -> int:
        return self.model.env.num_actions

    @property
    def masked(self) -> bool:
        return self.model.env.masked

    @property
    def observation_spec(self) -> Tree:
        return self.model.view_spec

    @property
    def default_params(self) -> Tree:
        raise AttributeError("a dream has no default params: it needs a fitted model")

    def view(self, latent: Latent) -> Tree:
        """What the agent sees of one state, be it dreamt or filtered from the real game."""
        return at(self.model.view(latent), 0)

    def reset(self, key: Array, params: DreamParams) -> tuple[DreamState, TimeStep]:
        state, discount = self._start(key, params)
        return state, self._emit(state, jnp.float32(0), discount, params)

    def step(
        self, key: Array, state: DreamState, action: Array, params: DreamParams
    ) -> tuple[DreamState, TimeStep]:
        shared_key = jax.random.clone(key)  # only one of the two outcomes is kept
        latent = self.model.imagine(params.weights, key, state.latent, action[None])
        outcome = self.model.outcome(params.weights, latent)
        dreamt = DreamState(latent, state.steps + 1), 1 - outcome.terminated[0]
        over = state.steps == self.model.config.horizon
        state, discount = select(over, self._start(shared_key, params), dreamt)
        return state, self._emit(state, jnp.where(over, 0, outcome.reward[0]), discount, params)

    def _start(self, key: Array, params: DreamParams) -> tuple[DreamState, Array]:
        index = jax.random.randint(key, (1,), 0, len(params.starts.terminated), jnp.int32)
        start = at(params.starts, index)
        one_hot = functools.partial(
            jax.nn.one_hot, num_classes=self.model.config.latent_classes, dtype=jnp.float32
        )
        deter, stoch = jax.tree.map(jnp.float32, start.deter), jax.tree.map(one_hot, start.classes)
        latent = Latent(deter, stoch, start.frame)
        return DreamState(latent, jnp.int32(0)), jnp.float32(~start.terminated[0])

    def _emit(
        self, state: DreamState, reward: Array, discount: Array, params: DreamParams
    ) -> TimeStep:
        allowed = None
        if self.masked:  # XLA drops the rest of what is decoded
            allowed = self.model.decode(params.weights, state.latent)["action_mask"][0]
        return TimeStep(
            obs=self.view(state.latent),
            action_mask=None if allowed is None else allowed | ~allowed.any(),
            reward=reward,
            discount=discount,
            first=state.steps == 0,
            terminated=jnp.bool_(False),
            truncated=state.steps == self.model.config.horizon,
            score=jnp.float32(0),
            success=jnp.bool_(False),
            progress=jnp.float32(0),
            info={},
        )
