"""Making a user's own code available by name."""

import inspect
import re
from typing import Any

from flax.linen import Module

from arcade_jax import registry
from arcade_jax.config import overrides, presets
from arcade_jax.config.preset import Preset
from arcade_jax.envs.game import Game
from arcade_jax.errors import InputError
from arcade_jax.learners.base import Learner
from arcade_jax.world_model.model import WorldModel

_BUILT_IN_PRESETS = frozenset(presets.PRESETS)


def register(name: str, thing: Any) -> None:
    """Makes your own code available by name, which is all that a run stores of it.

    Args:
        name: What to call it.
        thing: A `Learner` subclass, for `learner=name`; a `Preset`, for `train(name)`; a `Game`
            subclass, for `env=name`; a Flax module class, for `network=name`; a `WorldModel`
            subclass, for `world_model=name`; or a function from a `Transition` to its reward, for
            `reward=name`.
    """
    table = _table_for(name, thing)
    if isinstance(table.get(name), str) or (table is presets.PRESETS and name in _BUILT_IN_PRESETS):
        raise InputError(f"{name!r} is built in; register under another name")
    table[name] = thing


def _table_for(name: str, thing: Any) -> dict[str, Any]:
    if isinstance(thing, Preset):
        if not re.fullmatch(r"[\w-]+", name):
            raise InputError(f"a preset's name is letters, digits and hyphens, not {name!r}")
        return presets.PRESETS
    if not isinstance(thing, type | Module | Learner) and callable(thing):
        return registry.REWARDS
    kind = thing if isinstance(thing, type) else type(None)
    if issubclass(kind, Learner):
        _check_learner(name, kind)
        return registry.LEARNERS
    if issubclass(kind, Game):
        if not getattr(getattr(kind, "__dataclass_params__", None), "frozen", False):
            raise InputError(
                f"game {name!r} needs the decorator @dataclasses.dataclass(frozen=True)"
            )
        return registry.GAMES
    if issubclass(kind, WorldModel):
        if inspect.isabstract(kind):
            missing = ", ".join(sorted(kind.__abstractmethods__))
            raise InputError(f"world model {name!r} must define {missing}")
        return registry.WORLD_MODELS
    if issubclass(kind, Module):
        return registry.TORSOS
    raise InputError(
        "register takes a subclass of Learner, of Game, of WorldModel or of a Flax module, a "
        f"Preset, or a function, not {thing!r}"
    )


def _check_learner(name: str, kind: type[Learner]) -> None:
    if inspect.isabstract(kind):
        raise InputError(f"learner {name!r} must define {', '.join(kind.__abstractmethods__)}")
    parent = next(base for base in kind.__mro__[1:] if issubclass(base, Learner))
    if not issubclass(kind.Config, parent.Config):
        raise InputError(f"the Config of learner {name!r} must extend {parent.__name__}.Config")
    if taken := sorted(kind.Config.model_fields.keys() & overrides.reserved_names()):
        raise InputError(f"learner {name!r} cannot have a setting {taken[0]}: that name is taken")
