"""What a game provides, and the env that adds a time limit, auto-reset and frame stacking."""

import abc
import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from jax.typing import ArrayLike

from arcade_jax.envs import frame_stack
from arcade_jax.envs.arrays import select
from arcade_jax.envs.env import ActionMask, TimeStep, Tree
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.envs.params import Params, whole_option
from arcade_jax.envs.rewards import Reward, Transition
from arcade_jax.errors import InputError

MAX_FRAME_STACK = 64


@dataclasses.dataclass(frozen=True)
class Status:
    """How a game stands. `TimeStep` explains the fields."""

    terminated: ArrayLike
    score: ArrayLike
    success: ArrayLike = False
    progress: ArrayLike = 0.0
    info: Mapping[str, ArrayLike] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class Baseline:
    """A scripted player."""

    act: Callable[..., Array]  # as `evaluate` takes it
    options: Mapping[str, Any]  # those of `make` that it needs


@dataclasses.dataclass(frozen=True)
class Controls:
    """How a person plays a game."""

    buttons: tuple[str, ...]  # a name for each action, from which its keys follow
    heading: str | None = None  # where turning back is fatal, the action that play starts with
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # in place of an agent's
    params: Mapping[str, Any] = dataclasses.field(default_factory=dict)


class Game(abc.ABC):
    """One game's rules, observation and picture.

    A subclass is a frozen dataclass. Its fields are the options of `make`, and hold only what fixes
    shapes. Every method is a pure function of one game's state.
    """

    default_params: ClassVar[Params]
    suite: ClassVar[Mapping[str, tuple[float, ...]]] = {}
    """The values of params whose combinations `eval --suite` and a report play."""
    agent_options: ClassVar[tuple[str, ...]] = ()
    """Options that, like `obs`, say how an agent sees or steers, and leave the task as it is."""
    baseline: ClassVar["Baseline | None"] = None
    """The rule that `eval scripted` plays."""
    networks: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """For each `obs`, the settings of a network that suits it. Any other gets one by its shape."""

    @property
    @abc.abstractmethod
    def action_names(self) -> tuple[str, ...]: ...

    @property
    @abc.abstractmethod
    def observation_spec(self) -> Tree:
        """A `Spec` for each leaf of what `observe` returns."""

    @property
    def default_frame_stack(self) -> int:
        return 1

    @abc.abstractmethod
    def reset(self, key: Array, params: Tree) -> Tree:
        """Returns a starting state. Under `vmap` it runs on every step, so keep it cheap."""

    @abc.abstractmethod
    def step(self, key: Array, state: Tree, action: Array, params: Tree) -> tuple[Tree, Array]:
        """Returns the next state and the reward."""

    @abc.abstractmethod
    def status(self, state: Tree) -> Status: ...

    @abc.abstractmethod
    def time_limit(self, state: Tree, params: Tree) -> ArrayLike:
        """The number of steps at which the episode is truncated."""

    @abc.abstractmethod
    def observe(self, state: Tree) -> Tree: ...

    def action_mask(self, state: Tree) -> ActionMask:
        """Override this to forbid actions: bool `[A]`, true for each that is allowed."""
        return None

    @property
    def masked(self) -> bool:
        return type(self).action_mask is not Game.action_mask

    def longest_episode(self, params: Tree) -> ArrayLike | None:
        """The most steps that an episode can last. Override it if `time_limit` reads the state."""
        shapes = jax.eval_shape(lambda: self.reset(jax.random.key(0), self.default_params))
        try:
            return jnp.asarray(self.time_limit(shapes, params), jnp.int32)
        except (TypeError, ValueError):  # It tried to compute with a shape.
            return None

    @property
    def controls(self) -> Controls:
        return Controls(self.action_names)

    @property
    def scene_spec(self) -> Tree:
        """A `Spec` for each leaf of the scene. Without it, dreams cannot be drawn."""
        return None

    def scene(self, state: Tree) -> Tree:
        """All that the picture shows, as a few small categorical arrays."""
        return state

    def draw(self, scene: Tree) -> Array:
        """Returns a scene's picture, uint8 `[H, W, 3]`."""
        raise NotImplementedError(f"{type(self).__name__} has no picture: it defines no `draw`")

    def draw_dream(self, scene: Tree) -> Array:
        """Draws a scene that a world model has decoded. Override it to leave out what drifts."""
        return self.draw(scene)

    @property
    def has_picture(self) -> bool:
        return type(self).draw is not Game.draw

    def steps_per_second(self, params: Tree) -> float:
        """The speed at which a person would play."""
        return 10.0


class EnvState(struct.PyTreeNode):
    """A game in progress."""

    game: Tree
    steps: Array  # int32 []; since the episode began
    over: Array  # bool []; the final frame has been emitted
    history: Tree  # for frame stacking


@dataclasses.dataclass(frozen=True)
class GameEnv:
    """The `Env` of a `Game`.

    An action out of range counts as the nearest valid one, and a forbidden one as the first that is
    allowed.
    """

    game: Game
    frame_stack: int = 1
    reward: Reward | None = None

    def __post_init__(self) -> None:
        whole_option(self, "frame_stack", 1, MAX_FRAME_STACK)
        specs = jax.tree.leaves(self.game.observation_spec)
        if self.frame_stack > 1 and not any(spec.is_image for spec in specs):
            raise InputError("frame_stack must be 1 for an observation that holds no image")

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.game.action_names

    @property
    def num_actions(self) -> int:
        return len(self.action_names)

    @property
    def masked(self) -> bool:
        return self.game.masked

    @property
    def observation_spec(self) -> Tree:
        return frame_stack.stacked_spec(self.game.observation_spec, self.frame_stack)

    @property
    def default_params(self) -> Tree:
        return self.game.default_params

    def reset(self, key: Array, params: Tree) -> tuple[EnvState, TimeStep]:
        """Starts an episode."""
        game = self.game.reset(key, params)
        history, obs = frame_stack.start(self.game.observe(game), self.frame_stack)
        return self._emit(game, history, obs, steps=0, reward=0.0, params=params)

    def step(
        self, key: Array, state: EnvState, action: Array, params: Tree
    ) -> tuple[EnvState, TimeStep]:
        """Plays one action, or starts a new episode if the last step ended one."""
        action = jnp.clip(action, 0, self.num_actions - 1).astype(jnp.int32)
        if (allowed := self.action_mask(state.game)) is not None:
            action = jnp.where(allowed[action], action, allowed.argmax().astype(jnp.int32))
        # Only one of the two outcomes is kept, so they can share the key. Choosing before
        # observing builds one observation a step, which is most of a step's cost.
        shared_key = jax.random.clone(key)
        game, reward = self.game.step(key, state.game, action, params)
        if self.reward:
            before, after = self.game.status(state.game), self.game.status(game)
            transition = Transition(reward, action, before, after, state.game, game, params)
            reward = jnp.asarray(self.reward.function(transition))
        reward = jnp.asarray(reward, jnp.float32)
        game = select(state.over, self.game.reset(shared_key, params), game)
        steps, reward = select(state.over, (0, 0.0), (state.steps + 1, reward))
        history, obs = frame_stack.push(
            state.history, self.game.observe(game), state.over, self.frame_stack
        )
        return self._emit(game, history, obs, steps=steps, reward=reward, params=params)

    def action_mask(self, game: Tree) -> ActionMask:
        """That of a game's state. Where the game allows nothing, as at its end, all is allowed."""
        if not self.masked:
            return None
        allowed = jnp.asarray(self.game.action_mask(game), bool)
        if allowed.shape != (self.num_actions,):
            raise InputError(
                f"action_mask must have shape {(self.num_actions,)}, not {allowed.shape}"
            )
        return allowed | ~allowed.any()

    def render(self, state: EnvState, params: Tree = None) -> Array:
        """Returns the picture, uint8 `[H, W, 3]`. The state holds all it needs."""
        del params
        return self.game.draw(self.game.scene(state.game))

    def _emit(
        self,
        game: Tree,
        history: Tree,
        obs: Tree,
        *,
        steps: ArrayLike,
        reward: ArrayLike,
        params: Tree,
    ) -> tuple[EnvState, TimeStep]:
        status, limit = self.game.status(game), self.game.time_limit(game, params)
        steps = jnp.asarray(steps, jnp.int32)
        terminated = jnp.asarray(status.terminated, bool)
        with standard_promotion():  # a limit may be of any numeric type
            out_of_time = steps >= limit
        timestep = TimeStep(
            obs=obs,
            reward=jnp.asarray(reward, jnp.float32),
            discount=(~terminated).astype(jnp.float32),
            first=steps == 0,
            terminated=terminated,
            truncated=~terminated & out_of_time,
            score=jnp.asarray(status.score, jnp.float32),
            success=jnp.asarray(status.success, bool),
            progress=jnp.asarray(status.progress, jnp.float32),
            info={name: jnp.asarray(value) for name, value in status.info.items()},
            action_mask=self.action_mask(game),
        )
        return EnvState(game, steps, timestep.last, history), timestep
