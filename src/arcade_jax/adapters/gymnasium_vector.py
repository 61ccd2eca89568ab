"""The games as a Gymnasium `VectorEnv`."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import jax
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from arcade_jax.adapters import observing
from arcade_jax.adapters.attributes import ParamsAsAttributes, Settings
from arcade_jax.adapters.batch import Layout
from arcade_jax.adapters.console import Console
from arcade_jax.adapters.hosting import open_batch
from arcade_jax.adapters.keywords import KeywordError, make_with_changes
from arcade_jax.envs.env import Spec, Tree
from arcade_jax.envs.game import GameEnv
from arcade_jax.errors import InputError, as_whole, require_known

MAX_ENVS = 2**20
RENDER_MODES = ["rgb_array"]
_MAX_STEPS = 2**31 - 1

_Step = tuple[Tree, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]


class ArcadeVectorEnv(ParamsAsAttributes, VectorEnv):
    """Many games in one compiled step. JAX starts at the first reset, so a program can fork before.

    Args:
        game: A built-in or registered game.
        num_envs: How many play side by side.
        render_mode: `"rgb_array"`, for `render` to return pictures.
        scale: Whether integers in the observation become float32 fractions of their greatest
            value. By default they do in a dict, and an observation of one array stays as it is.
        flatten: Scale the observation and join it into one float32 vector.
        screen: Observe the game's picture, as in an Atari env.
        frames_per_move: Makes a step of Pac-Man or Snake one of so many frames, and adds a no-op.
        max_episode_steps: A time limit on top of the game's own.
        autoreset_mode: When a game that has ended restarts.
        **keywords: Options of `make`, and the game's params.
    """

    def __init__(
        self,
        game: str,
        num_envs: int = 1,
        *,
        render_mode: str | None = None,
        scale: bool | None = None,
        flatten: bool = False,
        screen: bool = False,
        frames_per_move: int | None = None,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **keywords: Any,
    ) -> None:
        num_envs = as_whole("num_envs", num_envs, 1, MAX_ENVS)
        env, changes = make_with_changes(game, keywords)
        if render_mode is not None:
            require_known("render_mode", render_mode, RENDER_MODES)
        if (render_mode or screen) and not env.game.has_picture:
            raise KeywordError(f"{game} has no picture, so it takes no render_mode or screen")
        limit = None
        if max_episode_steps not in (None, -1):  # Gymnasium's two ways to say that there is none
            limit = as_whole("max_episode_steps", max_episode_steps, 1, _MAX_STEPS)
        if not isinstance(autoreset_mode, AutoresetMode):
            require_known("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        if frames_per_move is not None and env.reward:
            raise InputError("frames_per_move cannot go with reward")
        settings = Settings(env, num_envs)
        settings.update(changes)
        if frames_per_move is not None:
            env = dataclasses.replace(env, game=Console(env.game, frames_per_move))

        self.layout = Layout(env, num_envs, _form(env, scale, flatten, screen, keywords), limit)
        self.num_envs = num_envs
        self.render_mode = render_mode
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.action_names = env.action_names
        self.metadata = {
            "autoreset_mode": self.autoreset_mode,
            "render_modes": list(RENDER_MODES) if env.game.has_picture else [],
            "render_fps": float(np.max(env.game.steps_per_second(settings.params))),
        }
        specs = observing.spec_of(env, self.layout.form)
        self.single_action_space = spaces.Discrete(env.num_actions)
        self.single_observation_space = _space(specs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = _space(specs, num_envs)
        self._batch: Any = None
        self._owner: int | None = None  # the id of the process that opened the batch
        self._ended = np.zeros(num_envs, bool)  # kept only where auto-reset is disabled
        self._allowed = np.ones((num_envs, env.num_actions), bool)
        self._settings = settings

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict | None = None
    ) -> tuple[Tree, dict[str, Any]]:
        """Starts every game, or those in `options["reset_mask"]`. Other options set params."""
        values = dict(options or {})
        mask = np.array(values.pop("reset_mask", np.ones(self.num_envs, bool)))
        if (mask.shape, mask.dtype) != ((self.num_envs,), bool):
            raise InputError(
                f"reset_mask must be bool of shape {(self.num_envs,)}, "
                f"not {mask.dtype} of shape {mask.shape}"
            )
        chosen = None if mask.all() else mask
        if chosen is not None:
            self._require_started()
        words = self._words(seed)
        if values:
            self._set_params(values, chosen)
        if chosen is None and self._owner != os.getpid():
            self._open(self.layout, self._settings.changes)
        results = self._batch.reset(words) if chosen is None else self._batch.restart(chosen, words)
        obs, *_, info = _split(*results)
        self._ended[mask] = False
        self._note_masks(info, mask)
        return obs, _masked(info, mask)

    def step(self, actions: Any) -> _Step:
        """Plays one action in each game."""
        self._require_started()
        actions = self.checked(actions)
        if self.autoreset_mode is AutoresetMode.DISABLED and self._ended.any():
            raise gymnasium.error.ResetNeeded(f"env {self._ended.argmax()} has ended; reset it")
        obs, reward, terminated, truncated, info = _split(*self._batch.step(actions))
        masks = np.ones((len(info), self.num_envs), bool)
        shown = info | {f"_{name}": mask for name, mask in zip(info, masks, strict=False)}
        if self.autoreset_mode is AutoresetMode.DISABLED:
            self._ended[:] = terminated | truncated
        elif self.autoreset_mode is AutoresetMode.SAME_STEP and (terminated | truncated).any():
            obs, changes = self._restart(terminated | truncated, obs, info)
            shown |= changes
        self._note_masks(shown)
        return obs, reward, terminated, truncated, shown

    def render(self) -> tuple[np.ndarray, ...] | None:
        """Each game's picture, uint8 `[H, W, 3]`."""
        return None if self.render_mode is None else tuple(self.pictures())

    def pictures(self) -> np.ndarray:
        """The pictures whatever the render mode, uint8 `[B, H, W, 3]`."""
        self._require_started()
        return self._batch.render()

    def checked(self, actions: Any) -> np.ndarray:
        """Returns `actions` as int32 `[B]`, or raises `InputError`."""
        actions, count = np.asarray(actions), len(self.action_names)
        if actions.shape != (self.num_envs,):
            raise InputError(f"actions must have shape {(self.num_envs,)}, not {actions.shape}")
        if actions.dtype.kind not in "iu":
            raise InputError(f"an action must be an integer, not {actions.dtype}")
        # As unsigned numbers the negative ones are large, so one pass finds both kinds.
        if (unsigned := actions.astype(np.uint64)).max() >= count:
            raise InputError(
                f"an action must be from 0 to {count - 1}, not {actions[unsigned.argmax()]}"
            )
        return actions.astype(np.int32)

    def action_masks(self) -> np.ndarray:
        """The actions that each game allows next, bool `[B, A]`."""
        self._require_started()
        return self._allowed.copy()

    def get_action_meanings(self) -> list[str]:
        """The actions' names, in capitals as in an Atari env."""
        return [name.upper() for name in self.action_names]

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each env's attribute, or the result of calling it, as in `SyncVectorEnv`."""
        if name in self._settings.names:
            return self._settings.of_each(name)
        if name == "action_masks":
            return tuple(self.action_masks())
        if name == "render":
            return self.render() or (None,) * self.num_envs
        if name in ("reset", "step"):
            raise InputError(f"call cannot {name} one env; use the vector env's own {name}")
        value = getattr(self, f"single_{name}" if name.endswith("_space") else name)
        return (value(*args, **kwargs) if callable(value) else value,) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Each env's attribute."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Sets a param to one value, or to one for each env."""
        self._set_params({name: values})

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_batch": self._batch and self._batch.snapshot()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._batch:
            self._open(*self._batch)

    def _open(self, *arguments: Any) -> None:
        self._batch, self._owner = open_batch(*arguments), os.getpid()

    def _set_params(self, values: Mapping[str, Any], chosen: np.ndarray | None = None) -> None:
        self._settings.update(values, chosen)
        if self._owner == os.getpid():
            self._batch.set_params(self._settings.changes)

    def _words(self, seed: Any) -> np.ndarray:
        """Each game's first key, uint32 `[B, 2]`. A seed in a list acts as in a single env."""
        if not np.ndim(seed):
            super().reset(seed=seed)
            return _draw_words(self.np_random, self.num_envs)
        if len(seed) != self.num_envs:
            raise InputError(f"seed must be one number or {self.num_envs}, not {len(seed)}")
        words = _draw_words(self.np_random, self.num_envs)
        given = {row: as_whole("seed", n, 0, 2**128) for row, n in enumerate(seed) if n is not None}
        for row, number in given.items():
            words[row] = _draw_words(np.random.default_rng(number), 1)[0]
        if given:  # Later resets follow from these seeds, and do not repeat this one.
            self.np_random = np.random.default_rng(list(given.values())).spawn(1)[0]
        return words

    def _restart(self, ended: np.ndarray, obs: Tree, info: dict) -> tuple[Tree, dict[str, Any]]:
        """Same-step auto-reset. Returns the observation, and what changes in the info."""
        final_obs = np.full(self.num_envs, None, object)
        for row in np.flatnonzero(ended).tolist():
            final_obs[row] = one_of(obs, row)
        obs, *_, fresh = _split(*self._batch.restart(ended))
        changes = {name: np.where(ended, fresh[name].T, info[name].T).T for name in info}
        endings = {"final_obs": final_obs, "final_info": _masked(info, ended)}
        return obs, changes | endings | {f"_{name}": ended.copy() for name in endings}

    def _note_masks(self, info: dict[str, Any], chosen: np.ndarray | slice = np.s_[:]) -> None:
        if "action_mask" in info:
            self._allowed[chosen] = info["action_mask"][chosen]

    def _require_started(self) -> None:
        if self._batch is None:
            raise gymnasium.error.ResetNeeded("call reset first")


def one_of(obs: Tree, row: int) -> Tree:
    """A copy of one game's observation."""
    return jax.tree.map(lambda leaf: np.array(leaf[row]), obs)


def _form(
    env: GameEnv, scale: bool | None, flatten: bool, screen: bool, keywords: Mapping[str, Any]
) -> observing.Form:
    if screen:
        if scale or flatten or keywords.keys() & {"obs", "frame_stack"}:
            raise InputError("screen cannot go with obs, frame_stack, scale or flatten")
        return "screen"
    if flatten:
        if scale is False:
            raise InputError("flatten always scales, so it cannot go with scale=False")
        return "flat"
    if scale is None:
        scale = not isinstance(env.observation_spec, Spec)
    return "scaled" if scale else "raw"


def _space(specs: Tree, *batch: int) -> spaces.Space:
    if isinstance(specs, dict):
        return spaces.Dict({name: _space(spec, *batch) for name, spec in specs.items()})
    return spaces.Box(specs.low, specs.high, (*batch, *specs.shape), np.dtype(specs.dtype).type)


def _draw_words(rng: np.random.Generator, count: int) -> np.ndarray:
    return rng.integers(2**32, size=(count, 2), dtype=np.uint32)


def _split(obs: Tree, info: dict[str, np.ndarray]) -> _Step:
    return obs, info.pop("reward"), info.pop("terminated"), info.pop("truncated"), info


def _masked(info: dict[str, np.ndarray], mask: np.ndarray) -> dict[str, np.ndarray]:
    """An info that only the envs in `mask` have, as Gymnasium marks it."""
    rows = {name: (row.T * mask).T for name, row in info.items()}
    return rows | {f"_{name}": mask.copy() for name in info}
