"""A game as a Gymnasium `Env`."""

import copy
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from arcade_jax.adapters.attributes import ParamsAsAttributes
from arcade_jax.adapters.emulator import Emulator
from arcade_jax.adapters.gymnasium_vector import RENDER_MODES, ArcadeVectorEnv, one_of
from arcade_jax.envs.env import Tree
from arcade_jax.errors import InputError

_Step = tuple[Tree, float, bool, bool, dict[str, Any]]


class ArcadeEnv(ParamsAsAttributes, gymnasium.Env):
    """One game. It takes the keywords of `ArcadeVectorEnv`, except those for many."""

    metadata = {"render_modes": RENDER_MODES}  # noqa: RUF012 (`gymnasium.make` reads it here)

    def __init__(self, game: str, **keywords: Any) -> None:
        if "autoreset_mode" in keywords:
            raise InputError("autoreset_mode is for make_vec's own batch, or its vector_kwargs")
        self._games = ArcadeVectorEnv(game, 1, **keywords)
        self.render_mode = self._games.render_mode
        self.action_names = self._games.action_names
        self.metadata = {key: self._games.metadata[key] for key in ("render_modes", "render_fps")}
        self.action_space = self._games.single_action_space
        self.observation_space = self._games.single_observation_space
        self.ale = Emulator(self._games)
        # Gymnasium's `AtariPreprocessing` reads this.
        self._frameskip = getattr(self._games.layout.env.game, "frame_skip", 1)
        self._ending: _Step | None = None
        self._settings = self._games._settings

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Tree, dict[str, Any]]:
        """Starts an episode. `options` set the game's params from now on."""
        super().reset(seed=seed)
        self._games.np_random = self.np_random
        obs, info = self._games.reset(options=options)
        self._ending = None
        return one_of(obs, 0), self._present(info)

    def step(self, action: Any) -> _Step:
        """Plays one action. Once the episode has ended it repeats the ending, with no reward."""
        if np.ndim(action):
            raise InputError(f"an action must be one integer, not of shape {np.shape(action)}")
        actions = np.asarray(action)[None]
        if self._ending:
            self._games.checked(actions)
            return copy.deepcopy(self._ending)
        obs, reward, terminated, truncated, info = self._games.step(actions)
        endings, info = (terminated.item(), truncated.item()), self._present(info)
        if any(endings):
            self._ending = one_of(obs, 0), 0.0, *endings, dict(info)
        return one_of(obs, 0), reward.item(), *endings, info

    def render(self) -> Any:
        """The picture, uint8 `[H, W, 3]`."""
        pictures = self._games.render()
        return pictures and pictures[0]

    def action_masks(self) -> np.ndarray:
        """The actions that are allowed next, bool `[A]`."""
        return self._games.action_masks()[0]

    def get_action_meanings(self) -> list[str]:
        """The actions' names, in capitals as in an Atari env."""
        return self._games.get_action_meanings()

    def _set_params(self, values: Mapping[str, Any]) -> None:
        self._games._set_params(values)

    def _present(self, info: dict[str, np.ndarray]) -> dict[str, Any]:
        # `Discrete.sample` takes a mask only as int8.
        info = {
            name: row[0].astype(np.int8) if name == "action_mask" else row.item()
            for name, row in info.items()
            if not name.startswith("_")
        }
        self.ale.info = info
        return dict(info)
