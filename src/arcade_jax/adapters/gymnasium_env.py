"""The games as a Gymnasium `Env` and `VectorEnv`."""

from typing import Any

import gymnasium
import jax
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from arcade_jax.adapters.batch import Batch
from arcade_jax.adapters.keywords import make_with_params
from arcade_jax.envs.env import Spec, Tree
from arcade_jax.errors import InputError, as_whole, require_known

MAX_ENVS = 2**20
_RENDER_MODES = ["rgb_array"]


class ArcadeVectorEnv(VectorEnv):
    """Many games in one compiled step. A game that has ended restarts on its next step.

    Args:
        game: A built-in or registered game.
        num_envs: How many play side by side.
        render_mode: `"rgb_array"`, for `render` to return pictures.
        scale: Whether integers in the observation become float32 fractions of their greatest
            value. By default they do in a dict, and an observation of one array stays as it is.
        **keywords: Options of `make`, and the game's params.
    """

    def __init__(
        self,
        game: str,
        num_envs: int = 1,
        *,
        render_mode: str | None = None,
        scale: bool | None = None,
        **keywords: Any,
    ) -> None:
        num_envs = as_whole("num_envs", num_envs, 1, MAX_ENVS)
        env, params = make_with_params(game, keywords)
        if render_mode is not None:
            require_known("render_mode", render_mode, _RENDER_MODES)
            if not env.game.has_picture:
                raise InputError(f"{game} has no picture, so render_mode must be None")
        if scale is None:
            scale = not isinstance(env.observation_spec, Spec)
        self._batch = Batch(env, params, num_envs, scale=scale)
        self.num_envs = num_envs
        self.render_mode = render_mode
        self.action_names = env.action_names
        self.metadata = {
            "autoreset_mode": AutoresetMode.NEXT_STEP,
            "render_modes": list(_RENDER_MODES) if env.game.has_picture else [],
            "render_fps": float(env.game.steps_per_second(params)),
        }
        self.single_action_space = spaces.Discrete(env.num_actions)
        self.single_observation_space = _space(self._batch.specs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = _space(self._batch.specs, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Tree, dict[str, Any]]:
        """Starts every game. One seed decides all that is random in the batch."""
        if options:
            raise InputError(f"reset takes no options, and was given {', '.join(options)}")
        super().reset(seed=seed)
        obs, *_, info = self._present(*self._batch.reset(self.np_random))
        return obs, info

    def step(self, actions: Any) -> tuple[Tree, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Plays one action in each game."""
        self._require_started()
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
        return self._present(*self._batch.step(actions.astype(np.int32)))

    def render(self) -> tuple[np.ndarray, ...] | None:
        """Each game's picture, uint8 `[H, W, 3]`."""
        if self.render_mode is None:
            return None
        self._require_started()
        return tuple(self._batch.render())

    def _require_started(self) -> None:
        if not self._batch.started:
            raise gymnasium.error.ResetNeeded("call reset first")

    def _present(self, obs: Tree, info: dict[str, np.ndarray]) -> Any:
        results = obs, info.pop("reward"), info.pop("terminated"), info.pop("truncated")
        masks = np.ones((len(info), self.num_envs), bool)
        return *results, info | {f"_{name}": mask for name, mask in zip(info, masks, strict=False)}


class ArcadeEnv(gymnasium.Env):
    """One game. It takes the keywords of `ArcadeVectorEnv`, except `num_envs`."""

    metadata = {"render_modes": _RENDER_MODES}  # noqa: RUF012 (`gymnasium.make` reads it here)

    def __init__(self, game: str, **keywords: Any) -> None:
        self._games = ArcadeVectorEnv(game, 1, **keywords)
        self.render_mode = self._games.render_mode
        self.action_names = self._games.action_names
        self.metadata = {key: self._games.metadata[key] for key in ("render_modes", "render_fps")}
        self.action_space = self._games.single_action_space
        self.observation_space = self._games.single_observation_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Tree, dict[str, Any]]:
        """Starts an episode."""
        super().reset(seed=seed)
        self._games.np_random = self.np_random
        obs, info = self._games.reset(options=options)
        return _only_obs(obs), _only_info(info)

    def step(self, action: Any) -> tuple[Tree, float, bool, bool, dict[str, Any]]:
        """Plays one action."""
        if np.ndim(action):
            raise InputError(f"an action must be one integer, not of shape {np.shape(action)}")
        obs, reward, terminated, truncated, info = self._games.step(np.asarray(action)[None])
        return _only_obs(obs), reward.item(), terminated.item(), truncated.item(), _only_info(info)

    def render(self) -> Any:
        """The picture, uint8 `[H, W, 3]`."""
        pictures = self._games.render()
        return pictures and pictures[0]


def _space(specs: Tree, *batch: int) -> spaces.Space:
    if isinstance(specs, dict):
        return spaces.Dict({name: _space(spec, *batch) for name, spec in specs.items()})
    return spaces.Box(specs.low, specs.high, (*batch, *specs.shape), np.dtype(specs.dtype).type)


def _only_obs(obs: Tree) -> Tree:
    return jax.tree.map(lambda leaf: np.array(leaf[0]), obs)


def _only_info(info: dict[str, np.ndarray]) -> dict[str, Any]:
    return {name: row.item() for name, row in info.items() if not name.startswith("_")}
