"""A fitted world model as a `Game`, for any agent that can play the real one."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from jax.typing import ArrayLike

from arcade_jax.envs.env import ActionMask, EnvParams, Observation, Tree
from arcade_jax.envs.game import Game, Status


class DreamtState(struct.PyTreeNode):
    """One dream."""

    model: Tree  # a `ModelState`
    start: Tree  # the real game's first state, which sets the time limit
    score: Array  # float32 []; the sum of the expected rewards
    terminated: Array  # bool []


@dataclasses.dataclass(frozen=True, eq=False)
class DreamtGame(Game):
    """Its params set the first frame and the time limit. The rules are those that were learned."""

    fitted: Any = dataclasses.field(repr=False)  # a `FittedModel`

    @property
    def default_params(self) -> EnvParams:  # type: ignore[override]
        return self.fitted.params

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.fitted.env.action_names

    @property
    def observation_spec(self) -> Tree:
        spec = self.fitted.model.specs["obs"]
        return spec["obs"] if self.masked else spec

    @property
    def masked(self) -> bool:
        return self.fitted.env.masked

    @property
    def has_picture(self) -> bool:
        return self.fitted.can_render

    def reset(self, key: Array, params: EnvParams) -> DreamtState:
        env, (game_key, model_key) = self.fitted.env, jax.random.split(key)
        real, now = env.reset(game_key, params)
        scene = env.game.scene(real.game)
        model = self.fitted.observe(model_key, now.obs, action_mask=now.action_mask, scene=scene)
        return DreamtState(model, real.game, jnp.float32(0), jnp.bool_(False))

    def step(
        self, key: Array, state: DreamtState, action: Array, params: EnvParams
    ) -> tuple[DreamtState, Array]:
        model, outcome = self.fitted.imagine(key, state.model, action)
        score = state.score + outcome.reward
        return DreamtState(model, state.start, score, outcome.terminated > 0.5), outcome.reward

    def status(self, state: DreamtState) -> Status:
        return Status(state.terminated, state.score)

    def time_limit(self, state: DreamtState, params: EnvParams) -> ArrayLike:
        return self.fitted.env.game.time_limit(state.start, params)

    def observe(self, state: DreamtState) -> Observation:
        return self.fitted.decode(state.model)

    def action_mask(self, state: DreamtState) -> ActionMask:
        return self.fitted.action_mask(state.model)

    def scene(self, state: DreamtState) -> Tree:
        return state.model

    def draw(self, scene: Tree) -> Array:
        return self.fitted.render(scene)

    def steps_per_second(self, params: EnvParams) -> float:
        return self.fitted.env.game.steps_per_second(params)
