"""A game's params as attributes of its env, which is how Gymnasium code changes them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from arcade_jax.adapters.keywords import field_names, option_names
from arcade_jax.envs.game import GameEnv
from arcade_jax.errors import InputError, require_known


class Settings:
    """What has been changed in the params of `size` games: one value for all, or one for each."""

    def __init__(self, env: GameEnv, size: int) -> None:
        self._env, self._size = env, size
        self.names = field_names(env.default_params)
        self.options = {
            name: getattr(env.game if name in field_names(env.game) else env, name)
            for name in option_names(env.game)
        }
        self.changes: dict[str, Any] = {}

    @property
    def params(self) -> Any:
        return self._env.default_params.replace(**self.changes)

    def update(self, values: Mapping[str, Any], chosen: np.ndarray | None = None) -> None:
        """Changes every game or those `chosen`, bool `[B]`. A bad value changes nothing."""
        for name in values:
            if name in self.options:
                raise InputError(f"{name} is fixed once an env is made; give it to `make`")
            require_known("game parameter", name, self.names)
        before = self.params
        after = before.replace(**values)
        changes = {name: getattr(after, name) for name in values}
        for name, value in changes.items():
            single = name in after.settings()
            if single and np.shape(value) not in [(), (self._size,)]:
                raise InputError(
                    f"{name} must be one number, or one for each of {self._size} envs, "
                    f"not of shape {np.shape(value)}"
                )
            if chosen is not None and not single:
                raise InputError(f"{name} is shared by all envs, so reset_mask cannot go with it")
            if chosen is not None:
                changes[name] = np.where(chosen, value, getattr(before, name))
        self.changes |= changes

    def of_each(self, name: str) -> tuple[Any, ...]:
        """A param's value in each game."""
        params = self.params
        if name in params.settings():
            return tuple(np.broadcast_to(getattr(params, name), self._size).tolist())
        return (getattr(params, name),) * self._size


class ParamsAsAttributes:
    """Reads and writes the params in `_settings`, once that is set. Options can only be read."""

    _settings: Settings

    def __getattr__(self, name: str) -> Any:
        if "_settings" in vars(self) and name in self._settings.names:
            return getattr(self._settings.params, name)
        if "_settings" in vars(self) and name in self._settings.options:
            return self._settings.options[name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if "_settings" in vars(self) and name in [*self._settings.names, *self._settings.options]:
            self._set_params({name: value})
        else:
            super().__setattr__(name, value)

    def _set_params(self, values: Mapping[str, Any]) -> None:
        raise NotImplementedError
